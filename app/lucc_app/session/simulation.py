"""One visitor's scenario, its run, and the year on show. Panels watch this, and never each other."""

import asyncio
from typing import Any

import panel as pn
import param

from lucc_core import InputError, SavedScenario, Scenario
from lucc_core.demand.base import Demand
from lucc_core.methods.fitting import METHODS
from lucc_core.scenario import DEFAULT_HORIZON_YEARS
from lucc_core.simulation.conditions import idle_levers
from lucc_core.simulation.model import Model

from ..background import Job, lull
from .moment import Moment
from .sharing import shared_run, step_beyond

_FIRST_MAP_SECONDS = 0.2


class Simulation(param.Parameterized):
    """Re-runs `model` whenever `scenario` changes. Steps run on a thread, and a newer plan ends the older run.

    Sessions with the same scenario share one `run`, so read it and never advance it.
    """

    model = param.Parameter(doc="The fitted model. Setting another of the same study runs again.")
    plan = param.Parameter(doc="The class totals of the last scenario that could be planned.")
    run = param.Parameter(doc="The run of `plan`, as far as it has come.")
    reached = param.Integer(doc="The last year that `run` has simulated.")
    shown = param.Parameter(doc="The `Moment` that the map and the Sankey show.")
    problem = param.String(doc="Why the scenario cannot be run; empty if it can.")

    def __init__(
        self,
        model: Model,
        *,
        scenario: Scenario | None = None,
        demand: Demand | None = None,
        to: int | None = None,
        step: int = 5,
        seed: int = 0,
    ) -> None:
        super().__init__(model=model)
        self._scenario = scenario or Scenario()
        self.study, self._demand = model.study, demand
        self._to, self._step, self._seed = to, step, seed
        self._stepping = Job(self._advance)
        self._turn: asyncio.Future[None] | None = None
        self._begin()
        self.show(self.study.start_year)
        self.scenario.param.watch(self._follow_levers, list(self.scenario.settings))
        self.param.watch(self._follow_levers, "model")
        pn.state.onload(self._stepping.request)

    @property
    def scenario(self) -> Scenario:
        """Change its levers to run again."""
        return self._scenario

    @property
    def demand(self) -> Demand:
        """The demand that was given, or else the method's own."""
        return self._demand or self.model.demand

    @property
    def idle_levers(self) -> dict[str, str]:
        """The levers that change nothing with this study and method, each with the reason."""
        idle = idle_levers(self.study, self.demand)
        if self.model.method in METHODS.keys() - {"default"}:
            idle["dispersal"] = "The published methods have no such lever."
        return idle

    def show(self, year: int) -> None:
        """Show `year`, which the run must have reached."""
        if self.shown is None or (self.shown.run, self.shown.year) != (self.run, year):
            self.shown = Moment(self.run, year)

    def restore(self, saved: SavedScenario) -> None:
        """Take on a saved scenario with its seed and years. One that cannot run raises, and changes nothing."""
        how = saved.run
        demand = self.model.plan(saved.scenario, to=how.to, step=how.step, demand=self.demand).demand
        # A last year that only repeats the default must not hold when the horizon or the totals are edited.
        is_usual = how.to == (
            demand.last_year or saved.scenario.horizon or self.study.start_year + DEFAULT_HORIZON_YEARS
        )
        self._to, self._step, self._seed = None if is_usual else how.to, how.step, how.seed
        plan = self.plan
        self.scenario.param.update({key: getattr(saved.scenario, key) for key in saved.scenario.settings})
        if self.plan is plan:
            self._follow_levers()

    @property
    def timing(self) -> dict[str, Any]:
        """`seed`, `step` and `to`, as they were asked for."""
        return {"seed": self._seed, "step": self._step, "to": self._to}

    def _begin(self) -> None:
        plan = self.model.plan(self.scenario, to=self._to, step=self._step, demand=self.demand)
        run = shared_run(self.model, plan, demand=self.demand, seed=self._seed)
        if self._turn:
            self._turn.cancel()
        self.param.update(plan=plan, run=run, reached=self.study.start_year, problem="")

    def _follow_levers(self, *_events: param.parameterized.Event) -> None:
        try:
            with pn.io.hold():
                self._begin()
        except InputError as error:
            self.problem = str(error)
        else:
            self._stepping.request()

    async def _advance(self) -> None:
        run, year = self.run, self.reached
        if year == run.plan.years[-1]:
            return
        is_first = year == self.study.start_year

        async def take_turn() -> None:
            if not is_first:
                await lull()
            await step_beyond(run, year)

        # A task of its own, so that a lever can call it off wherever it waits.
        turn = self._turn = asyncio.create_task(take_turn())
        await asyncio.wait([turn])
        if turn.cancelled() or (run, year) != (self.run, self.reached):
            return
        try:
            turn.result()
        except InputError as error:
            self.problem = str(error)
            return
        with pn.io.hold():
            self.reached = run.years[-1]
        self._stepping.request()
        if is_first:
            # The visitor is waiting for the first map, so drawing it gets the cores to itself.
            await asyncio.sleep(_FIRST_MAP_SECONDS)
