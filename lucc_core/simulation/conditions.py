"""The drivers as they are in a simulated year: supplied rasters, the pathway's warming, and the scenario's shifts."""

import numpy as np

from ..demand.base import Demand
from ..demand.climate import GLOBAL_WARMING, ZHEJIANG_WARMING, warming_since_start
from ..errors import InputError, suggest
from ..scenario import Scenario
from ..study.drivers import Blend
from ..study.layers import Layer
from ..study.study import Study


def changed_drivers(study: Study, scenario: Scenario, year: int) -> dict[str, Layer]:
    """By name, the drivers that differ in `year` from their `layer`, which is that of the last map.

    A driver is ``supplied(year, pathway) + warming(year) + shift × min(1, years gone / years to the horizon)``.
    """
    start, shifts = study.start_year, scenario.shift or {}
    pathways = ZHEJIANG_WARMING if study.demand_preset == "zhejiang" else GLOBAL_WARMING
    warming = float(warming_since_start(pathways[scenario.rcp], np.array([start, year]))[-1])
    ramp = float(np.interp(year, [start, scenario.horizon_after(start)], [0, 1])) if shifts else 0.0
    changed = {}
    for name, driver in study.drivers.items():
        layer = driver.at(year, scenario.rcp)
        if added := warming * driver.warming + ramp * shifts.get(name, 0):
            layer = Blend([(layer, 1)], added)
        if layer is not driver.layer:
            changed[name] = layer
    return changed


def check_conditions(study: Study, scenario: Scenario) -> list[str]:
    """Refuse a shift that the study cannot take. Returns a sentence for each driver that lacks the pathway."""
    for name in scenario.shift or {}:
        if name not in study.drivers:
            raise InputError(f"{study.name} has no driver {name!r} to shift. {suggest(name, study.drivers)}")
        if study.drivers[name].categorical:
            raise InputError(f"The driver {name!r} is categorical, so no amount can be added. Remove shift.{name}.")
    return [
        f"The driver {name!r} has layers for {', '.join(driver.futures)} but none for {scenario.rcp}, "
        "so it does not follow the climate pathway."
        for name, driver in study.drivers.items()
        if driver.futures and scenario.rcp not in driver.futures
    ]


def idle_levers(study: Study, demand: Demand) -> dict[str, str]:
    """The levers that act neither on the class totals nor through a driver, each with the reason."""
    climate_acts = any(driver.warming or driver.futures for driver in study.drivers.values())
    return {lever: why for lever, why in demand.idle_levers.items() if not (lever == "rcp" and climate_acts)}
