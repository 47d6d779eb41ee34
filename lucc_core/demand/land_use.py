"""The land-use subsystem: from the other subsystems' stocks to class shares, for Zhejiang and for any region."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..scenario import Scenario
from ..study.history import History
from .climate import GLOBAL_WARMING, ZHEJIANG_WARMING, Pathways, warming_since_start
from .coefficients import Coefficients
from .growth import PAPER_PATTERNS, Patterns, Timeline, grow
from .shares import Roles, lagged, ratio, resize, settle, shift, total
from .trend import LandTrend, damped_years

FOREST_POINTS = {"E1": 4.11, "E2": 2.11, "E3": 0.11, "E4": -0.89}
"""The paper's targets of 65, 63, 61 and 60 %, less its 60.89 % at the start."""


@dataclass(frozen=True)
class Pressures:
    """Log ratios to the start year, and warming in °C."""

    stocks: dict[str, np.ndarray]
    warming: np.ndarray

    def food(self, coefficients: Coefficients) -> np.ndarray:
        """The log ratio of the cropland needed to feed the population."""
        return self.stocks["population"] - self.stocks["grain_yield"] + coefficients.food_warming * self.warming

    def __sub__(self, other: "Pressures") -> "Pressures":
        stocks = {name: stock - other.stocks[name] for name, stock in self.stocks.items()}
        return Pressures(stocks, self.warming - other.warming)


class LandUse(ABC):
    """The shares that a scenario leads to, if the map can follow."""

    def __init__(self, history: History, coefficients: Coefficients, patterns: Patterns, pathways: Pathways) -> None:
        self.coefficients, self.patterns, self.pathways = coefficients, patterns, pathways
        self.roles = Roles.of(history.legend)
        self.start = history.start.units / history.start.units.sum()

    def pressures(self, scenario: Scenario, timeline: Timeline) -> Pressures:
        warming = warming_since_start(self.pathways[scenario.rcp], timeline.years)
        return Pressures(grow(self.patterns, scenario, timeline), warming)

    def forest_target(self, scenario: Scenario, timeline: Timeline) -> float:
        if not isinstance(scenario.forest_cover, str):
            return float(scenario.forest_cover) / 100
        centre = total(self.centre(timeline)[timeline.due], self.roles.forest)
        return float(np.clip(centre + FOREST_POINTS[scenario.forest_cover] / 100, 0, 1))

    @abstractmethod
    def centre(self, timeline: Timeline) -> np.ndarray:
        """The shares by year that the levers shift."""

    @abstractmethod
    def plan(self, scenario: Scenario, timeline: Timeline) -> np.ndarray:
        """The shares by year under `scenario`."""


class ZhejiangLandUse(LandUse):
    """Nested splits of the start map's shares, moved by growth since the start year."""

    CLASSES = (
        (1, "Urban", "urban"),
        (2, "Water", "water"),
        (3, "Cropland", "cropland"),
        (4, "Broadleaf forest", "forest"),
        (5, "Coniferous forest", "forest"),
        (6, "Bamboo forest", "forest"),
    )

    def __init__(self, history: History, coefficients: Coefficients) -> None:
        if [(land.code, land.role) for land in history.legend] != [(code, role) for code, _, role in self.CLASSES]:
            needed = ", ".join(f"{code} {name} ({role})" for code, name, role in self.CLASSES)
            found = ", ".join(f"{land.code} {land.name} ({land.role})" for land in history.legend)
            raise InputError(
                f"The demand preset 'zhejiang' needs these classes and roles: {needed}. This study has {found}. "
                "Remove the preset, and the model follows the study's own trend."
            )
        super().__init__(history, coefficients, PAPER_PATTERNS, ZHEJIANG_WARMING)

    def centre(self, timeline: Timeline) -> np.ndarray:
        return np.tile(self.start, (len(timeline.years), 1))

    def plan(self, scenario: Scenario, timeline: Timeline) -> np.ndarray:
        c, roles, pressures = self.coefficients, self.roles, self.pressures(scenario, timeline)
        people, warming, food = pressures.stocks["population"], pressures.warming, pressures.food(c)
        development = -np.expm1(np.minimum(-pressures.stocks["gdp"] / c.development_scale, 20))
        fish = np.tanh(people - pressures.stocks["aquatic_yield"])
        today = total(self.start, roles.forest)
        goal = today + (self.forest_target(scenario, timeline) - today) * timeline.progress
        bounded = np.clip(goal, 0.01, 0.99)
        policy = np.log(bounded / (1 - bounded) * (1 - bounded[0]) / bounded[0])

        urban, water, cropland, broadleaf, conifer, bamboo = np.eye(len(self.CLASSES), dtype=bool)
        to_forest = c.forest_policy * policy + c.forest_development * development + c.forest_food * food
        to_urban = c.urban_development * development + c.urban_population * people + c.urban_food * food
        shares = self.centre(timeline)
        shift(shares, water, ~water, c.water_fish * fish)
        shift(shares, roles.forest, urban | cropland, to_forest)
        shift(shares, urban, cropland, to_urban)
        shift(shares, bamboo, broadleaf | conifer, c.bamboo_development * development + c.bamboo_warming * warming)
        shift(shares, conifer, broadleaf, c.conifer_warming * warming + c.conifer_policy * policy)
        shares = lagged(shares, c.adjustment_per_year)

        forest = total(shares, roles.forest) if isinstance(scenario.forest_cover, str) else goal
        built = ratio(total(shares, urban), total(shares, urban | cropland)) * (total(shares, ~water) - forest)
        settle(shares, roles, urban=built, forest=forest, due=timeline.due)
        return shares


class TrendLandUse(LandUse):
    """The study's own damped trend, moved by how far the scenario departs from the baseline."""

    def __init__(self, history: History, coefficients: Coefficients, patterns: Patterns) -> None:
        super().__init__(history, coefficients, patterns, GLOBAL_WARMING)
        self.trend = LandTrend(history, self.roles)
        self._baseline = Scenario.preset("baseline")

    def centre(self, timeline: Timeline) -> np.ndarray:
        return self.trend.continued(self.coefficients.trend_kept_per_year, len(timeline.years))

    def plan(self, scenario: Scenario, timeline: Timeline) -> np.ndarray:
        c, roles, centre = self.coefficients, self.roles, self.centre(timeline)
        extra = self.pressures(scenario, timeline) - self.pressures(self._baseline, timeline)
        food = extra.food(c) * self.start[roles.cropland].any()
        development = np.tanh(extra.stocks["gdp"] / c.development_scale)
        to_urban = c.urban_development * development + c.urban_population * extra.stocks["population"]
        to_urban, food = lagged(np.column_stack([to_urban + c.urban_food * food, food]), c.adjustment_per_year).T

        shares = centre.copy()
        shift(shares, roles.urban, roles.rural, to_urban)
        urban = self._without_shrinking(total(shares, roles.urban), total(centre, roles.urban))
        urban = np.minimum(urban, total(shares, ~roles.water))
        resize(shares, roles.rural, total(shares, ~roles.water) - urban)
        resize(shares, roles.urban, urban)
        shift(shares, roles.cropland, roles.forest | roles.other, c.cropland_food * food)

        forest = total(shares, roles.forest)
        if roles.forest.any():
            forest, urban = self._with_forest_policy(scenario, timeline, centre, forest, urban)
        settle(shares, roles, urban=urban, forest=forest, due=timeline.due)
        return shares

    @staticmethod
    def _without_shrinking(urban: np.ndarray, trend: np.ndarray) -> np.ndarray:
        """Below the trend, growth fades towards zero, so that a lever still acts at the low end of its range."""
        growth = np.maximum(trend - trend[0], 0)
        slowed = trend[0] + growth * np.exp(ratio(np.minimum(urban - trend, 0), growth))
        return np.maximum.accumulate(np.where(urban < trend, slowed, urban))

    def _with_forest_policy(
        self, scenario: Scenario, timeline: Timeline, centre: np.ndarray, forest: np.ndarray, urban: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        target, due = self.forest_target(scenario, timeline), centre[timeline.due]
        on_trend, available = total(due, self.roles.forest), total(due, ~self.roles.water) - urban[0]
        if isinstance(scenario.forest_cover, str):
            forest = forest + (target - on_trend) * timeline.progress
        else:
            # At the trend's own pace, so that a target near the trend gives a run near the trend.
            pace = damped_years(self.coefficients.trend_kept_per_year, len(forest))[:, 0]
            reachable = min(target, available)
            forest = forest[0] + (reachable - forest[0]) * np.minimum(pace / pace[timeline.due], 1)
        # Forest above the trend comes from future towns as well as from open land.
        left = np.clip(ratio(available - target, available - on_trend, otherwise=1), 0, 1)
        return forest, urban[0] + (urban - urban[0]) * left
