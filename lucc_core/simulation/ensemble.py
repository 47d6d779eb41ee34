"""Many runs of one scenario, and their spread.

The work goes through a `mapper`, which is called like the built-in `map` and must keep the order. Its function, items
and results can all be pickled, so a pool of processes or a cluster can stand behind it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..demand.base import Demand
from ..demand.system_dynamics import SystemDynamics
from ..display import summary_html
from ..errors import InputError, require
from ..progress import track
from ..scenario import Scenario
from ..study.study import Study
from .maps import lazy_map
from .model import Model, checked_seed
from .plan import DEFAULT_STEP_YEARS, Plan

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

MAX_RUNS = 1000
COEFFICIENT_SPREAD = 0.25
"""The assumed standard deviation of each coefficient's logarithm."""
_BAND = {"low_km2": 0.05, "median_km2": 0.5, "high_km2": 0.95}


@dataclass(frozen=True)
class Replicate:
    """One run to make. `scenario` holds the settings, with the coefficients that were drawn for it."""

    scenario: dict[str, Any]
    seed: int
    to: int
    step: int


@dataclass(frozen=True)
class Replicated:
    """The (year, class) areas of a run, and a bit for each cell: whether its last class differs from its first."""

    areas_km2: np.ndarray
    changed: np.ndarray


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Made by `replicate`.

    Attributes
    ----------
    areas_km2
        By (replicate, year, class).
    changes
        For each cell, the replicates in which it ends in another class than it began in.
    """

    study: Study
    years: list[int]
    replicates: list[Replicate] = field(repr=False)
    areas_km2: np.ndarray = field(repr=False)
    changes: np.ndarray = field(repr=False)
    caveat: str
    """What was varied, and what the spread leaves out."""

    def _repr_html_(self) -> str:
        last = self.bands.query(f"year == {self.years[-1]}").set_index("name").filter(like="_km2").rename_axis(None)
        title = f"{len(self.replicates)} runs of {self.study.name!r} to {self.years[-1]}"
        return summary_html(title, [self.study.notice, last.round(1), self.caveat])

    @property
    def bands(self) -> pd.DataFrame:
        """`year, code, name, low_km2, median_km2, high_km2`: the 5th, 50th and 95th percentiles of the replicates."""
        rows = [(year, land.code, land.name) for year in self.years for land in self.study.legend]
        spread = {name: np.quantile(self.areas_km2, share, axis=0).ravel() for name, share in _BAND.items()}
        return pd.DataFrame(rows, columns=["year", "code", "name"]).assign(**spread)

    @property
    def frequency(self) -> xr.DataArray:
        """(y, x): the share of replicates in which the cell has changed by the last year; NaN outside the study."""
        return lazy_map(self.study, "frequency", lambda rows: self.changes[rows] / np.float32(len(self.replicates)))


def replicate(
    model: Model,
    scenario: Scenario | None = None,
    *,
    runs: int = 10,
    to: int | None = None,
    step: int = DEFAULT_STEP_YEARS,
    demand: Demand | None = None,
    seed: int = 0,
    mapper: Mapper = map,
) -> Ensemble:
    """Run a scenario `runs` times, varying the seed and the coefficients of the system-dynamics model.

    The first replicate is the run that `model.run` gives for the same arguments.
    """
    require(model, Model, "Fit one with fit(study).")
    check_runs(runs)
    plan, study = model.plan(scenario, to=to, step=step, demand=demand), model.study
    tasks = [_draw_replicate(plan, step, checked_seed(seed), number) for number in range(runs)]
    areas, changes = [], np.zeros(study.grid.shape, np.uint8 if runs < 256 else np.uint16)
    for result in track(mapper(partial(run_replicate, model, demand), tasks), "Running replicates", total=runs):
        areas.append(result.areas_km2)
        changes += np.unpackbits(result.changed, count=changes.size).reshape(changes.shape)
    return Ensemble(study, plan.years, tasks, np.array(areas), changes, _caveat(plan.demand, runs))


def check_runs(runs: int) -> None:
    if not (isinstance(runs, Integral) and 1 <= runs <= MAX_RUNS):
        raise InputError(f"There cannot be {runs!r} runs. Use a whole number from 1 to {MAX_RUNS}.")


def run_replicate(model: Model, demand: Demand | None, task: Replicate) -> Replicated:
    areas = [model.study.history.start.km2]
    for step in model.simulate(Scenario(**task.scenario), to=task.to, step=task.step, demand=demand, seed=task.seed):
        areas.append(step.flows.sum(0).km2)
    return Replicated(np.array(areas), np.packbits(step.cover != model.study.start_cover))


def _draw_replicate(plan: Plan, step: int, seed: int, number: int) -> Replicate:
    scenario, rng = plan.scenario, np.random.default_rng([seed, number])
    own_seed = int(rng.integers(2**53)) if number else seed
    if number and isinstance(plan.demand, SystemDynamics):
        centre = asdict(plan.demand.under(scenario).coefficients)
        factors = rng.lognormal(0, COEFFICIENT_SPREAD, len(centre)).tolist()
        drawn = {
            name: _varied(name, value, factor) for (name, value), factor in zip(centre.items(), factors, strict=True)
        }
        scenario = scenario.changed(coefficients=drawn)
    return Replicate(scenario.settings, own_seed, plan.years[-1], step)


def _varied(name: str, value: float, factor: float) -> float:
    """Of a share a year it is the rate that varies, so that it stays a share."""
    if name == "trend_kept_per_year":
        return value**factor
    return 1 - (1 - value) ** factor if name == "adjustment_per_year" else float(np.clip(value * factor, -100, 100))


def _caveat(demand: Demand, runs: int) -> str:
    varied = f"The {runs} runs differ only in their seed, since the totals come from {demand.name}."
    if isinstance(demand, SystemDynamics):
        varied = (
            f"The {runs} runs differ in their seed, and in the demand model's coefficients by an assumed "
            f"{100 * COEFFICIENT_SPREAD:.0f} %."
        )
    return (
        f"{varied} The spread leaves out errors in the maps and their trend, the form of the model, its fit of where "
        "land changes, and futures that the scenario does not describe, so the real uncertainty is larger."
    )
