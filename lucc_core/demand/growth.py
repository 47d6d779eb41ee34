"""The population, economy and productivity subsystems: stocks that grow at the scenario's rates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..scenario import DEFAULT_HORIZON_YEARS, PRESETS, Scenario

LEVER_OF_STOCK = {"population": "population", "gdp": "gdp", "grain_yield": "technology", "aquatic_yield": "technology"}
STOCK_OF_LEVER = {"population": "population", "gdp": "gdp", "technology": "grain_yield"}
ASSUMED_PERCENT_A_YEAR = {"population": 1.0, "gdp": 3.0, "grain_yield": 1.0}
RECENT_YEARS = 10

Rates = tuple[float, ...]
"""Growth in % a year, at even spacing from the start to the horizon. The last rate holds from then on."""
Patterns = Mapping[str, Mapping[str, Rates]]
"""By stock, then by the pattern's name."""


def _logistic_rates(first: float, intrinsic: float) -> np.ndarray:
    years = np.arange(DEFAULT_HORIZON_YEARS + 1)
    return intrinsic / (1 + (intrinsic / first - 1) * np.exp(intrinsic / 100 * years))


# The paper's ceiling for P2 is a tenth of the population. This curve keeps P2 and P3 between P1 and P4.
_P2 = _logistic_rates(first=0.72, intrinsic=1.0)
PAPER_PATTERNS: Patterns = {
    "population": {"P1": (0.72,), "P2": tuple(_P2), "P3": tuple(0.85 * _P2), "P4": (0.72, 0.34)},
    "gdp": {"G1": (14,), "G2": (14, 10.5), "G3": (14, 8), "G4": (14, 6.5)},
    "grain_yield": {"T1": (0.5,), "T2": (0.5, 0.3), "T3": (0.5, 0.1), "T4": (0,)},
    "aquatic_yield": {"T1": (8,), "T2": (8, 5), "T3": (8, 2), "T4": (0,)},
}


def patterns_around(base: Mapping[str, float]) -> Patterns:
    """Patterns for any region: the second keeps the `base` rate, and the others draw away from it."""
    people, gdp, grain = base["population"], base["gdp"], base["grain_yield"]
    stalled = min(0, grain - 0.5)
    return {
        "population": {
            "P1": (people, people + 1),
            "P2": (people,),
            "P3": (people, people - 0.5),
            "P4": (people, people - 1),
        },
        "gdp": {"G1": (gdp, gdp + 3), "G2": (gdp,), "G3": (gdp, gdp - 1.5), "G4": (gdp, gdp - 3)},
        "grain_yield": {"T1": (grain, grain + 1), "T2": (grain,), "T3": (grain, stalled), "T4": (stalled,)},
    }


def observed_rates(statistics: pd.DataFrame, start_year: int) -> dict[str, float]:
    """Each stock's growth in % a year, over the last ten years of figures up to `start_year`, or the last two figures.

    >>> rates = observed_rates(pd.DataFrame({"gdp": [100, 121, 500]}, index=[2008, 2010, 2015]), 2010)
    >>> round(rates["gdp"], 6)
    10.0
    """
    if statistics.columns.intersection(list(ASSUMED_PERCENT_A_YEAR)).empty:
        raise InputError(f"The statistics need a column named one of: {', '.join(ASSUMED_PERCENT_A_YEAR)}.")
    rates = {}
    for stock in statistics.columns.intersection(list(ASSUMED_PERCENT_A_YEAR)):
        known = statistics[stock].dropna().sort_index().loc[:start_year]
        if len(known) < 2:
            continue
        if (known <= 0).any():
            raise InputError(f"The statistics of {stock} must be above 0. Give levels, not growth rates.")
        recent = known.loc[min(known.index[-2], known.index[-1] - RECENT_YEARS) :]
        slope = np.polyfit(recent.index.to_numpy(float), np.log(recent.to_numpy(float)), 1)[0]
        if abs(slope) > np.log(2):
            raise InputError(f"In the statistics, {stock} doubles or halves every year. Use one unit for all years.")
        rates[stock] = float(100 * np.expm1(slope))
    return rates


@dataclass(frozen=True)
class Timeline:
    """Every year from the start to the horizon or beyond."""

    years: np.ndarray
    horizon: int

    @property
    def due(self) -> int:
        """The position of the horizon in `years`."""
        return int(self.horizon - self.years[0])

    @property
    def progress(self) -> np.ndarray:
        """0 at the start, 1 from the horizon on."""
        return np.minimum(np.arange(len(self.years)) / self.due, 1)


def log_growth(rates: Rates, timeline: Timeline) -> np.ndarray:
    """The log of a stock's ratio to the start, by year. Each year grows at the rate of its middle."""
    midyears = (timeline.progress[:-1] + timeline.progress[1:]) / 2
    percent = np.interp(midyears, np.linspace(0, 1, len(rates)), rates)
    return np.concatenate([[0], np.cumsum(np.log1p(percent / 100))])


def grow(patterns: Patterns, scenario: Scenario, timeline: Timeline) -> dict[str, np.ndarray]:
    """`log_growth` of every stock. A free number for technology is the grain yield's alone."""
    stocks = {}
    for stock, named in patterns.items():
        lever = LEVER_OF_STOCK[stock]
        setting = getattr(scenario, lever)
        if isinstance(setting, str):
            rates = named[setting]
        else:
            rates = (setting,) if STOCK_OF_LEVER[lever] == stock else named[PRESETS["baseline"][lever]]
        stocks[stock] = log_growth(rates, timeline)
    return stocks
