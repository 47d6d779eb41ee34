"""What the last interval says of the next: change clusters where it just happened, and flicker tends to undo itself.

Two maps cannot teach these effects, and what a third teaches is mostly that one map's quirks. So their weights, in
log odds, are fixed and the same for every study.
"""

from dataclasses import dataclass

import numpy as np

from ..kernels.parallel import clipped, in_threads, kernel, shifted
from ..study.legend import OUTSIDE
from ..study.study import Study
from .surroundings import WINDOWS, block_bands, count_blocks, interpolate, root_shares

# For each of the surroundings' windows: on the root of the share that changed at all, and that turned into the target.
ACTIVITY_WEIGHTS = (1.0, 2.0, 0.0)
GAIN_WEIGHTS = (0.0, 2.0, 2.0)
RETURN_WEIGHT = 1.2
MOST_NEARBY = sum(ACTIVITY_WEIGHTS) + sum(GAIN_WEIGHTS)


@dataclass(frozen=True)
class Momentum:
    """
    Attributes
    ----------
    nearby
        (block row, block column, target class) bytes for the change nearby.
    former
        For each valid cell, its class in the map before if no earlier map confirms its last, or else `OUTSIDE`.
    returns
        Log odds by (former class, class) of going back: high where as much land went the other way.
    """

    nearby: np.ndarray
    former: np.ndarray
    returns: np.ndarray

    @classmethod
    def read(cls, study: Study, start: np.ndarray, top: int) -> "Momentum":
        """For the rows of the start map from `top` on, which `start` holds."""
        classes, gained = len(study.legend), np.empty_like(start)

        def compare(rows: slice) -> np.ndarray:
            here = shifted(rows, -top)
            now, former = start[here], study.cover(study.years[-2], rows)
            gained[here] = np.where((former != now) & (former != OUTSIDE), now, OUTSIDE)
            confirmed = former == now
            for year in study.years[-4:-2]:
                confirmed |= study.cover(year, rows) == now
            return np.where(confirmed, OUTSIDE, former)[now != OUTSIDE]

        bands = clipped(study.grid.strips, slice(top, top + len(start)))
        former = np.concatenate(in_threads(compare, bands, task="Reading recent change"))
        gains, valid = count_blocks(gained, classes), count_blocks(start, classes).sum(axis=0, dtype=np.uint8)
        changed, nearby = gains.sum(axis=0, dtype=np.uint8)[None], np.empty((*valid.shape, classes), np.uint8)

        def fill(rows: slice) -> None:
            logits = sum(
                weight * root_shares(counts, valid, window, rows)
                for counts, weights in ((changed, ACTIVITY_WEIGHTS), (gains, GAIN_WEIGHTS))
                for window, weight in zip(WINDOWS, weights, strict=True)
                if weight
            )
            nearby[rows] = np.moveaxis(np.asarray(logits * (255 / MOST_NEARBY) + 0.5, np.uint8), 0, 2)

        in_threads(fill, block_bands(valid))
        moved = study.history.changes[study.history.intervals[-1]].cells + 0.5
        return cls(nearby, former, (RETURN_WEIGHT * np.minimum(moved, moved.T) / moved).astype(np.float32))

    def logits(self, cells: np.ndarray, width: int, ranks: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """(target, cell) log odds for `cells`, which stand at `ranks` among the valid ones and have `classes`."""
        logits = np.empty((len(self.returns), cells.size), np.float32)
        interpolate(self.nearby, cells, width, logits)
        logits *= np.float32(MOST_NEARBY / 2)
        _add_returns(self.former[ranks], classes, self.returns, logits)
        return logits


@kernel
def _add_returns(former: np.ndarray, classes: np.ndarray, returns: np.ndarray, logits: np.ndarray) -> None:
    for cell in range(classes.size):
        if former[cell] != OUTSIDE:
            logits[former[cell], cell] += returns[former[cell], classes[cell]]
        logits[classes[cell], cell] = 0
