"""How much changes into what at each step. It needs no map, so it answers a lever at once."""

from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral

import numpy as np
import pandas as pd

from .allocation.constraints import Constraints, lay_out_rules
from .allocation.flows import fit_flows, nearest_totals, whole_numbers
from .allocation.habits import Habits
from .conditions import check_conditions
from .demand.base import Demand
from .demand.system_dynamics import SystemDynamics
from .errors import InfeasibleDemand, InputError
from .scenario import Scenario
from .study.study import Study

DEFAULT_STEP_YEARS = 5
MAX_YEARS = 500


@dataclass(frozen=True, eq=False)
class Plan:
    """The class areas that a run will have, checked against the rules.

    Attributes
    ----------
    areas_km2
        A row for the start year and each simulated year, and a column for each class.
    limits
        What stopped a lever from getting all that it asked for, in plain sentences.
    """

    scenario: Scenario
    demand: Demand
    constraints: Constraints = field(repr=False)
    areas_km2: pd.DataFrame
    limits: tuple[str, ...]

    @property
    def years(self) -> list[int]:
        return self.areas_km2.index.tolist()

    def _repr_html_(self) -> str:
        return self.areas_km2.round(1).to_html()


class Planner:
    """Turns one run's demand into flows, step by step, from the land as it then is."""

    def __init__(self, study: Study, constraints: Constraints, demand: Demand, scenario: Scenario) -> None:
        self._study, self._constraints, self._binding = study, constraints, demand.binding
        self._project = demand.project(scenario)
        self._habits = Habits.learn(study.history)
        self._limits: dict[object, str] = {limit: limit for limit in check_conditions(study, scenario)}

    @property
    def limits(self) -> tuple[str, ...]:
        return tuple(self._limits.values())

    def flows(self, strata: np.ndarray, from_year: int, to_year: int) -> np.ndarray:
        """The (stratum, class) flows of a step, from the (zone, class) areas at its start. All are in area units."""
        study, allowed, sizes = self._study, self._constraints.allowed, strata.sum(axis=0)
        request = self._project(from_year, to_year, sizes * study.grid.areas.unit_km2)
        self._limits.update(zip(request.limits, request.limits, strict=True))
        wanted = _in_units(request.areas_km2, sizes, study.grid.areas.unit_km2, to_year)
        totals = nearest_totals(strata.ravel(), allowed, wanted)
        if (short := wanted - totals > study.grid.areas.mean_cell_units // 2).any():
            self._fall_short(strata.ravel(), wanted, totals, short, to_year)
        expected = self._habits.flows(sizes, from_year - study.start_year, to_year - study.start_year)
        return fit_flows(strata.ravel(), allowed, totals, expected * (1 - study.rules.costs))

    def _fall_short(
        self, strata: np.ndarray, wanted: np.ndarray, totals: np.ndarray, short: np.ndarray, year: int
    ) -> None:
        untold = [land for land in np.flatnonzero(short).tolist() if land not in self._limits]
        if not untold:
            return
        names, areas = self._study.legend.names, self._study.grid.areas
        rules = " and ".join(self._rules_in_the_way(strata, wanted))
        if not self._binding:
            for land in untold:
                self._limits[land] = (
                    f"From {year}, {names[land]} gets less land than the levers ask for, because of {rules}."
                )
            return
        gaps = (
            f"{names[land]} falls short by {(wanted - totals)[land] * areas.unit_km2:,.6g} km² "
            f"({(wanted - totals)[land] / areas.mean_cell_units:,.0f} cells)"
            for land in untold
        )
        raise InfeasibleDemand(
            f"The demand for {year} cannot be met: {', and '.join(gaps)}, because of {rules}. "
            "Lower the demand or relax that rule."
        )

    def _rules_in_the_way(self, strata: np.ndarray, wanted: np.ndarray) -> list[str]:
        """Rules that it would suffice to lift, none of them needlessly."""
        harmless, in_the_way = [], []
        for barrier in self._constraints.barriers:
            if (nearest_totals(strata, self._constraints.allowed_under([*harmless, barrier]), wanted) == wanted).all():
                harmless.append(barrier)
            else:
                in_the_way.append(barrier.rule)
        return in_the_way


def _in_units(areas_km2: np.ndarray, sizes: np.ndarray, unit_km2: float, year: int) -> np.ndarray:
    units, total = np.asarray(areas_km2, float) / unit_km2, int(sizes.sum())
    if units.shape != sizes.shape or not (units >= 0).all() or not np.isclose(units.sum(), total, rtol=1e-6):
        raise InputError(
            f"The demand for {year} is {np.round(areas_km2, 3).tolist()} km². It must give each of the {sizes.size} "
            f"classes an area of 0 or more, and add up to the mapped {total * unit_km2:,.3f} km²."
        )
    return whole_numbers(units * (total / units.sum()), total)


def step_years(start_year: int, to: int, step: int) -> list[int]:
    """The start year and the end of every step. The last step may be shorter.

    >>> step_years(2013, 2025, 5)
    [2013, 2018, 2023, 2025]
    """
    if not (isinstance(step, Integral) and step >= 1):
        raise InputError(f"A step cannot be {step!r} years long. Use a whole number, 1 or more.")
    if not (isinstance(to, Integral) and start_year < to <= start_year + MAX_YEARS):
        raise InputError(
            f"A run cannot end in {to!r}: it starts from the last map, of {start_year}, and lasts at most "
            f"{MAX_YEARS} years. Choose a year from {start_year + 1} to {start_year + MAX_YEARS}."
        )
    return [*range(start_year, to, step), int(to)]


def default_demand(study: Study) -> SystemDynamics:
    return SystemDynamics(study.history, preset=study.demand_preset, statistics=study.statistics)


def plan_run(
    study: Study,
    scenario: Scenario | None = None,
    *,
    to: int | None = None,
    step: int = DEFAULT_STEP_YEARS,
    demand: Demand | None = None,
    constraints: Constraints | None = None,
) -> Plan:
    """The class areas of a run, which need no fitted model. Refuses demand that the rules do not allow.

    Parameters
    ----------
    scenario
        The levers; `baseline` by default.
    to
        The last year. By default the last of a demand table, or else the scenario's horizon.
    step
        Years in a step. The last step may be shorter.
    demand
        The source of class totals, such as `Markov` or `TotalsTable`; system dynamics by default.
    constraints
        The study's rules, if they are laid out already.
    """
    # A copy, since the caller may move a lever while the run is under way.
    scenario, demand = (scenario or Scenario()).changed(), demand or default_demand(study)
    constraints = constraints or lay_out_rules(study)
    if to is None:
        to = demand.last_year or scenario.horizon_after(study.start_year)
    years = step_years(study.start_year, to, step)
    if demand.last_year is not None and to > demand.last_year:
        raise InputError(f"The demand ends in {demand.last_year}, before {to}. Stop there, or add a later year.")
    planner, strata = Planner(study, constraints, demand, scenario), constraints.start_strata
    sizes = [strata.sum(axis=0)]
    for from_year, to_year in pairwise(years):
        strata = planner.flows(strata, from_year, to_year).reshape(*strata.shape, -1).sum(axis=1)
        sizes.append(strata.sum(axis=0))
    areas = np.array(sizes) * study.grid.areas.unit_km2
    table = pd.DataFrame(areas, index=pd.Index(years, name="year"), columns=study.legend.names)
    return Plan(scenario, demand, constraints, table, planner.limits)
