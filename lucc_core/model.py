"""A study with its fitted potential: the thing that runs scenarios."""

from collections.abc import Iterator
from functools import cached_property
from numbers import Integral

import numpy as np

from .allocation.constraints import Constraints, lay_out_rules
from .cache import digest
from .demand.base import Demand
from .demand.system_dynamics import SystemDynamics
from .errors import InputError
from .parallel import in_threads
from .plan import DEFAULT_STEP_YEARS, Plan, default_demand, plan_run
from .potential.fitting import fit_weights
from .potential.inference import POINTS_PER_LOGIT
from .potential.neighbourhood import count_neighbours
from .potential.scores import Scores, Strip, score_start_map
from .potential.settings import Settings
from .potential.weights import Weights
from .run import Run, Step
from .scenario import Scenario
from .study.legend import OUTSIDE
from .study.study import Study


def fit(study: Study, *, seed: int = 0, settings: Settings | None = None) -> "Model":
    """Train the network on the study's transitions. The same inputs, seed and settings are trained only once."""
    return Model(study, fit_weights(study, settings or Settings(), _checked_seed(seed)))


class Model:
    """Runs never alter a model, so any number of threads and sessions can share one."""

    def __init__(self, study: Study, weights: Weights) -> None:
        self.study, self.weights = study, weights

    @cached_property
    def digest(self) -> str:
        """The hash of the fitted weights. With the same study, scenario and seed, it gives the same maps."""
        return digest(self.weights.to_arrays())

    @property
    def trained_cells(self) -> np.ndarray:
        """The flat index of every cell that was sampled for training."""
        return self.weights.trained_cells

    @cached_property
    def demand(self) -> SystemDynamics:
        """The source of class totals that runs use unless they are given another."""
        return default_demand(self.study)

    @cached_property
    def constraints(self) -> Constraints:
        return lay_out_rules(self.study)

    @cached_property
    def scores(self) -> Scores:
        return score_start_map(self.study, self.weights)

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
        return Run(self, plan, _checked_seed(seed))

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

    def potential(self, target: int) -> np.ndarray:
        """The log odds that each cell of the start map turns into the class with index `target` rather than stays.

        The odds are for an interval like the last. They are NaN outside the study and where the class already is.
        """
        start, table = self.study.start_cover, self.weights.table
        history = self.study.history
        counts = history.changes[history.intervals[-1]].cells + 0.5
        base = np.log(counts[:, target] / counts.diagonal())
        base[target] = np.nan
        odds = np.full(start.shape, np.nan, np.float32)

        def fill(strip: Strip) -> None:
            cells = np.flatnonzero(start[strip.rows] != OUTSIDE) + strip.rows.start * start.shape[1]
            land, neighbours = start.ravel()[cells], count_neighbours(start, cells, len(table))
            own = neighbours[np.arange(cells.size), land]
            around = table[land, target, neighbours[:, target]] - table[land, land, own]
            odds.ravel()[cells] = base[land] + strip.static[:, target] / POINTS_PER_LOGIT + around

        in_threads(fill, self.scores.strips)
        return odds

    def __repr__(self) -> str:
        years = self.study.years
        return f"Model of {self.study.name!r}, fitted on {years[0]}–{years[-1]} ({self.digest[:12]})"


def _checked_seed(seed: int) -> int:
    if not (isinstance(seed, Integral) and 0 <= seed < 2**63):
        raise InputError(f"The seed cannot be {seed!r}. Use a whole number, 0 or more.")
    return int(seed)
