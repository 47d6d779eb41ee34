"""Scores for a whole map, in the form that allocation sweeps: one byte for each valid cell and class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..parallel import in_threads, kernel, strips
from ..study.legend import OUTSIDE

POINTS_PER_LOGIT = 10
WORST_SCORE = -128
_SAMPLE_CELLS = 32_000
_LEAST_SAMPLE_SHARE = 1 / 1000


@dataclass(frozen=True)
class Strip:
    """The scores of a band of rows. Only valid cells are stored, and a cell's place among them is its *rank*.

    Attributes
    ----------
    static
        (rank, class) points by which turning into the class beats staying. Runs share it.
    overlay_ranks, overlay
        The cells that one run has scored again, in order, and their present scores.
    sample_cells, sample_ranks
        A fixed sample, on which prices are estimated.
    """

    rows: slice
    static: np.ndarray
    overlay_ranks: np.ndarray
    overlay: np.ndarray
    sample_cells: np.ndarray
    sample_ranks: np.ndarray

    def overlaid(self, ranks: np.ndarray, scores: np.ndarray) -> "Strip":
        """The strip with new `scores` at the sorted `ranks`."""
        ranks, scores = _merge(self.overlay_ranks, self.overlay, ranks, scores)
        return replace(self, overlay_ranks=ranks, overlay=scores)

    def sample_scores(self) -> np.ndarray:
        scores = self.static[self.sample_ranks]
        if self.overlay_ranks.size:
            place = np.searchsorted(self.overlay_ranks[:-1], self.sample_ranks)
            overlaid = self.overlay_ranks[place] == self.sample_ranks
            scores[overlaid] = self.overlay[place[overlaid]]
        return scores


@dataclass(frozen=True)
class Surface:
    """
    Attributes
    ----------
    table
        Log odds by (class, target class, neighbours of the target class), added to the strips' scores.
    temperature
        The strength of the noise. At 1 it is the classic roulette wheel, and at 0 pure ranking.
    """

    strips: Sequence[Strip]
    table: np.ndarray
    temperature: float


def lay_strips(cover: np.ndarray, score: Callable[[slice], np.ndarray], *, task: str = "") -> list[Strip]:
    """Strips of the int8 scores that `score(rows)` gives for the valid cells of those rows."""
    width, bands = cover.shape[1], strips(*cover.shape)
    valid = sum(in_threads(lambda rows: np.count_nonzero(cover[rows] != OUTSIDE), bands))
    sample_share = min(max(_SAMPLE_CELLS / max(valid, 1), _LEAST_SAMPLE_SHARE), 1)

    def lay(rows: slice) -> Strip:
        static, cells = score(rows), np.flatnonzero(cover[rows] != OUTSIDE)
        rng = np.random.default_rng(rows.start)
        sample = np.sort(rng.choice(cells.size, round(cells.size * sample_share), replace=False)).astype(np.int32)
        return Strip(rows, static, sample[:0], static[:0], cells[sample] + rows.start * width, sample)

    return in_threads(lay, bands, task=task)


@kernel
def to_points(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From (class, cell) log odds to the (cell, class) points by which each class beats the cell's own."""
    scores = np.empty((classes.size, logits.shape[0]), np.int8)
    for cell in range(classes.size):
        staying = logits[classes[cell], cell]
        for target in range(logits.shape[0]):
            points = np.rint((logits[target, cell] - staying) * np.float32(POINTS_PER_LOGIT))
            scores[cell, target] = min(max(points, np.float32(-127)), np.float32(127))
    return scores


@kernel
def _merge(
    old_ranks: np.ndarray, old: np.ndarray, new_ranks: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of both in order of rank. Where both have a rank, the new row stands."""
    ranks = np.empty(old_ranks.size + new_ranks.size, np.int32)
    rows = np.empty((ranks.size, new.shape[1]), np.int8)
    from_old = from_new = size = 0
    while from_old < old_ranks.size or from_new < new_ranks.size:
        if from_new == new_ranks.size or (from_old < old_ranks.size and old_ranks[from_old] < new_ranks[from_new]):
            ranks[size] = old_ranks[from_old]
            for column in range(new.shape[1]):
                rows[size, column] = old[from_old, column]
            from_old += 1
        else:
            ranks[size] = new_ranks[from_new]
            for column in range(new.shape[1]):
                rows[size, column] = new[from_new, column]
            from_old += from_old < old_ranks.size and old_ranks[from_old] == new_ranks[from_new]
            from_new += 1
        size += 1
    return ranks[:size], rows[:size]
