"""Many runs of one model: replicates, and sweeps of a lever.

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
from ..errors import InputError, suggest
from ..planning.outcomes import Outcome
from ..progress import track
from ..scenario import LEVERS, Scenario
from ..study.study import Study
from .maps import lazy_map
from .model import Model, checked_seed
from .plan import DEFAULT_STEP_YEARS, Plan, plan_run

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


def sweep(
    source: Study | Model,
    lever: str,
    values: Iterable[str | float],
    scenario: Scenario | None = None,
    *,
    to: int | None = None,
    step: int = DEFAULT_STEP_YEARS,
    demand: Demand | None = None,
    mapper: Mapper = map,
) -> pd.DataFrame:
    """The planned km² of each class, by the lever's value and year. It follows the rules, and simulates no map."""
    if lever not in LEVERS:
        raise InputError(f"There is no lever {lever!r}. {suggest(lever, LEVERS)}")
    if not (values := list(values)):
        raise InputError(f"A sweep needs values. Give some for {lever}.")
    tasks = [(scenario or Scenario()).changed(**{lever: value}).settings for value in values]
    work = partial(planned_areas, source, demand, to, step)
    return pd.concat(list(mapper(work, tasks)), keys=values, names=[lever])


def planned_areas(
    source: Study | Model, demand: Demand | None, to: int | None, step: int, settings: dict[str, Any]
) -> pd.DataFrame:
    return planned(source, demand, to, step, Scenario(**settings)).areas_km2


def planned(source: Study | Model, demand: Demand | None, to: int | None, step: int, scenario: Scenario) -> Plan:
    if isinstance(source, Model):
        return source.plan(scenario, to=to, step=step, demand=demand)
    return plan_run(source, scenario, to=to, step=step, demand=demand)


def rank_levers(
    source: Study | Model,
    land: int | str,
    scenario: Scenario | None = None,
    *,
    year: int | None = None,
    demand: Demand | None = None,
) -> pd.DataFrame:
    """The levers by how far their named patterns move the area of `land`, each with the others as in `scenario`.

    It asks the demand alone, so rules and drawings do not count.

    Parameters
    ----------
    land
        A role in lower case, such as "forest", or a class by name or code.
    year
        The horizon by default.

    Returns
    -------
    A row for each lever, strongest first: `label`, the patterns `low` and `high`, their `low_km2` and `high_km2`,
    `effect_km2` between them, and the scenario's own `current_km2`.
    """
    scenario, rows = scenario or Scenario(), {}
    outcome = Outcome.of(source, scenario, land, year, demand)
    for lever in LEVERS:
        km2 = pd.Series({name: outcome(scenario.changed(**{lever: name})) for name in Scenario.param[lever].patterns})
        rows[lever] = (Scenario.param[lever].label, km2.idxmin(), km2.idxmax(), km2.min(), km2.max(), np.ptp(km2))
    columns = ["label", "low", "high", "low_km2", "high_km2", "effect_km2"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="lever"), columns)
    return table.assign(current_km2=outcome(scenario)).sort_values("effect_km2", ascending=False, kind="stable")
