"""Putting a saved scenario on a dashboard, and saying how that went."""

from typing import TYPE_CHECKING

import param

from lucc_core import METHODS, InputError, SavedScenario

from ..views.card import Text, markup

if TYPE_CHECKING:
    from ..dashboard import Dashboard


class Outcome(Text):
    """A message that takes no room until there is one."""

    def __init__(self) -> None:
        super().__init__(css_classes=["messages"], visible=False)

    def note(self, *sentences: str) -> None:
        self._say(markup('<p class="limit" role="status">{}</p>', " ".join(sentences)))

    def refuse(self, what: str, error: InputError) -> None:
        self._say(markup('<p class="problem" role="alert"><b>{}</b> {}</p>', what, error))

    def clear(self) -> None:
        self._say("")

    def _say(self, html: str) -> None:
        self.param.update(object=html, visible=bool(html))


def restore(dashboard: "Dashboard", saved: SavedScenario, outcome: Outcome, *, success: str = "") -> None:
    """Take on `saved` and its method, and note why its maps may differ. If it cannot run, nothing changes."""
    simulation, method = dashboard.simulation, saved.run.method
    simulation.restore(saved)

    def report(*_events: param.parameterized.Event) -> None:
        if sentences := list(filter(None, [success, *saved.differences(simulation.run)])):
            outcome.note(*sentences)

    def report_once(*_events: param.parameterized.Event) -> None:
        simulation.param.unwatch(watcher)
        report()

    if method in METHODS and method != simulation.model.method:
        outcome.clear()
        watcher = simulation.param.watch(report_once, "model")
    else:
        report()
    if method in METHODS:
        dashboard.choice.method = method
