"""How sure is that? Replicates of the scenario, and the levers that matter most."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TYPE_CHECKING, Any

import pandas as pd
import panel as pn

import lucc_core as lucc
from lucc_core.simulation.ensemble import Ensemble

from ..background import Job, one_update
from ..tasks import Task
from ..views.areas import area_chart, as_run
from ..views.bars import MARK_KEY, row_bars
from ..views.card import Card, Text, column, markup, row
from ..views.chart import Chart, ChartCard
from ..views.forms import button, inline, line
from ..views.layers import CoverLayer
from ..views.lines import COLORS
from ..views.map import RasterMap
from ..views.plotting import format_km2
from ..views.result_layers import FrequencyLayer
from .live import first_land, land_options

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_INVITATION = "One run is one possible future. Repeat it with other chance and other coefficients to see what holds."
# All sessions' replicates take turns on one thread, so that a room's presses cannot fill the memory.
_REPLICATING = ThreadPoolExecutor(1, thread_name_prefix="lucc-replicates")


class CertaintyView(pn.viewable.Viewer):
    """`ensemble` holds the replicates of the present scenario, once they have been asked for."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        study, navigation = simulation.study, dashboard.navigation
        self.ensemble: Ensemble | None = None
        self._shown_run: lucc.Run | None = simulation.run
        self._runs, self._status = inline("Runs", [5, 10, 20, 50], value=10), Text(css_classes=["meaning"])
        self._start = button("Run replicates", Job(self._replicate).request, primary=True)
        self._land = inline("Area of", land_options(simulation), value=first_land(simulation))
        self._today = CoverLayer(study.legend, lambda: study.start_cover, title=f"Land cover in {study.start_year}")
        self._map = RasterMap(study, self._today)
        self._card, self.bands = Card(self._map), ChartCard(self._band_chart())
        self.ranking = ChartCard(lever_chart(study, None, "Ranking the levers…"), controls=[self._land])
        self._say(_INVITATION)
        self._entitle()
        self._map.param.watch(self._entitle, "drawn")
        rank = navigation.while_open(self._rank)
        self._land.param.watch(rank, "value")
        simulation.param.watch(rank, "plan")
        simulation.param.watch(navigation.while_open(self._forget), "run")
        rank()

    def __panel__(self) -> pn.Column:
        charts = column(column(self.bands, style="view wide"), column(self.ranking, style="view narrow"))
        return column(
            line(self._start, self._runs, self._status, style="card bar"),
            row(self._card, charts, style="stack upright"),
        )

    def _say(self, text: str) -> None:
        self._status.object = markup('<p role="status">{}</p>', text)

    def _entitle(self, *_events: object) -> None:
        layer = self._map.drawn
        waiting = "Run replicates to see how often each cell changes."
        self._card.param.update(title=layer.title, caption=waiting if layer is self._today else layer.palette.note)

    async def _forget(self) -> None:
        if self._shown_run is not self._simulation.run:
            if self.ensemble:
                self._say("The scenario has changed. Run its replicates.")
            await self._show(None)

    async def _show(self, ensemble: Ensemble | None) -> None:
        self.ensemble, self._shown_run = ensemble, self._simulation.run
        async with one_update():
            self._map.layer = FrequencyLayer(ensemble) if ensemble else self._today
            self.bands.draw(self._band_chart())

    async def _replicate(self) -> None:
        simulation, run, runs, dropped = self._simulation, self._simulation.run, self._runs.value, Event()
        model, settings = simulation.model, {**simulation.timing, "demand": simulation.demand, "runs": runs}

        def in_turn(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
            return (_REPLICATING.submit(work, item).result() for item in items if not dropped.is_set())

        def report() -> None:
            template = '<p><progress max="{1}" value="{0}"></progress> {0} of {1} runs are done.</p>'
            self._status.object = markup(template, round(runs * task.progress[1]), runs)

        task = Task("Running replicates", lambda: lucc.replicate(model, run.plan.scenario, mapper=in_turn, **settings))
        self._start.disabled = True
        try:
            is_done = await task.follow(report, wanted=lambda: simulation.run is run)
        finally:
            dropped.set()
            self._start.disabled = False
        if is_done and not task.problem:
            self._say(task.result.caveat)
            await self._show(task.result)
        else:
            self._say(task.problem or "The scenario has changed. Run its replicates.")

    def _band_chart(self) -> Chart:
        study, plan = self._simulation.study, as_run(self._simulation.run)
        if self.ensemble:
            bands = self.ensemble.bands
            last = bands[bands.year == bands.year.max()]
            widest = last.loc[(last.high_km2 - last.low_km2).idxmax()]
            span = f"{widest['name']}, {format_km2(widest.low_km2)} to {format_km2(widest.high_km2)} in {widest.year}"
            reading = f"Bands span the runs' 5th to 95th percentile. The widest: {span}."
            if widest.high_km2 - widest.low_km2 < 2 * study.grid.areas.mean_cell_km2:
                reading = "Every run has the same areas. Only the places differ."
        else:
            km2 = plan.areas_km2.set_axis(study.legend.codes, axis=1).rename_axis(columns="code").stack()
            bands = pd.DataFrame({"low_km2": km2, "high_km2": km2}).reset_index()
            reading = "Replicates add a band to each line."
        plot = area_chart(study, plan, height=None, bands=bands)
        table = bands if self.ensemble else plan.areas_km2.reset_index()
        return Chart("area_bands", "Class areas, km²", reading, plot, table, (), study.notice)

    async def _rank(self) -> None:
        simulation = self._simulation
        plan, settings = simulation.plan, {"year": simulation.plan.years[-1], "demand": simulation.demand}
        try:
            table = await asyncio.to_thread(
                lucc.rank_levers, simulation.model, self._land.value, plan.scenario, **settings
            )
            reading = f"Each bar spans a lever's named patterns in {plan.years[-1]}, before rules and drawings."
            if not table.effect_km2.round(6).any():
                reading = f"No lever moves this area. The class totals come from {plan.demand.name}."
        except lucc.InputError as error:
            table, reading = None, str(error)
        async with one_update():
            self.ranking.draw(lever_chart(simulation.study, table, reading))


def lever_chart(study: lucc.Study, table: pd.DataFrame | None, reading: str) -> Chart:
    """The table of `rank_levers`, as changes from the scenario's own area."""
    if table is None:
        table = pd.DataFrame(columns=["label", "low", "high", "low_km2", "high_km2", "current_km2"], dtype=float)
    spans = []
    for name, lever in table.iterrows():
        patterns = lucc.Scenario.param[str(name)].patterns
        low, high = (f"{format_km2(lever[f'{end}_km2'])} ({patterns[lever[end]]})" for end in ("low", "high"))
        spans.append(f"{low} to {high}")
    ends = {"start": table.low_km2 - table.current_km2, "end": table.high_km2 - table.current_km2}
    bars = pd.DataFrame({"row": range(len(table)), **ends, "color": COLORS[0], "what": table.label, "amount": spans})
    plot = row_bars(study, list(table.label), bars, xlabel="km² less or more than in this scenario")
    key = ((COLORS[0], "From the lowest pattern to the highest"), (MARK_KEY, "This scenario"))
    return Chart("lever_ranking", "Which lever matters most?", reading, plot, table.reset_index(), key, study.notice)
