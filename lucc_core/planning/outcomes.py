"""The area of some classes in one year, from the demand alone."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from ..demand.base import Demand
from ..demand.zonal import ZonalDemand
from ..errors import InputError
from ..scenario import Scenario
from ..simulation.model import Model
from ..simulation.plan import default_demand, step_years
from ..study.legend import Legend, Role
from ..study.study import Study
from .assumptions import demand_under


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
    """Called with a scenario, it gives the km² of `classes` that the demand asks for in `year`."""

    study: Study
    demand: Demand
    classes: np.ndarray
    year: int

    @classmethod
    def of(
        cls, source: Study | Model, scenario: Scenario, land: int | str, year: int | None, demand: Demand | None
    ) -> "Outcome":
        study = source.study if isinstance(source, Model) else source
        demand = demand or (source.demand if isinstance(source, Model) else default_demand(source))
        demand = demand_under(study, scenario, demand)
        year = (demand.last_year or scenario.horizon_after(study.start_year)) if year is None else year
        return cls(study, demand, classes_of(study.legend, land), step_years(study.start_year, year, 1)[-1])

    def __call__(self, scenario: Scenario) -> float:
        parts = [(self.study, self.demand)]
        if isinstance(self.demand, ZonalDemand):
            parts = [(region.study, part) for region, part in self.demand.parts.items()]
        asked = (part.project(scenario)(study.start_year, self.year, study.history.start.km2) for study, part in parts)
        return float(sum(request.areas_km2[self.classes].sum() for request in asked))
