"""The network's scores for a whole map: computed once, shared by all runs, and overlaid where a run changed cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..parallel import in_threads, kernel, strips
from ..study.legend import OUTSIDE
from ..study.study import Study
from .inference import WORST_SCORE, static_scores
from .inputs import assemble_inputs
from .surroundings import describe_surroundings
from .weights import Weights

_BATCH = 2000
_SAMPLE_CELLS = 32_000
_LEAST_SAMPLE_SHARE = 1 / 1000


@dataclass(frozen=True)
class Strip:
    """The scores of a band of rows. Only valid cells are stored, and a cell's place among them is its *rank*.

    Attributes
    ----------
    static
        (rank, class) scores on the start map.
    overlay_ranks, overlay
        The cells that this run has changed, in order, and their present scores.
    sample_cells, sample_ranks
        A fixed sample, on which prices are estimated.
    """

    rows: slice
    drivers: np.ndarray
    static: np.ndarray
    overlay_ranks: np.ndarray
    overlay: np.ndarray
    sample_cells: np.ndarray
    sample_ranks: np.ndarray

    def sample_scores(self) -> np.ndarray:
        scores = self.static[self.sample_ranks]
        if self.overlay_ranks.size:
            place = np.searchsorted(self.overlay_ranks[:-1], self.sample_ranks)
            overlaid = self.overlay_ranks[place] == self.sample_ranks
            scores[overlaid] = self.overlay[place[overlaid]]
        return scores


@dataclass(frozen=True)
class Scores:
    weights: Weights
    start: np.ndarray
    surroundings: np.ndarray
    strips: Sequence[Strip]

    def after_change(self, cells: np.ndarray, cover: np.ndarray) -> "Scores":
        """These scores with the sorted `cells` scored again for their class in `cover`."""
        width = cover.shape[1]

        def rescore(strip: Strip) -> Strip:
            first, last = np.searchsorted(cells, np.array([strip.rows.start, strip.rows.stop]) * width)
            if first == last:
                return strip
            changed = cells[first:last]
            ranks = _ranks(self.start[strip.rows].ravel(), changed - strip.rows.start * width)
            scores = self._score(changed, cover.ravel()[changed], strip.drivers[:, ranks])
            # New land looks like classification flicker to the network, which would turn it straight back.
            scores[np.arange(changed.size), self.start.ravel()[changed]] = WORST_SCORE
            ranks, scores = _merge(strip.overlay_ranks, strip.overlay, ranks, scores)
            return replace(strip, overlay_ranks=ranks, overlay=scores)

        return replace(self, strips=in_threads(rescore, self.strips))

    def _score(self, cells: np.ndarray, classes: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        scores = np.empty((cells.size, len(self.weights.table)), np.int8)
        width, encodings = self.start.shape[1], self.weights.encodings
        for first in range(0, cells.size, _BATCH):
            part = slice(first, first + _BATCH)
            inputs = assemble_inputs(self.surroundings, cells[part], width, classes[part], drivers[:, part], encodings)
            scores[part] = static_scores(self.weights, inputs, classes[part])
        return scores


def score_start_map(study: Study, weights: Weights) -> Scores:
    start, width = study.start_cover, study.grid.width
    blank = Scores(weights, start, describe_surroundings(start, len(study.legend)), [])
    sample_share = min(max(_SAMPLE_CELLS / study.history.start.cells.sum(), _LEAST_SAMPLE_SHARE), 1)

    def score_band(band: slice) -> list[Strip]:
        valid = start[band] != OUTSIDE
        cells = np.flatnonzero(valid) + band.start * width
        drivers = np.empty((len(study.drivers), cells.size), np.uint8)
        for codes, driver, encoding in zip(drivers, study.drivers.values(), weights.encodings, strict=True):
            codes[:] = encoding.encode(driver.layer.read(band)[valid])
        static = blank._score(cells, start[band][valid], drivers)
        parts = []
        for rows in strips(band.stop - band.start, width):
            rows = slice(rows.start + band.start, rows.stop + band.start)
            first, last = np.searchsorted(cells, [rows.start * width, rows.stop * width])
            size = int(last - first)
            sample = np.sort(np.random.default_rng(rows.start).choice(size, round(size * sample_share), replace=False))
            own = slice(first, last)
            parts.append(
                Strip(
                    rows,
                    drivers[:, own],
                    static[own],
                    cells[:0].astype(np.int32),
                    static[:0],
                    cells[own][sample],
                    sample,
                )
            )
        return parts

    bands = in_threads(score_band, study.grid.strips, task="Scoring the map")
    return replace(blank, strips=[strip for band in bands for strip in band])


@kernel
def _ranks(cover: np.ndarray, cells: np.ndarray) -> np.ndarray:
    ranks, rank, counted = np.empty(cells.size, np.int32), 0, 0
    for position in range(cells.size):
        for cell in range(counted, cells[position]):
            rank += cover[np.uint64(cell)] != OUTSIDE
        ranks[position], counted = rank, cells[position]
    return ranks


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
