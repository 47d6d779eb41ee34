"""What the scenario means for forest, farmland, towns and carbon: through the years, and by district."""

import asyncio
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import panel as pn

import lucc_core as lucc

from ..background import one_update
from ..panels import Messages
from ..views.card import Card, Text, column, markup, row
from ..views.chart import Chart, ChartCard, csv_bytes, download
from ..views.forms import inline
from ..views.indicators import heading, indicator_cells, tiles_markup
from ..views.layers import CoverLayer
from ..views.lines import COLORS, year_lines
from ..views.map import RasterMap
from ..views.plotting import MUTED, format_number
from ..views.result_layers import DistrictLayer
from ..views.table import Cell, Table
from .live import finished

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_TRENDS = {
    "forest_percent": "Share of the area.",
    "farmland_lost_km2": "Today's farmland that has gone.",
    "urban_growth_km2": "Net gain since the start.",
    "carbon_change_t": "From the study's densities.",
    "forest_patches": "More means more broken up.",
    "forest_edge_km": "Where it meets other land.",
    "forest_core_km2": "With forest on all sides.",
}
_FRAGMENTATION = ["forest_patches", "forest_edge_km", "forest_core_km2"]


class ConsequencesView(pn.viewable.Viewer):
    """It shows the last year of the run, once that is reached."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        study, navigation = simulation.study, dashboard.navigation
        self._is_open = navigation.open_test()
        table = _without_maps(simulation.run)
        self._heading, self._tiles = Text(css_classes=["headline"]), Text(css_classes=["tiles"])
        self.trends = {name: ChartCard(_trend(study, table, name), style="small") for name in _TRENDS if name in table}
        self._refresh = navigation.while_open(self._measure)
        indicators = [name for name in table.columns if name != "forest_target_percent"]
        self.districts = _Districts(study, indicators) if study.zones and indicators else None
        for select in self.districts.choices if self.districts else ():
            select.param.watch(self._refresh, "value")
        self._measured: lucc.Run | None = None
        simulation.param.watch(self._refresh, "run")
        self._refresh()

    def __panel__(self) -> pn.Row:
        reason = 'Give the classes a role, such as "forest" or "cropland", in the study file to see their trends.'
        broken = [card for name, card in self.trends.items() if name in _FRAGMENTATION]
        main = [card for card in self.trends.values() if card not in broken]
        rows = [main, broken] if len(main) <= 3 else [main[:2], main[2:], broken]
        trends = column(*(row(*cards) for cards in rows if cards)) if main else Text(markup("{}", reason))
        whole = column(Messages(self._simulation), self._heading, self._tiles, trends, style="stack wide")
        return row(whole, *([self.districts] if self.districts else []), style="stack upright")

    async def _measure(self) -> None:
        """The quick figures first: fragmentation reads every year's map."""
        run = self._simulation.run

        def wanted() -> bool:
            return self._simulation.run is run and self._is_open()

        if run is not self._measured:
            self._heading.object = "<h2>Simulating…</h2>"
            try:
                if not await finished(run, wanted=wanted):
                    self._refresh()
                    return
            except lucc.InputError:
                self._heading.object = "<h2>This scenario could not be run to its end</h2>"
                return
            async with one_update():
                self._heading.object = markup("<h2>The whole area in {}</h2>", run.years[-1])
                self._tiles.object = tiles_markup(run, run.years[-1])
                self._draw(_without_maps(run), self.trends)
        if self.districts:
            await self.districts.draw(run)
        if run is self._measured:
            return
        if not wanted():
            self._refresh()
            return
        table = await asyncio.to_thread(_by_year, run)
        async with one_update():
            self._draw(table, self.trends.keys() & _FRAGMENTATION)
        self._measured = run

    def _draw(self, table: pd.DataFrame, names: Iterable[str]) -> None:
        for name in names:
            chart = _trend(self._simulation.study, table, name)
            # Each redraw takes the event loop, and a view that opens on a finished run has most already.
            if not chart.table.equals(self.trends[name].chart.table):
                self.trends[name].draw(chart)


class _Districts(pn.viewable.Viewer):
    def __init__(self, study: lucc.Study, indicators: list[str]) -> None:
        super().__init__()
        first = "farmland_lost_km2" if "farmland_lost_km2" in indicators else indicators[0]
        self._zones = inline("Zones", list(study.zones), visible=len(study.zones) > 1)
        self._indicator = inline("Show", {heading(name): name for name in indicators}, value=first)
        self.choices, self._study, self.table = (self._zones, self._indicator), study, pd.DataFrame()
        self._map, self._rows = RasterMap(study, CoverLayer(study.legend, lambda: study.start_cover)), Table()
        self._card = Card(self._map, controls=self.choices, title="By district")

    def __panel__(self) -> pn.Column:
        saving = download("districts", lambda: csv_bytes(self.table.reset_index(), self._study.notice))
        listed = Card(self._rows, controls=[saving], title="Each district's figures")
        return column(column(self._card, style="tall view"), column(listed, style="short view"), style="stack narrow")

    async def draw(self, run: lucc.Run) -> None:
        study, zones, indicator = self._study, self._zones.value, self._indicator.value
        self.table = table = await asyncio.to_thread(_by_zone, run, zones)
        indices = await asyncio.to_thread(_zone_indices, study, zones)
        values, unit = table.set_index("zone")[indicator], lucc.INDICATORS[indicator][1]
        self._map.layer = DistrictLayer(indices, study.start_cover, values, title=heading(indicator), unit=unit)
        self._card.title = f"By district, {run.years[-1]}"
        shown = table[list(dict.fromkeys([indicator, *table.columns.drop(["zone", "area_km2"])]))]
        rows = [
            [Cell("text", zone), *indicator_cells(own)]
            for zone, (_, own) in zip(table.zone, shown.iterrows(), strict=True)
        ]
        self._rows.fill(["Zone", *map(heading, shown.columns)], rows, sortable=True)


_by_year = lru_cache(maxsize=4)(lucc.consequences)
_by_zone = lru_cache(maxsize=4)(lucc.consequences_by_zone)


@lru_cache(maxsize=2)
def _zone_indices(study: lucc.Study, zones: str) -> np.ndarray:
    return study.zones[zones].indices()


def _without_maps(run: lucc.Run) -> pd.DataFrame:
    table = lucc.consequences(run, patches=False)
    return table.assign(**dict.fromkeys(_FRAGMENTATION, np.nan)) if "forest_percent" in table else table


def _trend(study: lucc.Study, table: pd.DataFrame, name: str) -> Chart:
    (label, unit), tags = lucc.INDICATORS[name], [format_number(table[name].iloc[-1])]
    shown = table[[name]]
    if name == "forest_percent" and "forest_target_percent" in table:
        shown, tags = table[[name, "forest_target_percent"]], [*tags, "Target"]
    named = shown.rename(columns=lambda column: lucc.INDICATORS[column][0])
    plot = year_lines(study, named, unit=unit, tags=tags, colors=(COLORS[0], MUTED), room=0.36)
    title, reading = f"{label}, {unit}" if unit else label, "Measuring…" if table[name].isna().all() else _TRENDS[name]
    return Chart(name, title, reading, plot, shown.reset_index(), (), study.notice)
