"""Putting a saved scenario on a dashboard, and saying how that went."""

from typing import TYPE_CHECKING

import param

from lucc_core import METHODS, SavedScenario

from ..views.forms import Message

if TYPE_CHECKING:
    from ..dashboard import Dashboard


def restore(dashboard: "Dashboard", saved: SavedScenario, outcome: Message, *, success: str = "") -> None:
    """Take on `saved` and its method, and note why its maps may differ. If it cannot run, nothing changes."""
    simulation, method = dashboard.simulation, saved.run.method
    simulation.restore(saved)

    def report(*_events: param.parameterized.Event) -> None:
        if sentences := list(filter(None, [success, *saved.differences(simulation.run)])):
            outcome.say(" ".join(sentences))

    def report_once(*_events: param.parameterized.Event) -> None:
        simulation.param.unwatch(watcher)
        report()

    if method in METHODS and method != simulation.model.method:
        outcome.say()
        watcher = simulation.param.watch(report_once, "model")
    else:
        report()
    if method in METHODS:
        dashboard.choice.method = method
