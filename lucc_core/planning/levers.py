"""What each lever does to the class areas. No map is simulated."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..demand.base import Demand
from ..errors import InputError, suggest
from ..scenario import LEVERS, Scenario
from ..simulation.ensemble import Mapper
from ..simulation.model import Model
from ..simulation.plan import DEFAULT_STEP_YEARS
from ..study.study import Study
from .outcomes import Outcome, planned, scenario_or_baseline


def sweep(
    source: Study | Model,
    lever: str,
    values: Iterable[str | float] | str | float,
    scenario: Scenario | None = None,
    *,
    to: int | None = None,
    step: int = DEFAULT_STEP_YEARS,
    demand: Demand | None = None,
    mapper: Mapper = map,
) -> pd.DataFrame:
    """The planned km² of each class, by the lever's value and year. It follows the rules."""
    if lever not in LEVERS:
        raise InputError(f"There is no lever {lever!r}. {suggest(lever, LEVERS)}")
    if not (values := [values] if isinstance(values, str | int | float) else list(values)):
        raise InputError(f"A sweep needs values. Give some for {lever}.")
    tasks = [scenario_or_baseline(scenario).changed(**{lever: value}).settings for value in values]
    work = partial(_planned_areas, source, demand, to, step)
    return pd.concat(list(mapper(work, tasks)), keys=values, names=[lever])


def _planned_areas(
    source: Study | Model, demand: Demand | None, to: int | None, step: int, settings: dict[str, Any]
) -> pd.DataFrame:
    return planned(source, Scenario(**settings), to=to, step=step, demand=demand).areas_km2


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
    scenario, rows = scenario_or_baseline(scenario), {}
    outcome = Outcome.of(source, scenario, land, year, demand)
    for lever in LEVERS:
        km2 = pd.Series({name: outcome(scenario.changed(**{lever: name})) for name in Scenario.param[lever].patterns})
        rows[lever] = (Scenario.param[lever].label, km2.idxmin(), km2.idxmax(), km2.min(), km2.max(), np.ptp(km2))
    columns = ["label", "low", "high", "low_km2", "high_km2", "effect_km2"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="lever"), columns)
    return table.assign(current_km2=outcome(scenario)).sort_values("effect_km2", ascending=False, kind="stable")
