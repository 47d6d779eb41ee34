"""Pinned scenarios beside the present one: two maps, one chart and one table."""

import asyncio
from string import ascii_uppercase
from typing import TYPE_CHECKING

import pandas as pd
import panel as pn
import param

import lucc_core as lucc
from lucc_core.scenario import ASSUMPTIONS, PRESETS

from ..background import one_update
from ..panels import Levers, Messages
from ..session.moment import Moment
from ..views.card import Card, Text, column, markup, row
from ..views.chart import Chart, ChartCard, csv_bytes, download
from ..views.controls import choice
from ..views.forms import Message, button, field, inline, line, offer
from ..views.indicators import heading, indicator_cells
from ..views.lines import COLORS, year_lines
from ..views.plotting import INK, shortened
from ..views.result_layers import DifferenceLayer
from ..views.table import Cell, Table
from ..workshop.live import finished, run_beside
from .maps import MapPair
from .pins import MAX_NAME

if TYPE_CHECKING:
    from ..dashboard import Dashboard

NOW = ""
"""The key of the present scenario among the pinned ones, whose names are never empty."""


class CompareView(pn.viewable.Viewer):
    """`runs` holds the finished runs by name, and `table` their figures in the chosen year."""

    mode: param.Selector = param.Selector(
        objects={"Swipe": "swipe", "Side by side": "side", "Difference": "difference"}
    )

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        self._pins = dashboard.pins
        study, navigation = simulation.study, dashboard.navigation
        self._is_open = navigation.open_test()
        self.runs, self.table, self._tabled = dict[str, lucc.Run](), pd.DataFrame(), tuple[object, ...]()
        self._levers = Levers(simulation, navigation=navigation)
        self._name = field(pn.widgets.TextInput, "", placeholder="Name this scenario", max_length=MAX_NAME)
        self._message, self._status = Message(), Text(css_classes=["meaning", "caption"])
        self._first, self._second = inline("Left", {"Now": NOW}), inline("Right", {"Now": NOW})
        self._year = inline("Year", simulation.plan.years[1:], value=simulation.plan.years[-1])
        measures = [name for name in _series(simulation.run).columns if name != "forest_target_percent"]
        first = "farmland_lost_km2" if "farmland_lost_km2" in measures else measures[0]
        self._measure = inline("", {heading(name): name for name in measures}, value=first)
        self.maps, self._rows = MapPair(study), Table(self._unpin)
        self.chart = ChartCard(self._chart(), controls=[self._measure])
        self._refresh = navigation.while_open(self._update)
        for select in (self._first, self._second, self._year, self._measure):
            select.param.watch(self._refresh, "value")
        self._name.param.watch(lambda _event: self._pin(), "enter_pressed")
        self.param.watch(self._refresh, "mode")
        self._pins.param.watch(self._refresh, "scenarios")
        simulation.param.watch(self._refresh, "run")
        self._refresh()

    def __panel__(self) -> pn.Row:
        study = self._simulation.study
        pinning = line(
            self._name, button("Pin", self._pin, primary=True), self._status, self._year, style="card bar pinning"
        )
        maps = Card(self.maps, controls=[self._first, self._second, choice(self.param.mode)], title="Maps")
        saving = download("comparison", lambda: csv_bytes(self.table.reset_index(), study.notice))
        pictures = row(column(maps, style="view rest"), column(self.chart, style="view third"), style="stack upright")
        table = line(self._rows, saving, style="card listing")
        parts = Messages(self._simulation), self._message, pinning, pictures, table
        return row(self._levers, column(*parts))

    def _pin(self) -> None:
        scenario = self._simulation.plan.scenario
        try:
            self._pins.add(
                self._name.value_input.strip() or (scenario.preset_name or "scenario").capitalize(), scenario
            )
        except lucc.InputError as error:
            self._message.refuse("Not pinned.", error)
        else:
            self._name.param.update(value="", value_input="")

    def _unpin(self, _row: int, _column: int, text: str) -> None:
        self._pins.remove(text.removeprefix("Remove "))

    def _tag(self, name: str) -> str:
        return "Now" if name == NOW else ascii_uppercase[list(self.runs).index(name) - 1]

    def _label(self, name: str) -> str:
        return "Now" if name == NOW else f"{self._tag(name)}: {name}"

    async def _update(self) -> None:
        try:
            runs = await self._run_all()
        except lucc.InputError:
            self._status.object = "The present scenario could not be run to its end."
            return
        if runs is None:
            self._refresh()
            return
        added, self.runs = [name for name in runs if name not in self.runs], runs
        options, years = {self._label(name): name for name in runs}, runs[NOW].years
        with pn.io.hold():
            offer(self._first, options, otherwise=list(runs)[-1])
            offer(self._second, options, otherwise=NOW)
            offer(self._year, years[1:], otherwise=years[-1])
            if added:
                self._first.value = added[-1]
        await self._show_maps(self._year.value)
        async with one_update():
            self.chart.draw(self._chart())
        await self._show_table(self._year.value)
        hint = "Pin this scenario, then move a lever or draw a plan to compare with it."
        shared = f"All runs share seed {runs[NOW].seed}, so their differences come from the scenarios."
        self._status.object = shared if len(runs) > 1 else hint

    async def _run_all(self) -> dict[str, lucc.Run] | None:
        """None if they are no longer wanted. A pin that cannot run here is explained and left out."""
        simulation, now, pinned = self._simulation, self._simulation.run, self._pins.scenarios

        def wanted() -> bool:
            return simulation.run is now and self._pins.scenarios is pinned and self._is_open()

        if not now.finished:
            self._status.object = "Simulating…"
        runs = {NOW: await finished(now, wanted=wanted)}
        self._message.say()
        for name, scenario in pinned.items():
            known = self.runs.get(name)
            if known and _inputs(known, known.plan.scenario) == _inputs(now, scenario):
                runs[name] = known
                continue
            self._status.object = markup("Simulating {}…", name)
            try:
                runs[name] = await run_beside(simulation, scenario, wanted=wanted)
            except lucc.InputError as error:
                self._message.refuse(f"{name} cannot be run with this method and these years.", error)
        return {name: run for name, run in runs.items() if run} if all(runs.values()) else None

    async def _show_maps(self, year: int) -> None:
        names = self._first.value, self._second.value
        runs, labels = [self.runs[name] for name in names], [shortened(self._label(name)) for name in names]
        if self.mode == "difference":
            found = await asyncio.to_thread(lucc.difference, runs[0], runs[1], year)
            only = (f"Changes only in {label}" for label in labels)
            kinds, title = [found.labels[0], *only, found.labels[-1]], f"{labels[0]} against {labels[1]}"
            self.maps.draw(await asyncio.to_thread(DifferenceLayer, found, title=title, labels=kinds))
        else:
            first, second = (Moment(run, year).cover_layer(label) for run, label in zip(runs, labels, strict=True))
            self.maps.draw(first, second, swipe=self.mode == "swipe")

    async def _show_table(self, year: int) -> None:
        if (year, *self.runs.items()) == self._tabled:
            return
        labelled = {self._label(name): run for name, run in self.runs.items()}
        table = await asyncio.to_thread(lucc.compare_runs, labelled, year)
        described = [in_words(run.plan.scenario) for run in self.runs.values()]
        self.table, self._tabled = table.assign(settings=described), (year, *self.runs.items())
        figures = table.drop(columns="year")
        rows = [
            [
                Cell("text", f"{label}\n{words}"),
                Cell("text", "") if name == NOW else Cell("button", "Remove", f"Remove {name}"),
                *indicator_cells(own),
            ]
            for name, words, (label, own) in zip(self.runs, described, figures.iterrows(), strict=True)
        ]
        self._rows.fill([f"Scenario in {year}", "", *map(heading, figures.columns)], rows, sortable=True)

    def _chart(self) -> Chart:
        study, measure, runs = self._simulation.study, self._measure.value, self.runs or {NOW: self._simulation.run}
        table = pd.DataFrame({self._label(name): _series(run)[measure] for name, run in runs.items()})
        colors = [INK, *(COLORS[place % len(COLORS)] for place in range(len(runs) - 1))]
        unit = lucc.INDICATORS.get(measure, ("", "km²"))[1]
        plot = year_lines(study, table, unit=unit, tags=[self._tag(name) for name in runs], colors=colors, room=0.16)
        key = tuple(zip(colors, map(shortened, table.columns), strict=True))
        return Chart("scenarios", "Trend", "", plot, table.reset_index(), key, study.notice)


def in_words(scenario: lucc.Scenario) -> str:
    """How a scenario differs from the nearest preset.

    >>> in_words(lucc.Scenario.preset("slow", gdp=3.5, costs={"Forest": {"Urban": 1}}))
    'Slow, GDP growth 3.5 % a year, edited costs'
    """
    preset = max(PRESETS, key=lambda name: len(PRESETS[name].items() & scenario.levers.items()))
    parts = [preset.capitalize()]
    for name, value in scenario.levers.items():
        if value != PRESETS[preset][name]:
            lever = scenario.param[name]
            parts.append(f"{lever.label} {lever.patterns.get(value) or f'{value:g} {lever.unit}'}")
    parts += [f"growth pattern {scenario.dispersal:+g}"] * bool(scenario.dispersal)
    parts += [f"horizon {scenario.horizon}"] * bool(scenario.horizon) + ["shifted drivers"] * bool(scenario.shift)
    parts += [f"{len(scenario.drawings)} drawn"] * bool(scenario.drawings)
    return ", ".join(parts + [f"edited {name}" for name in ASSUMPTIONS if getattr(scenario, name)])


def _inputs(run: lucc.Run, scenario: lucc.Scenario) -> tuple[object, ...]:
    return run.model, run.seed, run.plan.years, scenario.digest


def _series(run: lucc.Run) -> pd.DataFrame:
    """By year, the consequences that need no map, and each class's area."""
    table = lucc.consequences(run, patches=False)
    areas = [run.crosstab(run.years[0], year).sum(0).km2 for year in table.index]
    return table.join(pd.DataFrame(areas, table.index, [f"{name} (km²)" for name in run.study.legend.names]))
