"""Work backwards: state a goal, and get the nearest lever settings that reach it."""

import asyncio
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import panel as pn

import lucc_core as lucc
from lucc_core.planning.goals import MOVABLE, Answer
from lucc_core.planning.outcomes import classes_of

from ..background import one_update
from ..panels import Levers, Messages
from ..views.card import Text, column, markup, row
from ..views.chart import Chart, ChartCard
from ..views.forms import block, button, checks, field, line
from ..views.lines import COLORS, year_lines
from ..views.plotting import MUTED
from .live import first_land, land_options

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_UNITS = {"% of today's": "percent_of_today", "% of the whole area": "percent_of_area", "km²": "km2"}
_INKS = {"This scenario": COLORS[1], "Goal": MUTED, "The answer": COLORS[0]}


class GoalView(pn.viewable.Viewer):
    """It answers whenever the goal or the scenario changes. `answer` is the last one, or None while there is none."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        self.answer: Answer | None = None
        self._question = 0
        select, levers = pn.widgets.Select, {lucc.Scenario.param[name].label: name for name in MOVABLE}
        self._settings = Levers(simulation, navigation=dashboard.navigation)
        self._lands = land_options(simulation)
        self._land = field(select, "Land", options=self._lands, value=first_land(simulation))
        self._bound = field(select, "Is to be", options={"at least": "at_least", "at most": "at_most"})
        self._amount = field(pn.widgets.FloatInput, "Amount", value=90.0, step=1)
        self._unit = field(select, "Unit", options=_UNITS)
        self._year = field(pn.widgets.IntInput, "By the year", value=simulation.plan.years[-1], step=5)
        self._levers = checks(options=levers, value=list(MOVABLE), inline=True)
        self._verdict = Text(css_classes=["answer"])
        self._apply = button("Set the levers", self._set_levers, primary=True)
        self.chart = ChartCard(self._chart(simulation.plan.areas_km2))
        self._search = dashboard.navigation.while_open(self._work_backwards)
        for widget in (self._land, self._bound, self._amount, self._unit, self._year, self._levers):
            widget.param.watch(self._ask, "value")
        simulation.param.watch(self._ask, "plan")
        self._ask()

    def __panel__(self) -> pn.Row:
        goal = block(
            Text("<h2>The goal</h2>"),
            line(self._land, self._bound, self._amount, self._unit, self._year),
            line(Text("<b>Levers that may move:</b>", sizing_mode=None, align="center"), self._levers),
            style="card",
        )
        answer = line(self._verdict, self._apply, style="card verdict bar")
        return row(self._settings, column(Messages(self._simulation), goal, answer, self.chart))

    def _ask(self, *_events: object) -> None:
        self.answer, self._apply.disabled, self._verdict.object = None, True, "<h2>Searching…</h2>"
        self._question += 1
        self._search()

    def _set_levers(self) -> None:
        if self.answer:
            self._simulation.scenario.param.update(self.answer.changes)

    def _solve(self, goal: lucc.Goal, scenario: lucc.Scenario, levers: list[str]) -> tuple[Answer, list[pd.DataFrame]]:
        """The answer, and the areas without it and with it."""
        model = self._simulation.model
        settings = {"step": self._simulation.timing["step"], "demand": self._simulation.demand}
        answer = lucc.work_backwards(model, goal, scenario, levers=levers, **settings)
        scenarios = [scenario, *([answer.scenario] if answer.changes else [])]
        return answer, [model.plan(one, to=goal.year, **settings).areas_km2 for one in scenarios]

    async def _work_backwards(self) -> None:
        plan, land, legend = self._simulation.plan, self._land.value, self._simulation.study.legend
        question = self._question
        try:
            if self._amount.value is None or not self._levers.value:
                raise lucc.InputError("Give an amount, and tick at least one lever.")
            named = land if isinstance(land, str) else legend[legend.index(land)].name
            goal = lucc.Goal(
                named, unit=self._unit.value, year=self._year.value, **{self._bound.value: self._amount.value}
            )
            answer, areas = await asyncio.to_thread(self._solve, goal, plan.scenario, self._levers.value)
        except lucc.InputError as error:
            self._verdict.object = markup('<h2>This goal cannot be used</h2><p role="alert">{}</p>', error)
            return
        if question != self._question:
            return
        headline = (
            "It can be reached" if answer.changes else "It is reached" if answer.scenario else "It is out of reach"
        )
        async with one_update():
            self.answer, self._apply.disabled = answer, not answer.changes
            self._verdict.object = markup('<h2>{}</h2><p role="status">{}</p>', headline, answer.explanation)
            self.chart.draw(self._chart(*areas, goal_km2=answer.goal_km2))

    def _chart(self, now: pd.DataFrame, answered: pd.DataFrame | None = None, *, goal_km2: float = np.nan) -> Chart:
        study, land = self._simulation.study, self._land.value
        classes = classes_of(study.legend, land)
        lines = (now @ classes, goal_km2, np.nan if answered is None else answered @ classes)
        table = pd.DataFrame(dict(zip(_INKS, lines, strict=True)))
        plot = year_lines(study, table, unit="km²", tags=list(_INKS), colors=list(_INKS.values()), room=0.12)
        label = next(label for label, option in self._lands.items() if option == land)
        reading = "The total area, wherever it lies. The climate pathway stays as it is."
        return Chart("goal", f"{label}, km²", reading, plot, table.reset_index(), (), study.notice)
