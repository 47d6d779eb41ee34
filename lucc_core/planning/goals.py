"""Work backwards, from a goal for some land to the levers that reach it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product
from numbers import Real
from typing import Literal, get_args

import numpy as np

from ..demand.base import Demand
from ..demand.system_dynamics import SystemDynamics
from ..errors import InputError, require, suggest
from ..scenario import Scenario
from ..simulation.model import Model
from ..simulation.plan import DEFAULT_STEP_YEARS
from ..study.study import Study
from .outcomes import Outcome, planned, scenario_or_baseline

Unit = Literal["percent_of_today", "percent_of_area", "km2"]

MOVABLE = ("population", "gdp", "technology", "forest_cover")
"""The climate pathway is no region's own choice, so it stays as it is."""
_HALVINGS = 10
_MOST_PLANS = 4
_Found = tuple[dict[str, float] | None, dict[str, float]]


@dataclass(frozen=True)
class Goal:
    """``Goal("cropland", at_least=90)`` is to keep 90 % as much cropland as today.

    Attributes
    ----------
    land
        A role in lower case, or a class by name or code.
    year
        The horizon by default.
    """

    land: int | str
    at_least: float | None = None
    at_most: float | None = None
    unit: Unit = "percent_of_today"
    year: int | None = None

    def __post_init__(self) -> None:
        if (self.at_least is None) == (self.at_most is None):
            raise InputError("A goal needs one amount. Give either `at_least` or `at_most`.")
        amount = self.at_most if self.at_least is None else self.at_least
        if not (isinstance(amount, Real) and 0 <= float(amount) < math.inf):
            raise InputError(f"A goal cannot be {amount!r}. Use a number, 0 or more.")
        if self.unit not in get_args(Unit):
            raise InputError(f"A goal has no unit {self.unit!r}. {suggest(self.unit, get_args(Unit))}")


@dataclass(frozen=True)
class Answer:
    """Made by `work_backwards`.

    Attributes
    ----------
    scenario, changes
        The nearest scenario that reaches the goal, or None; and the levers in which it differs.
    area_km2
        What that scenario gives or, if there is none, the closest that was found.
    explanation
        The answer in words.
    """

    scenario: Scenario | None
    changes: dict[str, float]
    area_km2: float
    goal_km2: float
    explanation: str


def work_backwards(
    source: Study | Model,
    goal: Goal,
    scenario: Scenario | None = None,
    *,
    levers: Iterable[str] = MOVABLE,
    step: int = DEFAULT_STEP_YEARS,
    demand: Demand | None = None,
) -> Answer:
    """The settings of `levers` nearest to those of `scenario` that reach `goal`, or the reason why none do.

    Distance is the sum of squares of the moves, each in the range of its lever's named patterns. For every set of
    levers, the search follows the demand's slope. The answer is then checked against the rules and drawings.
    """
    require(goal, Goal, 'Give one such as Goal("cropland", at_least=90).')
    scenario = scenario_or_baseline(scenario).changed()
    levers = [levers] if isinstance(levers, str) else list(dict.fromkeys(levers))
    for lever in sorted(set(levers) - set(MOVABLE)):
        raise InputError(f"A goal cannot move {lever!r}. {suggest(lever, MOVABLE)}")
    outcome = Outcome.of(source, scenario, goal.land, goal.year, demand)
    start = outcome.study.history.start.km2
    per_unit = {"percent_of_today": start[outcome.classes].sum() / 100, "percent_of_area": start.sum() / 100, "km2": 1}
    if not per_unit[goal.unit]:
        raise InputError(f"There is no {goal.land} today. Give the goal in km2 or percent_of_area.")
    sign = -1 if goal.at_least is None else 1
    goal_km2 = float((goal.at_least or goal.at_most or 0) * per_unit[goal.unit])
    # Plans are in whole cells, so a goal is met to within one.
    slack_km2 = outcome.study.grid.areas.mean_cell_km2

    def tried(changes: dict[str, float]) -> tuple[float, tuple[str, ...]]:
        plan = planned(source, scenario.changed(**changes), to=outcome.year, step=step, demand=demand)
        return float(plan.areas_km2.to_numpy()[-1, outcome.classes].sum()), plan.limits

    def told(km2: float) -> str:
        return f"{km2:,.1f} km² of {goal.land} in {outcome.year}, against a goal of {goal_km2:,.1f} km²"

    km2, _ = tried({})
    if sign * (km2 - goal_km2) > -slack_km2:
        return Answer(scenario, {}, km2, goal_km2, f"The goal is met already: the scenario gives {told(km2)}.")
    dynamics = outcome.demand.under(scenario) if isinstance(outcome.demand, SystemDynamics) else None
    idle = (dynamics or outcome.demand).idle_levers
    if dynamics is None or not (levers := [one for one in levers if one not in idle]):
        reasons = " ".join(dict.fromkeys(idle.values()))
        return Answer(None, {}, km2, goal_km2, f"No lever can act. The scenario gives {told(km2)}. {reasons}".strip())

    search = _Search(outcome, dynamics, scenario, sign, goal_km2)
    found = [search.along(some) for count in range(len(levers)) for some in combinations(levers, count + 1)]
    if not any(near for near, _ in found):
        found.append(search.towards_best_corner(tuple(levers)))
    furthest = max((far for _, far in found), key=search.margin)
    nearest = sorted((near for near, _ in found if near), key=search.distance)
    for changes in [*nearest[: _MOST_PLANS - 1], furthest]:
        reached, limits = tried(changes)
        km2 = sign * max(sign * km2, sign * reached)
        if sign * (reached - goal_km2) > -slack_km2:
            text = f"With {_in_words(changes)} there is {told(reached)}."
            return Answer(scenario.changed(**changes), changes, reached, goal_km2, text)
    cause = "The rules do not allow it" if nearest else "The levers do not reach that far"
    text = f"{cause}. With {_in_words(furthest)} there is {told(reached)}."
    return Answer(None, {}, km2, goal_km2, " ".join([text, *limits]))


class _Search:
    def __init__(
        self, outcome: Outcome, demand: SystemDynamics, scenario: Scenario, sign: int, goal_km2: float
    ) -> None:
        self._outcome, self._scenario, self._sign, self._goal_km2 = outcome, scenario, sign, goal_km2
        self._now, self._scale = {}, {}
        self._margins: dict[tuple, float] = {}
        for lever in MOVABLE:
            named = {name: demand.equivalent(lever, name, scenario) for name in Scenario.param[lever].patterns}
            self._now[lever] = float(named.get(scenario.levers[lever], scenario.levers[lever]))
            self._scale[lever] = max(np.ptp(list(named.values())), Scenario.param[lever].step)

    def margin(self, changes: dict[str, float]) -> float:
        """By how many km² the demand exceeds the goal."""
        if (key := tuple(changes.items())) not in self._margins:
            km2 = self._outcome(self._scenario.changed(**changes))
            self._margins[key] = round(self._sign * (km2 - self._goal_km2), 6)
        return self._margins[key]

    def _slope(self, lever: str, moving: tuple[str, ...]) -> float:
        """A number for the forest cover pins the forest, which alters what the other levers do."""
        pinned = {"forest_cover": self._now["forest_cover"]} if "forest_cover" in moving else {}
        ends = np.clip(self._now[lever] + self._scale[lever] * np.array([-1, 1]), *Scenario.param[lever].bounds)
        below, above = (self.margin(pinned | {lever: end}) for end in ends.tolist())
        return round(above - below, 4)

    def distance(self, changes: dict[str, float]) -> tuple[float, int]:
        moves = [(value - self._now[lever]) / self._scale[lever] for lever, value in changes.items()]
        return sum(move**2 for move in moves), len(moves)

    def towards_best_corner(self, levers: tuple[str, ...]) -> _Found:
        """A lever can hinder nearby and help at its end, so all ends are tried before a goal is given up."""
        corners = product(*(Scenario.param[lever].bounds for lever in levers))
        best = max((dict(zip(levers, ends, strict=True)) for ends in corners), key=self.margin)
        moving = tuple(lever for lever in levers if best[lever] != self._now[lever]) or levers
        return self.along(moving, [(best[lever] - self._now[lever]) / self._scale[lever] for lever in moving])

    def along(self, levers: tuple[str, ...], slopes: list[float] | None = None) -> _Found:
        """The first settings on the way up the slope that reach the goal, if any do, and those at its end."""
        now, scale = (np.array([values[lever] for lever in levers]) for values in (self._now, self._scale))
        low, high = np.array([Scenario.param[lever].bounds for lever in levers], float).T
        steps = np.array([Scenario.param[lever].step for lever in levers])

        def named(values: np.ndarray) -> dict[str, float]:
            return dict(zip(levers, values.clip(low, high).round(6).tolist(), strict=True))

        slope = np.array(slopes or [self._slope(lever, levers) for lever in levers])
        way = np.sign(slope)
        end = np.where(way == 0, np.round(now / steps) * steps, np.where(way > 0, high, low))
        if not way.all() or self.margin(named(end)) < 0:
            return None, named(end)

        def at(length: float) -> dict[str, float]:
            """On the levers' own steps, rounded onwards."""
            return named(way * np.ceil(way * (now + length * slope * scale) / steps) * steps)

        # The lengths at which a first lever has moved a little, and the last has come to its end.
        short, long = np.abs(steps / slope / scale).min() / 10, np.abs((high - low) / slope / scale).max()
        for _ in range(_HALVINGS):
            middle = math.sqrt(short * long)
            short, long = (short, middle) if self.margin(at(middle)) >= 0 else (middle, long)
        return at(long), named(end)


def _in_words(changes: dict[str, float]) -> str:
    levers = Scenario.param
    return ", ".join(f"{levers[name].label} at {value:g} {levers[name].unit}" for name, value in changes.items())
