"""The panels that follow a simulation: each binds one view to the plan or to the year on show."""

import asyncio

import holoviews as hv
import pandas as pd
import panel as pn
import param

from ..background import Job, lull, one_update
from ..session.simulation import Simulation
from ..views.areas import area_chart, as_run, year_marker
from ..views.card import Card, Text, markup
from ..views.controls import choice
from ..views.indicators import tiles_markup
from ..views.layers import ChangeLayer, CoverLayer
from ..views.map import RasterMap
from ..views.player import Player
from ..views.sankey import describe_flows, sankey

# Drawing a chart holds the interpreter, so the map, which the eye is on, gets a start.
_MAP_FIRST_SECONDS = 0.1


class LivePanel(pn.viewable.Viewer):
    hidden = param.Boolean(doc="While True, nothing is drawn.")


class MapPanel(LivePanel):
    """The map of the year on show, or of its change since the start. `plot` is its HoloViews object."""

    layer: param.Selector = param.Selector(objects={"Land cover": "cover", "Change": "change"})

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        self._simulation = simulation
        self._map = RasterMap(simulation.study, self._layer())
        self.plot = self._map.plot
        self._card = Card(self._map, controls=[*self._map.basemap_switch(), choice(self.param.layer)])
        self._map.param.watch(self._entitle, "drawn")
        self._entitle()
        simulation.param.watch(self._redraw, "shown")

    def __panel__(self) -> pn.Column:
        return self._card.__panel__()

    def _layer(self) -> CoverLayer | ChangeLayer:
        shown = self._simulation.shown
        return shown.cover_layer() if self.layer == "cover" else shown.change_layer()

    @param.depends("layer", "hidden", watch=True)
    def _redraw(self, *_events: param.parameterized.Event) -> None:
        if not self.hidden:
            self._map.layer = self._layer()

    def _entitle(self, *_events: param.parameterized.Event) -> None:
        self._card.param.update(title=self._map.drawn.title, caption=self._map.drawn.palette.note)


class SankeyPanel(LivePanel):
    """The flows between classes up to the year on show. `plot` is its HoloViews object."""

    span: param.Selector = param.Selector(objects={"Since start": "run", "One step": "step"})
    persistence: param.Selector = param.Selector(
        objects={"Changed": False, "All land": True}, doc="Also show what kept its class."
    )

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        self._simulation = simulation
        self._flows = hv.streams.Pipe()
        self.plot = hv.DynamicMap(
            lambda data: sankey(data, simulation.study, persistence=self.persistence, height=None),
            streams=[self._flows],
        )
        self._card = Card(self.plot, controls=[choice(self.param.span), choice(self.param.persistence)])
        self._draw()
        redrawing = Job(self._redraw)
        self.param.watch(redrawing.request, ["span", "persistence", "hidden"])
        simulation.param.watch(redrawing.request, "shown")

    def __panel__(self) -> pn.Column:
        return self._card.__panel__()

    async def _redraw(self) -> None:
        if self.hidden:
            return
        await asyncio.sleep(_MAP_FIRST_SECONDS)
        await lull()
        async with one_update():
            self._draw()

    def _draw(self) -> None:
        study, shown = self._simulation.study, self._simulation.shown
        first = study.start_year if self.span == "run" else shown.previous_year
        flows = shown.run.crosstab(first, shown.year)
        self._card.param.update(title=f"Flows, {first}–{shown.year}", caption=describe_flows(flows, study.legend))
        self._flows.send(flows)


class AreaPanel(LivePanel):
    """Class areas from the first map to the end of the plan. `plot` is its HoloViews object."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        study = simulation.study
        plans, years = hv.streams.Pipe(simulation.plan), hv.streams.Pipe(simulation.shown.year)
        lines = hv.DynamicMap(lambda data: area_chart(study, data, height=None), streams=[plans])
        self.plot = lines * hv.DynamicMap(lambda data: year_marker(data), streams=[years])
        self._card = Card(self.plot, title="Class areas, km²")

        async def redraw() -> None:
            if not self.hidden and not (plan := as_run(simulation.run)).areas_km2.equals(plans.data.areas_km2):
                async with one_update():
                    plans.send(plan)

        async def mark() -> None:
            await asyncio.sleep(_MAP_FIRST_SECONDS)
            if not self.hidden and years.data != simulation.shown.year:
                async with one_update():
                    years.send(simulation.shown.year)

        self._plans, redrawing, marking = plans, Job(redraw), Job(mark)
        self.param.watch(redrawing.request, "hidden")
        self.param.watch(marking.request, "hidden")
        simulation.param.watch(redrawing.request, "plan")
        simulation.param.watch(marking.request, "shown")
        simulation.param.watch(lambda _event: redrawing.request() if simulation.run.finished else None, "reached")

    @property
    def table(self) -> pd.DataFrame:
        """The km² on show, by year and class."""
        return self._plans.data.areas_km2

    def __panel__(self) -> pn.Column:
        return self._card.__panel__()


class Tiles(pn.viewable.Viewer):
    """The headline consequences of the year on show."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()

        def tiles() -> str:
            return tiles_markup(simulation.shown.run, simulation.shown.year)

        async def rewrite() -> None:
            await asyncio.sleep(_MAP_FIRST_SECONDS)
            self._text.object = tiles()

        self._text = Text(tiles(), css_classes=["tiles"])
        simulation.param.watch(Job(rewrite).request, "shown")

    def __panel__(self) -> Text:
        return self._text


class Messages(pn.viewable.Viewer):
    """What stopped the scenario from running, or a lever from getting all that it asked for."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        self._simulation, self._text = simulation, Text(css_classes=["messages"])
        self._write()
        simulation.param.watch(self._write, ["plan", "problem"])

    def __panel__(self) -> Text:
        return self._text

    def _write(self, *_events: param.parameterized.Event) -> None:
        problem, limits = self._simulation.problem, self._simulation.plan.limits
        if problem:
            html = markup('<p class="problem" role="alert"><b>Not run; the last result is shown.</b> {}</p>', problem)
        else:
            html = "".join(markup('<p class="limit" role="status"><b>Limit.</b> {}</p>', limit) for limit in limits)
        self._text.param.update(object=html, visible=bool(html))


def playing(simulation: Simulation) -> Player:
    """A player that chooses the simulation's year on show, and plays each new run from its first step."""
    player = Player(years=list(simulation.plan.years), reached=simulation.reached)

    def restart(*_events: param.parameterized.Event) -> None:
        years = list(simulation.plan.years)
        player.param.update(years=years, reached=simulation.reached, year=years[1], playing=True)

    def show(*_events: param.parameterized.Event) -> None:
        # Until the run gets there, the old picture stays: a blank or a flash of the start map would distract.
        if player.year <= player.reached:
            simulation.show(player.year)

    simulation.param.watch(restart, "run")
    simulation.param.watch(lambda event: player.param.update(reached=event.new), "reached")
    player.param.watch(show, ["year", "reached"])
    restart()
    return player
