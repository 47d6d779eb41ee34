"""Class totals from the scenario's levers. The equations are in docs/scenarios.md."""

from copy import copy
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError, require, suggest
from ..scenario import LEVERS, Scenario
from ..study.history import History
from .base import Demand, Projection, Request, checked_history
from .coefficients import ZHEJIANG, Coefficients
from .growth import ASSUMED_PERCENT_A_YEAR, STOCK_OF_LEVER, Timeline, log_growth, observed_rates, patterns_around
from .land_use import FOREST_POINTS, LandUse, TrendLandUse, ZhejiangLandUse
from .shares import resize, total

_NEGLIGIBLE_SHARE = 1e-9
_RCP_ENDS = ("ssp119", "ssp585")
_ROLE_OF_LEVER = {
    "rcp": "cropland",
    "population": "urban",
    "gdp": "urban",
    "technology": "cropland",
    "forest_cover": "forest",
}
_STOCK_LABELS = {"population": "population", "gdp": "GDP", "grain_yield": "grain yield"}


class SystemDynamics(Demand):
    """Population, economy, productivity and climate drive land use, year by year.

    At each step the land-use stocks are set to the map's areas, and a gap between map and plan then closes by a
    fifth a year: ``share(t + n) = plan(t + n) + 0.8**n * (map(t) - plan(t))``.

    Parameters
    ----------
    history
        The study's past. Without a preset, the baseline scenario continues its trend.
    preset
        ``"zhejiang"`` for the growth patterns of Huang et al. (2022) and coefficients tuned to their results.
    statistics
        Levels of `population`, `gdp` and `grain_yield`, indexed by year. Those up to the last map set the base rates.
    coefficients
        In place of the defaults, or of the preset's.
    """

    name = "the system-dynamics model"
    binding = False

    def __init__(
        self,
        history: History,
        *,
        preset: str | None = None,
        statistics: pd.DataFrame | None = None,
        coefficients: Coefficients | None = None,
    ) -> None:
        self.history, self.preset = checked_history(history), preset
        self.coefficients = coefficients or (ZHEJIANG if preset else Coefficients())
        self._land: LandUse
        if preset is None:
            observed = {} if statistics is None else observed_rates(statistics, history.start_year)
            rates = ASSUMED_PERCENT_A_YEAR | observed
            self._land = TrendLandUse(history, self.coefficients, patterns_around(rates))
            listed = ", ".join(
                f"{_STOCK_LABELS[stock]} {_short(rate)} % ({'from the statistics' if stock in observed else 'assumed'})"
                for stock, rate in rates.items()
            )
            self.notes = (f"The baseline continues the maps' trend, damped. Its growth a year: {listed}.",)
        elif preset != "zhejiang":
            raise InputError(f"There is no demand preset {preset!r}. {suggest(preset, ['zhejiang'])}")
        elif statistics is not None:
            raise InputError("The demand preset 'zhejiang' has its own growth rates. Remove it or the statistics.")
        else:
            self._land = ZhejiangLandUse(history, self.coefficients)
            self.notes = ("The demand model is tuned to the paper: to the 2084 areas of Huang et al. (2022).",)

    def under(self, scenario: Scenario) -> "SystemDynamics":
        """The model with the scenario's edited coefficients."""
        if (
            not scenario.coefficients
            or (edited := self.coefficients.edited(scenario.coefficients)) == self.coefficients
        ):
            return self
        model = copy(self)
        vars(model).pop("_without_effect", None)
        model._land = copy(self._land)
        model.coefficients = model._land.coefficients = edited
        return model

    def project(self, scenario: Scenario) -> Projection:
        if (edited := self.under(scenario)) is not self:
            return edited.project(scenario)
        scenario = scenario.changed()  # the caller may move a lever during the run
        start, urban = self.history.start_year, self._land.roles.urban
        plan = self._plan(scenario)
        limits = self._limits(scenario, plan[-1])

        def request(from_year: int, to_year: int, areas_km2: np.ndarray) -> Request:
            nonlocal plan
            if to_year - start >= len(plan):
                plan = self._plan(scenario, to=start + 2 * (to_year - start))
            now = areas_km2 / areas_km2.sum()
            gap_left = (1 - self.coefficients.adjustment_per_year) ** (to_year - from_year)
            shares = np.maximum(plan[to_year - start] + gap_left * (now - plan[from_year - start]), 0)
            shares /= shares.sum()
            if (built := total(now, urban)) > total(shares, urban):
                resize(shares, urban, built)
                resize(shares, ~urban, 1 - built)
            return Request(shares * areas_km2.sum(), limits)

        return request

    def curves(self, scenario: Scenario, to: int) -> pd.DataFrame:
        """By year: `population`, `gdp` and the yields as ratios to the start year, and `warming` since then in °C.

        Only the Zhejiang preset has `aquatic_yield` beside `grain_yield`.
        """
        timeline = self._timeline(scenario, to)
        pressures = self._land.pressures(scenario, timeline)
        columns = {**{name: np.exp(stock) for name, stock in pressures.stocks.items()}, "warming": pressures.warming}
        return pd.DataFrame(columns, index=pd.Index(timeline.years, name="year")).loc[:to]

    def forest_target(self, scenario: Scenario) -> float | None:
        """The share of the area, from 0 to 1, that is to be forest at the horizon; None if no class is forest."""
        if not self._land.roles.forest.any():
            return None
        return self.under(scenario)._land.forest_target(scenario, self._timeline(scenario))

    def describe(self, lever: str, pattern: str) -> str:
        """What a named pattern means on this study, such as "14 → 8 % a year" or "+2.1 points"."""
        scenario = Scenario(**{lever: pattern})
        if lever not in LEVERS or not isinstance(pattern, str):
            raise InputError(f"{pattern!r} is no named pattern of a lever. Give such a pair as 'gdp' and 'G3'.")
        if lever == "forest_cover":
            return f"{FOREST_POINTS[pattern]:+.1f} points".replace("-", "−")
        if lever == "rcp":
            timeline = self._timeline(scenario)
            return f"{self._land.pressures(scenario, timeline).warming[-1]:+.1f} °C by {timeline.horizon}"
        rates = self._land.patterns[STOCK_OF_LEVER[lever]][pattern]
        return " → ".join(dict.fromkeys(map(_short, (rates[0], rates[-1])))) + " % a year"

    def equivalent(self, lever: str, pattern: str, scenario: Scenario | None = None) -> float:
        """The free number with the same result at the horizon, the rest being as in `scenario` or the baseline.

        `rcp` takes no number; for it, this is the warming in °C.
        """
        scenario = (scenario or Scenario()).changed(**{lever: pattern})
        timeline = self._timeline(scenario)
        if lever == "rcp":
            return float(self._land.pressures(scenario, timeline).warming[-1])
        if lever == "forest_cover":
            number = 100 * total(self._plan(scenario)[-1], self._land.roles.forest)
        else:
            growth = log_growth(self._land.patterns[STOCK_OF_LEVER[lever]][pattern], timeline)
            number = 100 * np.expm1(growth[-1] / timeline.due)
        return float(np.clip(number, *Scenario.param[lever].bounds))

    @property
    def idle_levers(self) -> dict[str, str]:
        return {lever: self._why_idle(lever) for lever in self._without_effect}

    @cached_property
    def _without_effect(self) -> list[str]:
        """Found by trying both ends of each lever, so it holds for any roles, areas and coefficients."""
        idle = []
        for lever in LEVERS:
            low, high = (self._plan(Scenario(**{lever: end})) for end in Scenario.param[lever].bounds or _RCP_ENDS)
            if np.abs(high - low).max() < _NEGLIGIBLE_SHARE:
                idle.append(lever)
        return idle

    def _why_idle(self, lever: str) -> str:
        role = _ROLE_OF_LEVER[lever]
        group = getattr(self._land.roles, role)
        if not group.any():
            return f'No class has the role "{role}". Give one role = "{role}" under [classes] in the study file.'
        if not self._land.start[group].any():
            return f"The map of {self.history.start_year} has no {role} cell for this lever to act on."
        if not self._land.start[self._land.roles.rural & ~group].any():
            return f"No other class can trade land with the {role} classes: water and urban land do not give way."
        if self.coefficients in (Coefficients(), ZHEJIANG):
            return "The trend in the maps leaves this lever no land to move."
        return "With these coefficients it moves no class. Reset them to use it."

    def _timeline(self, scenario: Scenario, to: int = 0) -> Timeline:
        require(scenario, Scenario, 'Give one such as Scenario(gdp="G3") or Scenario.preset("fast").')
        horizon = scenario.horizon_after(self.history.start_year)
        return Timeline(np.arange(self.history.start_year, max(horizon, to) + 1), horizon)

    def _plan(self, scenario: Scenario, to: int = 0) -> np.ndarray:
        return self._land.plan(scenario, self._timeline(scenario, to))

    def _limits(self, scenario: Scenario, at_horizon: np.ndarray) -> tuple[str, ...]:
        roles, target = self._land.roles, self.forest_target(scenario)
        if target is None:
            return ()
        reached = total(at_horizon, roles.forest)
        urban, water = total(self._land.start, roles.urban), total(at_horizon, roles.water)
        missed = f"The forest target of {100 * target:.1f} % is out of reach: forest stops at {100 * reached:.1f} %."
        if target > 1 - urban - water + _NEGLIGIBLE_SHARE:
            held = {"urban land, which never shrinks": urban, "water": water}
            rest = ", and ".join(f"{100 * share:.1f} % is {name}" for name, share in held.items() if share)
            reason = f"Of the area, {rest}."
        elif reached > target + _NEGLIGIBLE_SHARE and not (roles.open | roles.urban).any():
            reason = "The study has no cropland, urban or other class to take its place."
        else:
            return ()
        unasked = isinstance(scenario.forest_cover, str) and "forest_cover" in self._without_effect
        return () if unasked else (f"{missed} {reason}",)


def _short(percent: float) -> str:
    return f"{round(percent, 2) + 0.0:g}".replace("-", "−")
