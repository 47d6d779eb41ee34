"""The areas that a scenario gives, from a study or a model alike."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from ..demand.base import Demand
from ..demand.zonal import ZonalDemand
from ..errors import InputError, require
from ..scenario import Scenario
from ..simulation.model import Model
from ..simulation.plan import Plan, default_demand, plan_run, step_years
from ..study.legend import Legend, Role
from ..study.study import Study
from .assumptions import demand_under


def scenario_or_baseline(scenario: Scenario | None) -> Scenario:
    scenario = Scenario() if scenario is None else scenario
    require(scenario, Scenario, 'Give one such as Scenario(gdp="G3"), and give a year by its keyword.')
    return scenario


def planned(source: Study | Model, scenario: Scenario, *, to: int | None, step: int, demand: Demand | None) -> Plan:
    if isinstance(source, Model):
        return source.plan(scenario, to=to, step=step, demand=demand)
    return plan_run(_study_of(source), scenario, to=to, step=step, demand=demand)


def _study_of(source: Study | Model) -> Study:
    study = source.study if isinstance(source, Model) else source
    require(study, Study, "Give a study from open_study, or a model from fit.")
    return study


def classes_of(legend: Legend, land: int | str) -> np.ndarray:
    """Whether each class is meant by `land`: a role in lower case, such as "forest", or a class by name or code."""
    for role in get_args(Role):
        if land == role and legend.with_role(role).any():
            return legend.with_role(role)
    try:
        return np.arange(len(legend)) == legend.index(land)
    except InputError as error:
        if land in get_args(Role):
            raise InputError(f'No class has the role "{land}". Name a class: {", ".join(legend.names)}.') from error
        raise


@dataclass(frozen=True)
class Outcome:
    """Called with a scenario, it gives the km² of `classes` that the demand alone asks for in `year`."""

    study: Study
    demand: Demand
    classes: np.ndarray
    year: int

    @classmethod
    def of(
        cls, source: Study | Model, scenario: Scenario, land: int | str, year: int | None, demand: Demand | None
    ) -> "Outcome":
        study = _study_of(source)
        demand = demand or (source.demand if isinstance(source, Model) else default_demand(study))
        require(demand, Demand, "Give one such as Markov(study.history).")
        demand = demand_under(study, scenario, demand)
        year = (demand.last_year or scenario.horizon_after(study.start_year)) if year is None else year
        return cls(study, demand, classes_of(study.legend, land), step_years(study.start_year, year, 1)[-1])

    def __call__(self, scenario: Scenario) -> float:
        parts = [(self.study, self.demand)]
        if isinstance(self.demand, ZonalDemand):
            parts = [(region.study, part) for region, part in self.demand.parts.items()]
        asked = (part.project(scenario)(study.start_year, self.year, study.history.start.km2) for study, part in parts)
        return float(sum(request.areas_km2[self.classes].sum() for request in asked))
