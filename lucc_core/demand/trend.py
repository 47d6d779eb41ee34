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
    """Each class's `start` share, its change of share a year, and the part of it that stays in place for a year."""

    start: np.ndarray
    per_year: np.ndarray
    persistence: np.ndarray

    @classmethod
    def fit(cls, history: History) -> "Trend":
        """A least-squares slope through all dates, shrunk by b² / (b² + se²) where the dates disagree."""
        start = history.start.units / history.start.units.sum()
        if not history.intervals:
            return cls(start, np.zeros_like(start), np.ones_like(start))
        tables = [change_shares(history, interval) for interval in history.intervals]
        levels = np.cumsum([np.zeros_like(start), *(table.sum(0) - table.sum(1) for table in tables)], axis=0)
        levels -= levels.mean(0)
        time = np.array(history.years) - np.mean(history.years)
        slope = time @ levels / (time @ time)
        variance = ((levels - np.outer(time, slope)) ** 2).sum(0) / max(len(time) - 2, 1) / (time @ time)

        first, last = history.years[0], history.start_year
        whole = history.changes[first, last].units
        # Against the smaller end, so that a class which only grew, or only shrank, counts as staying in place.
        stayed = ratio(whole.diagonal(), np.minimum(whole.sum(0), whole.sum(1)), otherwise=1)
        return cls(start, slope * ratio(slope**2, slope**2 + variance), stayed ** (1 / (last - first)))

    def continued(self, roles: Roles, kept_per_year: float, years: int) -> np.ndarray:
        """Shares by year. Gains add up and losses decay, so no class compounds or falls below zero.

        A class's trend fades at least as fast as the class turns over. Rural classes share what urban land and water
        leave.
        """
        start, room = self.start, total(self.start, roles.rural)
        if room == 0:
            return np.tile(start, (years, 1))
        change = self.per_year * damped_years(np.minimum(kept_per_year, self.persistence), years)
        shares = start * np.exp(ratio(np.minimum(change, 0), start)) + np.maximum(change, 0) * (start > 0)
        resize(shares, roles.urban, np.maximum.accumulate(total(shares, roles.urban)))

        claims = ~roles.rural
        gains = np.maximum(shares - start, 0) * claims
        wanted = gains.sum(1, keepdims=True)
        # Towns and lakes slow down as they run out of land.
        shares -= gains * (1 - ratio(0.99 * room * np.tanh(wanted / (0.99 * room)), wanted))
        resize(shares, roles.rural, 1 - total(shares, claims))
        return shares
