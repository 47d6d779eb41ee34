"""A study with its fitted potential: the thing that runs scenarios."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from scipy.special import expit

from ..allocation.constraints import Constraints, lay_out_rules
from ..allocation.zonewise import allocate_by_zone
from ..demand.base import Demand
from ..display import summary_html
from ..errors import InputError
from ..kernels.parallel import in_threads, strips
from ..scenario import Scenario
from ..study.legend import OUTSIDE
from ..study.regions import Region
from ..study.study import Study
from .course import Automaton, Course, LocalCourse
from .maps import as_map
from .plan import DEFAULT_STEP_YEARS, Plan, default_demand, plan_run
from .run import Run, Step


class Model(ABC):
    """Made by `fit`. Runs never alter a model, so any number of threads and sessions can share one."""

    method: str
    settings: Any = None
    device = "cpu"
    by: str | None = None
    """The zones that each have their own model, if any do."""
    demand_by_zone: ClassVar[bool] = False
    """Whether, when it is fitted by zone, each zone has its own default demand."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @property
    @abstractmethod
    def digest(self) -> str:
        """The hash of what was fitted. With the same study, scenario and seed, it gives the same maps."""

    @property
    @abstractmethod
    def trained_cells(self) -> np.ndarray:
        """The flat index of every cell that was sampled for training."""

    @abstractmethod
    def potential(self, target: int) -> np.ndarray:
        """The log odds that each cell of the start map turns into the class with index `target` rather than stays.

        The odds are for an interval like the last. They are NaN outside the study and where the class already is.
        """

    @abstractmethod
    def automaton(self, plan: Plan, seed: int) -> Automaton:
        """Begin to allocate one run."""

    def automaton_by_zone(self, plan: Plan, seed: int) -> Automaton:
        return allocate_by_zone(self, plan, seed)

    def course(self, plan: Plan, seed: int) -> Course:
        """Where one run takes place."""
        begin = self.automaton_by_zone if plan.constraints.regions else self.automaton
        return LocalCourse(self.study, plan.constraints, begin(plan, seed))

    @property
    def notes(self) -> tuple[str, ...]:
        """How the fit went, for the user."""
        return ()

    def soft_potential(self) -> xr.DataArray:
        """How open each cell of the start map is to any change, from 0 to 1.

        It is ``1 − Π(1 − p)`` over the other classes, where p is the chance given by the log odds of `potential`.
        """
        soft = np.where(self.study.start_cover == OUTSIDE, np.float32(np.nan), np.float32(0))

        def add(odds: np.ndarray, rows: slice) -> None:
            soft[rows] += (1 - soft[rows]) * np.fmax(expit(odds[rows]), 0)

        for target in range(len(self.study.legend)):
            in_threads(partial(add, self.potential(target)), strips(*soft.shape))
        return as_map(self.study, "potential", soft)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, here or in another process, takes what was fitted and none of what was worked out from it."""
        derived = [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]
        return {name: value for name, value in vars(self).items() if name not in derived}

    def on(self, study: Study) -> "Model":
        """What was fitted, applied to other maps with the same classes and drivers."""
        moved = copy(self)
        moved.study = study
        return moved

    def within(self, region: Region) -> "Model":
        """The model in the window of one zone."""
        key = region.by, region.code
        return self._windows.get(key) or self._windows.setdefault(key, self.on(region.window))

    @cached_property
    def _windows(self) -> dict[tuple[str, int | None], "Model"]:
        return {}

    @classmethod
    def default_demand(cls, study: Study, settings: Any = None) -> Demand:
        return default_demand(study)

    @cached_property
    def demand(self) -> Demand:
        """The source of class totals that runs use unless they are given another."""
        return self.default_demand(self.study, self.settings)

    @cached_property
    def constraints(self) -> Constraints:
        return lay_out_rules(self.study)

    def prepare(self) -> "Model":
        """Score the start map and load the kernels now, so that the first run is as quick as the others."""
        self.start(self.plan(to=self.study.start_year + 2, step=1)).finish()
        return self

    def plan(
        self,
        scenario: Scenario | None = None,
        *,
        to: int | None = None,
        step: int = DEFAULT_STEP_YEARS,
        demand: Demand | None = None,
    ) -> Plan:
        """The class areas of a run, without its maps. See `plan_run` for the arguments."""
        demand = demand or self.demand
        return plan_run(self.study, scenario, to=to, step=step, demand=demand, constraints=self.constraints)

    def start(self, plan: Plan, *, seed: int = 0) -> Run:
        """A run of `plan` that has taken no step yet."""
        return Run(self, plan, checked_seed(seed))

    def simulate(
        self,
        scenario: Scenario | None = None,
        *,
        to: int | None = None,
        step: int = DEFAULT_STEP_YEARS,
        demand: Demand | None = None,
        seed: int = 0,
    ) -> Iterator[Step]:
        """The steps of a run, each simulated when it is asked for. The arguments are those of `plan`."""
        run = self.start(self.plan(scenario, to=to, step=step, demand=demand), seed=seed)
        return (run.advance() for _ in run.plan.years[1:])

    def run(
        self,
        scenario: Scenario | None = None,
        *,
        to: int | None = None,
        step: int = DEFAULT_STEP_YEARS,
        demand: Demand | None = None,
        seed: int = 0,
    ) -> Run:
        """Simulate to the end. The arguments are those of `plan`."""
        return self.start(self.plan(scenario, to=to, step=step, demand=demand), seed=seed).finish()

    def __repr__(self) -> str:
        years, kind = self.study.years, "" if self.method == "default" else f" by {self.method}"
        return f"Model of {self.study.name!r}{kind}, fitted on {years[0]}–{years[-1]} ({self.digest[:12]})"

    def _repr_html_(self) -> str:
        study = self.study
        learned = f"It learned from {self.trained_cells.size:,} cells. Drivers: {', '.join(study.drivers) or 'none'}."
        totals = f"Class totals come from {self.demand.name}, unless a run is given others."
        return summary_html(repr(self), [study.notice, learned, *self.notes, totals, *self.demand.notes])


def checked_seed(seed: int) -> int:
    if not (isinstance(seed, Integral) and 0 <= seed < 2**63):
        raise InputError(f"The seed cannot be {seed!r}. Use a whole number, 0 or more.")
    return int(seed)
