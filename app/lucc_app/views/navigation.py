"""Tabs whose views cost nothing until they are opened."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import panel as pn
import param

from ..background import Job
from .card import column
from .controls import Segments


class Navigation(pn.viewable.Viewer):
    """Shows one of `views`, which are functions by label. Each is called when first opened, and its result kept.

    The views of one of `groups` share a tab, and have a row of their own buttons above them.
    `buttons` and `body` can be placed apart.
    """

    opened: param.Selector = param.Selector(doc="The label of the view on show.")

    def __init__(
        self,
        views: Mapping[str, Callable[[], Any]],
        *,
        groups: Mapping[str, Sequence[str]] | None = None,
        style: str = "tabs",
    ) -> None:
        super().__init__()
        self._views, self._built, self._groups = views, dict[str, pn.Column](), groups or {}
        grouped = {label: tab for tab, labels in self._groups.items() for label in labels}
        self._tab_of = {label: grouped.get(label, label) for label in views}
        self._last_in = {tab: self._groups.get(tab, [tab])[0] for tab in self._tab_of.values()}
        tabs = {tab: tab for tab in self._last_in}
        self.buttons = Segments(tabs, lambda tab: self._press(self._last_in[tab]), css_classes=[style])
        self._rows = {
            tab: Segments({label: label for label in labels}, self._press, css_classes=["subtabs"], visible=False)
            for tab, labels in self._groups.items()
        }
        self.body = column(*self._rows.values(), style="views")
        self.param.opened.objects = list(views)
        self.opened = next(iter(views))

    def __panel__(self) -> pn.Column:
        return column(self.buttons, self.body, style="stack")

    def open_test(self) -> Callable[[], bool]:
        """For the view that is being built: a function that says whether that view is open."""
        own = self.opened
        return lambda: self.opened == own

    def while_open(self, work: Callable[[], Awaitable[None]]) -> Callable[..., None]:
        """For the view that is being built: a function that asks for `work`, which waits until that view is open."""
        is_open, due = self.open_test(), False

        async def catch_up() -> None:
            nonlocal due
            if due and is_open():
                due = False
                await work()

        def request(*_events: object) -> None:
            nonlocal due
            due = True
            if is_open():
                job.request()

        job = Job(catch_up)
        self.param.watch(job.request, "opened")
        return request

    def _press(self, label: str) -> None:
        self.opened = label

    @param.depends("opened", watch=True)
    def _open(self) -> None:
        with pn.io.hold():
            self.buttons.value = own = self._tab_of[self.opened]
            self._last_in[own] = self.opened
            for tab, buttons in self._rows.items():
                buttons.param.update(visible=tab == own, value=self._last_in[tab])
            for label, view in self._built.items():
                view.visible = label == self.opened
            if self.opened not in self._built:
                self._built[self.opened] = column(self._views[self.opened](), style="view")
                self.body.append(self._built[self.opened])
