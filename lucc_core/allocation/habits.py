"""The flows that a step would have if the past simply went on: a trend that accumulates, and swaps that do not.

Land that swaps between two classes is largely misclassified, and the amount barely grows with the years between
two maps. Repeating it every step, as a Markov chain does, dissolves cities and lakes.
"""

from dataclasses import dataclass

import numpy as np

from ..study.history import History

# Transitions against the trend, or never seen, stay possible for when demand calls for them.
_SHARE_OF_GROSS_RATE = 0.02
_UNSEEN_RATE = 1e-6
# Swaps grow as this power of the years between two maps: hardly at all.
_SWAP_GROWTH = 0.1


@dataclass(frozen=True)
class Habits:
    """Both tables give the share of the row's class that goes to the column's class.

    Attributes
    ----------
    trend
        In a year: the net flow between the two classes over the whole record.
    swaps
        In an interval of `interval_years`: all the rest of the observed change.
    record_years
        From the first map to the last.
    """

    trend: np.ndarray
    swaps: np.ndarray
    interval_years: float
    record_years: int

    @classmethod
    def learn(cls, history: History) -> "Habits":
        moved = np.sum([history.changes[years].units for years in history.intervals], axis=0, dtype=float)
        sizes = np.maximum(moved.sum(axis=1, keepdims=True), 1)
        np.fill_diagonal(moved, 0)
        record_years = history.start_year - history.years[0]
        interval_years = record_years / len(history.intervals)
        net = (moved - moved.T).clip(0)
        trend = (net + _SHARE_OF_GROSS_RATE * moved) / sizes / interval_years + _UNSEEN_RATE
        return cls(trend, (moved - net) / sizes, interval_years, record_years)

    def swapped(self, years: int) -> np.ndarray:
        """The shares swapped `years` after the start. They level off where the record ends."""
        return self.swaps * (min(years, self.record_years) / self.interval_years) ** _SWAP_GROWTH

    def flows(self, sizes: np.ndarray, from_years: int, to_years: int) -> np.ndarray:
        """The from-to areas between two times, given in years after the start, for classes of these `sizes`."""
        shares = self.trend * (to_years - from_years) + self.swapped(to_years) - self.swapped(from_years)
        np.fill_diagonal(shares, 0)
        return shares * sizes[:, None]
