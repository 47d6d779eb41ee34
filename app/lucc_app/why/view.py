"""Binds the explanations to a live simulation."""

import asyncio
import io
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import holoviews as hv
import pandas as pd
import panel as pn
import param

import lucc_core as lucc

from ..background import Job, for_this_session
from ..session.moment import Moment
from ..session.simulation import Simulation
from ..views.card import Card, Text, column, markup, row
from ..views.chart import download
from ..views.controls import choice, dropdown
from ..views.layers import CoverLayer, Layer
from ..views.map import RasterMap
from ..views.navigation import Navigation
from .cell import CellPanel
from .charts import category_chart, curve_chart, importance_chart
from .figure import Figure
from .layers import PotentialLayer, Ringed

_RESPONSE = (
    "Above zero, this value makes the change likelier, all else being equal; 0.7 doubles the odds. "
    "The band or whisker spans 80 % of the cells."
)
_WIDE_LIST = """
:host(.inline) { margin: 0 0 0.3em; width: 100%; }
select { flex: 1; max-width: none !important; min-width: 0; }
"""
_explanation = lru_cache(maxsize=4)(lucc.Explanation)


class WhyHere(pn.viewable.Viewer):
    """The drivers and potential of the main transitions, and the story of any cell.

    In a view of `navigation`, it computes only while that is open.

    Attributes
    ----------
    ranking, response, map, cell
        The panels. Each can be shown on its own, and stays live.
    """

    transition: param.Selector = param.Selector(doc="The codes of the class that is left and the class entered.")
    driver: param.Selector = param.Selector()
    layer: param.Selector = param.Selector(objects={"Potential": "potential", "Simulated change": "change"})
    point = param.Parameter(doc="The x and y of the cell to explain.")

    def __init__(self, simulation: Simulation, *, navigation: Navigation | None = None) -> None:
        super().__init__()
        self._simulation, study = simulation, simulation.study
        codes = dict(zip(study.legend.names, study.legend.codes, strict=True))
        pairs = _explanation(simulation.model).transitions[["from", "to"]].to_numpy()
        self.param.transition.objects = {
            f"{left} → {entered}": (codes[left], codes[entered]) for left, entered in pairs
        }
        self.transition = next(iter(self.param.transition.objects), None)

        self._drivers = dropdown(self.param.driver)
        transitions = dropdown(self.param.transition)
        transitions.stylesheets = [*transitions.stylesheets, _WIDE_LIST]
        self.ranking = Figure(study, "Drivers", "importance", above=transitions)
        self.response = Figure(study, "Response", "response", controls=(self._drivers,))
        self.cell = CellPanel(study)
        self.ranking.say("Ranking the drivers…")
        self.response.say("")
        self._potential: Layer = CoverLayer(study.legend, lambda: study.start_cover, title="Mapping the potential…")
        self._map, self._note = (
            RasterMap(study, self._potential),
            Text(css_classes=["caption"], styles={"flex": "none"}),
        )
        raster = download("potential", None)
        raster.param.update(callback=self._geotiff, filename="potential.tif", label="GeoTIFF")
        controls = [choice(self.param.layer), raster]
        self.map = Card(column(self._note, self._map, style="view"), controls=controls)
        self._map.param.watch(self._entitle, "drawn")
        self._entitle()
        self._taps = hv.streams.Tap(source=self._map.plot)
        self._taps.add_subscriber(for_this_session(lambda x, y: self.param.update(point=(x, y))))

        self._done: dict[str, object] = {}
        update = navigation.while_open(self._update) if navigation else Job(self._update).request
        self.param.watch(update, ["transition", "driver", "layer", "point"])
        simulation.param.watch(update, ["run", "reached"])
        pn.state.onload(update)

    def __panel__(self) -> pn.Row:
        columns = column(self.ranking, self.response), column(self.map), column(self.cell)
        for part, share in zip(columns, (9, 12, 8), strict=True):
            part.styles = {"flex": f"{share} 1 0"}
        return row(*columns)

    async def _update(self) -> None:
        """Bring up to date whatever was made from other choices than the present ones."""
        run, pair = self._simulation.run, self.transition
        why = _explanation(run.model)
        # A story of half a run would be told again at every step.
        if self.point and self._is_new("cell", run, run.finished, self.point):
            story = await _answer(lucc.explain, run, *self.point)
            with pn.io.hold():
                self.cell.say(story) if isinstance(story, str) else self.cell.present(story)
        if pair is None:
            self.ranking.say("No cell changed between the maps, so there is no transition to explain.")
        elif self._is_new("ranking", why, pair):
            self._show_ranking(why, await _answer(why.importance, *pair))
        if self.ranking.table is not None and why.drivers and self._is_new("response", why, pair, self.driver):
            curve = await _answer(why.response, self.driver, *pair)
            with pn.io.hold():
                if isinstance(curve, str):
                    self.response.say(curve)
                else:
                    self.response.present(
                        category_chart if curve.attrs["categorical"] else curve_chart, curve, _RESPONSE
                    )
        # Last, since it alone scores the whole map.
        if pair and self._is_new("potential", why, pair):
            self._potential = await asyncio.to_thread(_potential_layer, why, *pair)
        year, is_change = run.years[-1], self.layer == "change"
        if self._is_new("map", (run, year) if is_change else self._potential, story := self.cell.story):
            layer = Moment(run, year).change_layer(f"{run.years[0]} to {year}") if is_change else self._potential
            self._map.layer = Ringed(layer, story.row, story.column) if story else layer

    def _is_new(self, panel: str, *choices: object) -> bool:
        former, self._done[panel] = self._done.get(panel), choices
        return former != choices

    def _show_ranking(self, why: lucc.Explanation, table: pd.DataFrame | str) -> None:
        self._done.pop("response", None)
        with pn.io.hold():
            drivers = [] if isinstance(table, str) else list(table.factor[table.is_driver])
            self._drivers.visible = bool(drivers)
            if isinstance(table, str):
                self.ranking.say(table)
                self.response.say("Without a ranking there are no response curves.")
                return
            self.ranking.present(importance_chart, table, _ranking_in_words(table))
            if drivers:
                self.param.driver.objects = drivers
                self.driver = drivers[0]
            else:
                self.response.say("This study has no drivers. Add some under [drivers] in its study.toml.")

    def _entitle(self, *_events: param.parameterized.Event) -> None:
        self.map.title, self._note.object = self._map.drawn.title, markup("{}", self._map.drawn.palette.note)

    async def _geotiff(self) -> io.BytesIO:
        why, pair, buffer = _explanation(self._simulation.model), self.transition, io.BytesIO()

        def write() -> None:
            potential = why.potential(*pair).rio.write_nodata(float("nan"))
            potential.rio.to_raster(buffer, driver="GTiff", compress="deflate", zlevel=1)

        if pair:
            await asyncio.to_thread(write)
        buffer.seek(0)
        return buffer


async def _answer(ask: Callable[..., Any], *arguments: object) -> Any:
    """The answer, worked out on a thread, or the sentence that says why there is none."""
    try:
        return await asyncio.to_thread(ask, *arguments)
    except lucc.InputError as error:
        return str(error)


@lru_cache(maxsize=2)
def _potential_layer(why: lucc.Explanation, source: int, target: int) -> PotentialLayer:
    legend, odds = why.study.legend, why.potential(source, target).to_numpy()
    left, entered = (legend[legend.index(code)].name for code in (source, target))
    return PotentialLayer(odds, why.study.start_cover, source=left, target=entered)


def _ranking_in_words(table: pd.DataFrame) -> str:
    cells = "cells kept from training" if table.held_out.all() else "training cells, as too few others changed"
    return (
        "The longer the bar, the more the model relies on it; grey is the land around. "
        f"AUC is {table.auc.iloc[0]:.2f} (0.5 is chance) on {cells}."
    )
