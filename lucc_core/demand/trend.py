"""The trend of class shares in a study's own maps, without their flicker, and its damped continuation."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..study.history import History
from .shares import Roles, ratio, resize, total


def change_shares(history: History, interval: tuple[int, int]) -> np.ndarray:
    """The from-to table of `interval`, as shares of the land that is mapped at both ends."""
    units = history.changes[interval].units
    if not units.any():
        raise InputError(f"The maps of {interval[0]} and {interval[1]} have no valid cell in common. Leave one out.")
    return units / units.sum()


def damped_years(kept_per_year: np.ndarray | float, years: int) -> np.ndarray:
    """How many years' worth of a fading rate have accrued after 0, 1, ... `years - 1` years; a row for each.

    >>> damped_years(0.5, 4).ravel().tolist()
    [0.0, 1.0, 1.5, 1.75]
    """
    steps = np.atleast_1d(kept_per_year) ** np.arange(years - 1)[:, None]
    return np.vstack([np.zeros(steps.shape[1]), steps.cumsum(0)])


@dataclass(frozen=True)
class Trend:
    """Each group's `start` share, its change of share a year, and the part of it that stays in place for a year."""

    start: np.ndarray
    per_year: np.ndarray
    persistence: np.ndarray

    @classmethod
    def fit(cls, history: History, groups: np.ndarray) -> "Trend":
        """A least-squares slope b through all dates, shrunk by b² / (b² + se²) where the dates disagree.

        Each row of `groups` is a mask of classes that count as one.
        """
        start = groups @ history.start.units / history.start.units.sum()
        if not history.intervals:
            return cls(start, np.zeros_like(start), np.ones_like(start))
        tables = [change_shares(history, interval) for interval in history.intervals]
        levels = np.cumsum([np.zeros_like(start), *(groups @ (t.sum(0) - t.sum(1)) for t in tables)], axis=0)
        levels -= levels.mean(0)
        time = np.array(history.years) - np.mean(history.years)
        slope = time @ levels / (time @ time)
        variance = ((levels - np.outer(time, slope)) ** 2).sum(0) / max(len(time) - 2, 1) / (time @ time)

        first, last = history.years[0], history.start_year
        whole = history.changes[first, last].units
        # Against the smaller end, so that a class which only grew, or only shrank, counts as staying in place.
        smaller = np.minimum(groups @ whole.sum(0), groups @ whole.sum(1))
        stayed = ratio((groups @ whole @ groups.T).diagonal(), smaller, otherwise=1)
        return cls(start, slope * ratio(slope**2, slope**2 + variance), stayed ** (1 / (last - first)))

    def continued(self, kept_per_year: float, years: int) -> np.ndarray:
        """Each group's share by year, on its own. Gains add up and losses decay, so none compounds or falls below 0.

        A trend fades at least as fast as its group turns over.
        """
        change = self.per_year * damped_years(np.minimum(kept_per_year, self.persistence), years)
        return self.start * np.exp(ratio(np.minimum(change, 0), self.start)) + np.maximum(change, 0) * (self.start > 0)


class LandTrend:
    """The trends of all classes, made to fit one map. Urban land and water come first; rural classes share the rest."""

    def __init__(self, history: History, roles: Roles) -> None:
        self._roles = roles
        self._classes = Trend.fit(history, np.eye(len(history.legend), dtype=bool))
        self._claims = Trend.fit(history, np.array([roles.urban, roles.water]))

    def continued(self, kept_per_year: float, years: int) -> np.ndarray:
        """The shares of the classes, by year."""
        roles, shares = self._roles, self._classes.continued(kept_per_year, years)
        room = 0.99 * total(self._classes.start, roles.rural)
        change = (self._claims.continued(kept_per_year, years) - self._claims.start) * (room > 0)
        change[:, 0] = np.maximum(change[:, 0], 0)
        gains = np.maximum(change, 0)
        wanted = gains.sum(1, keepdims=True)
        # Towns and lakes slow down as they run out of land.
        granted = ratio(room * np.tanh(ratio(wanted, room)), wanted)
        urban, water = (self._claims.start + change - gains * (1 - granted)).T
        resize(shares, roles.urban, urban)
        resize(shares, roles.water, water)
        resize(shares, roles.rural, 1 - urban - water)
        return shares
