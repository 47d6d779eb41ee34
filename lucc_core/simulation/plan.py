"""How much changes into what at each step. It needs no map, so it answers a lever at once."""

from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral

import numpy as np
import pandas as pd

from ..allocation.constraints import Barrier, Constraints, lay_out_rules
from ..allocation.flows import fit_flows, nearest_totals, whole_numbers
from ..allocation.habits import Habits
from ..demand.base import Demand
from ..demand.shares import ratio
from ..demand.system_dynamics import SystemDynamics
from ..demand.zonal import ZonalDemand
from ..display import summary_html
from ..errors import InfeasibleDemand, InputError, require
from ..planning.assumptions import conversion_costs, demand_under, unused_edits
from ..planning.layout import constraints_under
from ..scenario import Scenario
from ..study.study import Study
from .conditions import check_conditions

DEFAULT_STEP_YEARS = 5
MAX_YEARS = 500


@dataclass(frozen=True, eq=False)
class Plan:
    """The class areas that a run will have, checked against the rules.

    Attributes
    ----------
    areas_km2
        A row for the start year and each simulated year, and a column for each class. They are only an estimate
        where `ann-ca` runs at the past pace, which sets no totals.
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
        return summary_html("Planned areas, km²", [*self.limits, self.areas_km2.round(1)])


class Planner:
    """Turns one run's demand into flows, step by step, from the land as it then is."""

    def __init__(self, study: Study, constraints: Constraints, demand: Demand, scenario: Scenario) -> None:
        self._notes = [*check_conditions(study, scenario), *unused_edits(scenario, demand)]
        everywhere = np.ones(constraints.zones, bool)
        habitats = [
            _Habitat(constraints.region_of_zone == place, Habits.learn(region.study.history))
            for place, region in enumerate(constraints.regions)
        ] or [_Habitat(everywhere, Habits.learn(study.history))]
        if isinstance(demand, ZonalDemand):
            self._markets = [
                _Market(study, constraints, demand.of(region), scenario, [habitat], f" in {region.name}")
                for region, habitat in zip(constraints.regions, habitats, strict=True)
            ]
        else:
            self._markets = [_Market(study, constraints, demand, scenario, habitats, "")]

    @property
    def limits(self) -> tuple[str, ...]:
        return (*self._notes, *(limit for market in self._markets for limit in market.limits.values()))

    def flows(self, strata: np.ndarray, from_year: int, to_year: int) -> np.ndarray:
        """The (stratum, class) flows of a step, from the (zone, class) areas at its start. All are in area units."""
        return np.sum([market.flows(strata, from_year, to_year) for market in self._markets], axis=0)


@dataclass(frozen=True)
class _Habitat:
    """Some rule zones, and how their land changed in the past."""

    zones: np.ndarray
    habits: Habits


class _Market:
    """The land that one demand is for."""

    def __init__(
        self,
        study: Study,
        constraints: Constraints,
        demand: Demand,
        scenario: Scenario,
        habitats: list[_Habitat],
        place: str,
    ) -> None:
        self._study, self._constraints, self._demand, self._place = study, constraints, demand, place
        self._project, self._habitats = demand.project(scenario), habitats
        self._zones = np.any([habitat.zones for habitat in habitats], axis=0)
        self._ease = 1 - conversion_costs(study, scenario)
        self.limits: dict[object, str] = {}

    def flows(self, strata: np.ndarray, from_year: int, to_year: int) -> np.ndarray:
        study, allowed, strata = self._study, self._constraints.allowed, strata * self._zones[:, None]
        sizes = strata.sum(axis=0)
        request = self._project(from_year, to_year, sizes * study.grid.areas.unit_km2)
        self.limits.update({limit: limit + (self._place and f" This is{self._place}.") for limit in request.limits})
        wanted = _in_units(request.areas_km2, sizes, study.grid.areas.unit_km2, to_year)
        totals = nearest_totals(strata.ravel(), allowed, wanted)
        if (short := wanted - totals > study.grid.areas.mean_cell_units // 2).any():
            self._fall_short(strata.ravel(), wanted, totals, short, to_year)
        expected = self._expected(strata, from_year - study.start_year, to_year - study.start_year)
        expected = favoured(expected * self._ease, strata, self._constraints.during(to_year))
        return fit_flows(strata.ravel(), allowed, totals, expected)

    def _expected(self, strata: np.ndarray, from_years: int, to_years: int) -> np.ndarray:
        """The from-to table if the past went on. With several habitats there is one for each rule zone."""
        tables = [part.habits.flows(strata[part.zones].sum(axis=0), from_years, to_years) for part in self._habitats]
        if len(tables) == 1:
            return tables[0]
        # `fit_flows` shares a table out over all open land, so a habitat's is scaled up by its share of that.
        open_land = strata[..., None] * self._constraints.allowed.reshape(*strata.shape, -1)
        expected = np.zeros(open_land.shape)
        for part, table in zip(self._habitats, tables, strict=True):
            expected[part.zones] = table * (open_land.sum(axis=0) / np.maximum(open_land[part.zones].sum(axis=0), 1))
        return expected

    def _fall_short(
        self, strata: np.ndarray, wanted: np.ndarray, totals: np.ndarray, short: np.ndarray, year: int
    ) -> None:
        untold = [land for land in np.flatnonzero(short).tolist() if land not in self.limits]
        if not untold:
            return
        names, areas = self._study.legend.names, self._study.grid.areas
        rules = " and ".join(self._rules_in_the_way(strata, wanted))
        if not self._demand.binding:
            for land in untold:
                self.limits[land] = (
                    f"From {year}, {names[land]}{self._place} gets less land than is asked for, because of {rules}."
                )
            return
        gaps = (
            f"{names[land]} falls short by {(wanted - totals)[land] * areas.unit_km2:,.6g} km² "
            f"({(wanted - totals)[land] / areas.mean_cell_units:,.0f} cells)"
            for land in untold
        )
        raise InfeasibleDemand(
            f"The demand for {year}{self._place} cannot be met: {', and '.join(gaps)}, because of {rules}. "
            "Lower the demand or relax that rule."
        )

    def _rules_in_the_way(self, strata: np.ndarray, wanted: np.ndarray) -> list[str]:
        """Rules that it would suffice to lift, none of them needlessly."""
        harmless: list[Barrier] = []
        in_the_way = []
        for barrier in self._constraints.barriers:
            if (nearest_totals(strata, self._constraints.allowed_under([*harmless, barrier]), wanted) == wanted).all():
                harmless.append(barrier)
            else:
                in_the_way.append(barrier.rule)
        return in_the_way


def favoured(expected: np.ndarray, strata: np.ndarray, constraints: Constraints) -> np.ndarray:
    """An `expected` from-to table, by rule zone, with each class's gains drawn to where incentives favour it."""
    if not constraints.incentives:
        return expected
    open_land = (strata.reshape(-1, 1) * constraints.allowed).reshape(constraints.zones, constraints.classes, -1)
    gains = expected * (1 - np.eye(constraints.classes)) * open_land / np.maximum(open_land.sum(axis=0), 1)
    weights = np.exp(constraints.bonus).reshape(open_land.shape)
    return expected * weights * ratio(gains.sum(axis=(0, 1)), (gains * weights).sum(axis=(0, 1)), otherwise=1)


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


def _divided(study: Study, constraints: Constraints | None, demand: Demand) -> Constraints:
    """The rules, divided by the demand's zones if it has any."""
    if not isinstance(demand, ZonalDemand):
        return constraints or lay_out_rules(study)
    regions = tuple(demand.parts)
    if constraints is None or constraints.by is None:
        return lay_out_rules(study, regions)
    if constraints.by != regions[0].by:
        raise InputError(
            f"The model is fitted by {constraints.by!r}, but the demand is by {regions[0].by!r}. Use the same zones."
        )
    return constraints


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
        The source of class totals, such as `Markov` or `TotalsTable`; system dynamics by default. A scenario's own
        totals or matrix take its place.
    constraints
        The study's rules, if they are laid out already.
    """
    require(study, Study, "Open it with open_study first.")
    scenario, demand = scenario or Scenario(), demand or default_demand(study)
    require(scenario, Scenario, 'Give one such as Scenario(gdp="G3") or open_scenario("fast").')
    require(demand, Demand, "Give one such as Markov(study.history) or TotalsTable(path, study.history).")
    # A copy, since the caller may move a lever while the run is under way.
    scenario = scenario.changed()
    demand = demand_under(study, scenario, demand)
    constraints = constraints_under(study, _divided(study, constraints, demand), scenario)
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
