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


@dataclass(frozen=True)
class Habits:
    """
    Attributes
    ----------
    trend
        The share of the row's class that goes to the column's class in a year.
    swap_base, swap_growth
        The area that goes each way between two classes in maps L years apart is about base + growth × L.
    shortest_years, longest_years
        The range of L in the record.
    """

    trend: np.ndarray
    swap_base: np.ndarray
    swap_growth: np.ndarray
    shortest_years: int
    longest_years: int

    @classmethod
    def learn(cls, history: History) -> "Habits":
        lags = np.array([later - earlier for earlier, later in history.changes])
        moved = np.array([table.units for table in history.changes.values()], float)
        sizes = np.maximum(moved.sum(axis=2, keepdims=True), 1)
        moved *= 1 - np.eye(len(history.legend))
        swaps = np.minimum(moved, moved.transpose(0, 2, 1))

        def yearly(flows: np.ndarray) -> np.ndarray:
            return flows.sum(axis=0) / (sizes * lags[:, None, None]).sum(axis=0)

        net = (moved - moved.transpose(0, 2, 1)).sum(axis=0, keepdims=True).clip(0)
        trend = yearly(net) + _SHARE_OF_GROSS_RATE * yearly(moved) + _UNSEEN_RATE
        spread = lags - lags.mean()
        growth = np.tensordot(spread, swaps, 1) / (spread @ spread or 1)
        growth = growth.clip(0, swaps.mean(axis=0) / lags.mean())
        return cls(trend, swaps.mean(axis=0) - growth * lags.mean(), growth, int(lags.min()), int(lags.max()))

    def swapped(self, years: int) -> np.ndarray:
        """The area swapped `years` after the start. It levels off where the record ends."""
        lag = np.clip(years, self.shortest_years, self.longest_years)
        return (self.swap_base + self.swap_growth * lag) * min(years / self.shortest_years, 1)

    def flows(self, sizes: np.ndarray, from_years: int, to_years: int) -> np.ndarray:
        """The from-to areas between two times, given in years after the start, for classes of these `sizes`."""
        flows = (
            self.trend * sizes[:, None] * (to_years - from_years) + self.swapped(to_years) - self.swapped(from_years)
        )
        np.fill_diagonal(flows, 0)
        return flows
