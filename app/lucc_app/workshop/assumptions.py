"""The model's assumptions, in the open: its diagram and curves, and tables that a sceptic can edit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import panel as pn
import param

from lucc_core.demand.system_dynamics import SystemDynamics

from ..background import one_update
from ..views.areas import area_chart, as_run
from ..views.card import Card, Text, column, markup, row
from ..views.chart import Chart, ChartCard
from ..views.controls import choice
from ..views.forms import button, inline, line
from ..views.lines import year_lines
from ..views.table import Table
from .diagram import diagram_markup
from .live import Editor
from .sheets import Coefficients, Costs, Matrix, Totals, parsed_number

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_CURVES = {"population": "Population", "gdp": "GDP", "grain_yield": "Grain yield", "warming": "Warming"}


class AssumptionsView(pn.viewable.Viewer):
    sheet: param.Selector = param.Selector(
        objects={"Coefficients": "coefficients", "Costs": "costs", "Transition matrix": "matrix", "Totals": "totals"}
    )

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        study, self._totals = simulation.study, Totals(simulation)
        sheets = (Coefficients(simulation), Costs(simulation), Matrix(simulation), self._totals)
        self._sheets = {sheet.setting: sheet for sheet in sheets}
        self._editor, self._table = Editor(simulation, on_refusal=self._list), Table(self.edit)
        self._reset = button("Reset", lambda: self._editor.submit(lambda _now, own=self.sheet: {own: None}))  # type: ignore[misc]
        rural = ~(study.legend.with_role("urban") | study.legend.with_role("water"))
        classes = {name: index for index, name in enumerate(study.legend.names)}
        self._balance = inline(
            "Takes up the difference", classes, value=int((study.history.start.km2 * rural).argmax())
        )
        self._reading, self._diagram = Text(css_classes=["caption"]), Text(css_classes=["diagram"])
        self._model = Card(self._diagram, title="How the levers set the areas")
        self._curves = {name: ChartCard(self._curve(name), style="small") for name in _CURVES}
        self._areas = ChartCard(self._area_chart())
        self._balance.param.watch(self._list, "value")
        self.param.watch(self._list, "sheet")
        redraw = dashboard.navigation.while_open(self._draw)
        simulation.param.watch(redraw, "plan")
        simulation.param.watch(lambda _event: as_run(simulation.run) is simulation.run.plan or redraw(), "reached")
        self._list()
        self._explain()

    def __panel__(self) -> pn.Row:
        parts = self._editor.message, line(self._reading, self._balance, style="bar"), self._table
        sheet = Card(column(*parts), controls=[choice(self.param.sheet), self._reset], title="Edit")
        left = column(self._model, row(*self._curves.values(), style="stack grid"), style="stack narrow")
        right = column(column(sheet, style="view wide"), column(self._areas, style="view narrow"), style="stack wide")
        return row(left, right, style="stack upright")

    def edit(self, row: int, column: int, text: str) -> None:
        """Put what was typed into a cell of the table on show."""
        sheet = self._sheets[self.sheet]
        self._editor.submit(lambda now: {sheet.setting: sheet.edited(now, row, column, parsed_number(text))})

    def _list(self, *_events: object) -> None:
        scenario, sheet = self._simulation.plan.scenario, self._sheets[self.sheet]
        self._totals.balance, self._balance.visible = self._balance.value, sheet is self._totals
        head, rows = sheet.rows(scenario)
        self._table.fill(head, rows)
        edited = [label for label, name in self.param.sheet.names.items() if getattr(scenario, name)]
        reading = (
            sheet.reading if rows else f"The class totals come from {self._simulation.demand.name}, which has none."
        )
        self._reading.object = markup("{} <b>{}</b>", reading, f"Edited: {', '.join(edited).lower()}." * bool(edited))
        self._reset.disabled = not getattr(scenario, sheet.setting)

    async def _draw(self) -> None:
        async with one_update():
            self._list()
            self._explain()
            self._areas.draw(self._area_chart())
            for name, card in self._curves.items():
                card.draw(self._curve(name))

    def _explain(self) -> None:
        plan, legend = self._simulation.plan, self._simulation.study.legend
        notes = " ".join(plan.demand.notes)
        if not isinstance(plan.demand, SystemDynamics):
            self._model.caption = ""
            template = "<p>The levers play no part now: the class totals come from {}. {}</p>"
            self._diagram.object = markup(template, plan.demand.name, notes)
            return
        change = plan.areas_km2.iloc[-1] - plan.areas_km2.iloc[0]
        roles: dict[str, float] = {land.role: float(change @ legend.with_role(land.role)) for land in legend}
        curves, target = plan.demand.curves(plan.scenario, plan.years[-1]), plan.demand.forest_target(plan.scenario)
        self._model.caption = f"The main links, with {plan.years[-1]} against {plan.years[0]}. + raises and − lowers."
        self._diagram.object = diagram_markup(curves, roles, target) + markup("<small>{}</small>", notes)

    def _curve(self, name: str) -> Chart:
        plan, study = self._simulation.plan, self._simulation.study
        table = pd.DataFrame({name: np.nan}, plan.areas_km2.index)
        if isinstance(plan.demand, SystemDynamics):
            table = plan.demand.curves(plan.scenario, plan.years[-1])[[name]]
        unit = "°C" if name == "warming" else f"{study.start_year} = 1"
        plot = year_lines(study, table.rename(columns=_CURVES), unit=f"({unit})")
        return Chart(name, f"{_CURVES[name]} ({unit})", "", plot, table.reset_index(), (), study.notice)

    def _area_chart(self) -> Chart:
        study, plan = self._simulation.study, as_run(self._simulation.run)
        plot = area_chart(study, plan, height=None)
        return Chart(
            "areas", "Class areas, km²", " ".join(plan.limits), plot, plan.areas_km2.reset_index(), (), study.notice
        )
