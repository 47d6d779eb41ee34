"""The intensity of a scenario's change, step by step, against the observed past."""

from typing import TYPE_CHECKING

import panel as pn

from lucc_core.assessment import Intensity, future_intensity

from ..background import one_update
from ..panels import Levers, Messages
from ..views.card import column, row
from ..views.intensity import IntensityCards

if TYPE_CHECKING:
    from ..dashboard import Dashboard


class Outlook(pn.viewable.Viewer):
    """The three levels for the step on show."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation, self._player = dashboard.simulation, dashboard.player
        self._levers = Levers(self._simulation, navigation=dashboard.navigation)
        self.levels = IntensityCards(self._intensity())
        self._simulation.param.watch(dashboard.navigation.while_open(self._redraw), "shown")

    def __panel__(self) -> pn.Row:
        levels = self.levels
        return row(
            self._levers,
            column(Messages(self._simulation), row(levels.interval, levels.category, levels.transition), self._player),
        )

    def _intensity(self) -> Intensity:
        shown = self._simulation.shown
        return future_intensity(shown.run, until=shown.year)

    async def _redraw(self) -> None:
        async with one_update():
            self.levels.draw(self._intensity())
