"""A scenario's edited conversion costs, transition matrix and totals, applied to a study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..demand.base import Demand
from ..demand.markov import Markov
from ..demand.system_dynamics import SystemDynamics
from ..demand.table import TotalsTable
from ..demand.zonal import ZonalDemand
from ..errors import InputError
from ..scenario import Scenario
from ..study.study import Study


def conversion_costs(study: Study, scenario: Scenario) -> np.ndarray:
    """(from, to): the study's costs, with the scenario's in their place."""
    costs = _overlaid(study, study.rules.costs, scenario.costs or {}, "costs")
    np.fill_diagonal(costs, 0)
    return costs


def demand_under(study: Study, scenario: Scenario, demand: Demand) -> Demand:
    """`demand`, unless the scenario has totals or a transition matrix of its own."""
    if scenario.totals and scenario.matrix:
        raise InputError("The scenario has both totals and a transition matrix, which each set the areas. Remove one.")
    if scenario.totals:
        table = pd.DataFrame.from_dict(scenario.totals, orient="index").rename_axis("year").reset_index()
        return TotalsTable(table, study.history)
    if scenario.matrix:
        return Markov(study.history, matrix=_annual_matrix(study, scenario.matrix, demand))
    return demand


def unused_edits(scenario: Scenario, demand: Demand) -> list[str]:
    parts = demand.parts.values() if isinstance(demand, ZonalDemand) else [demand]
    if scenario.coefficients and not any(isinstance(part, SystemDynamics) for part in parts):
        return [f"The edited coefficients have no effect: the class totals come from {demand.name}."]
    return []


def _annual_matrix(study: Study, edits: Mapping[str, Mapping[str, float]], demand: Demand) -> np.ndarray:
    """Entries that are not given are the study's. Where the chance of staying is not given, it is the rest."""
    given = _overlaid(study, np.full(study.rules.costs.shape, np.nan), edits, "matrix")
    matrix = np.where(np.isnan(given), (demand if isinstance(demand, Markov) else Markov(study.history)).annual, given)
    rest = (1 - matrix.sum(axis=1) + matrix.diagonal()).clip(0, 1)
    np.fill_diagonal(matrix, np.where(np.isnan(given.diagonal()), rest, given.diagonal()))
    return matrix


def _overlaid(study: Study, table: np.ndarray, edits: Mapping[str, Mapping[str, float]], name: str) -> np.ndarray:
    table = table.astype(float)
    try:
        for left, row in edits.items():
            for entered, value in row.items():
                table[study.legend.index(left), study.legend.index(entered)] = value
    except InputError as error:
        raise InputError(f"In the scenario's {name}: {error}") from error
    return table
