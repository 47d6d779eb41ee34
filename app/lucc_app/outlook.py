"""The intensity of a scenario's change, step by step, against the observed past."""

from collections.abc import Callable

import panel as pn

from lucc_core.assessment import Intensity, future_intensity

from .background import Job, one_update
from .levers import Levers
from .panels import Messages
from .simulation import Simulation
from .views.card import column, row
from .views.intensity import IntensityCards
from .views.player import Player


class Outlook(pn.viewable.Viewer):
    """The three levels for the step on show. It draws only while `in_view()`; call `refresh` when that turns true."""

    def __init__(self, simulation: Simulation, player: Player, *, in_view: Callable[[], bool] = lambda: True) -> None:
        super().__init__()
        self._simulation, self._player, self._in_view = simulation, player, in_view
        self.levels = IntensityCards(self._intensity())
        self.refresh = Job(self._redraw).request
        simulation.param.watch(self.refresh, "shown")

    def __panel__(self) -> pn.Row:
        levels = self.levels
        return row(
            Levers(self._simulation),
            column(Messages(self._simulation), row(levels.interval, levels.category, levels.transition), self._player),
        )

    def _intensity(self) -> Intensity:
        shown = self._simulation.shown
        return future_intensity(shown.run, until=shown.year)

    async def _redraw(self) -> None:
        if self._in_view():
            async with one_update():
                self.levels.draw(self._intensity())
