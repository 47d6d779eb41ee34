"""Tabs whose views cost nothing until they are opened."""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn
import param

from .card import column
from .controls import Segments


class Navigation(pn.viewable.Viewer):
    """Shows one of `views`, which are functions by label. Each is called when first opened, and its result kept.

    `buttons` and `body` can be placed apart.
    """

    opened: param.Selector = param.Selector(doc="The label of the view on show.")

    def __init__(self, views: Mapping[str, Callable[[], Any]], *, style: str = "tabs") -> None:
        super().__init__()
        self._views, self._built = views, dict[str, pn.Column]()
        labels = {label: label for label in views}
        self.buttons = Segments(labels, lambda label: setattr(self, "opened", label), css_classes=[style])
        self.body = column(style="views")
        self.param.opened.objects = list(views)
        self.opened = next(iter(views))

    def __panel__(self) -> pn.Column:
        return column(self.buttons, self.body, style="stack")

    @param.depends("opened", watch=True)
    def _open(self) -> None:
        with pn.io.hold():
            self.buttons.value = self.opened
            for label, view in self._built.items():
                view.visible = label == self.opened
            if self.opened not in self._built:
                self._built[self.opened] = column(self._views[self.opened](), style="view")
                self.body.append(self._built[self.opened])
