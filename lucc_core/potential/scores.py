"""The network's scores for a whole map: computed once, shared by all runs, and overlaid where a run changed cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..kernels.parallel import clipped, in_threads, kernel, shifted
from ..study.legend import OUTSIDE
from ..study.study import Study
from .inference import static_logits
from .inputs import assemble_inputs
from .momentum import Momentum
from .surface import POINTS_PER_LOGIT, Strip, lay_strips, to_points
from .surroundings import BLOCK, describe_surroundings, with_halo
from .weights import Weights

_BATCH = 2000
SETTLED_POINTS = 3 * POINTS_PER_LOGIT


@dataclass(frozen=True)
class Scorer:
    """The network's inputs on the start map.

    Attributes
    ----------
    drivers
        Encoded bytes, with a row for each driver and a column for each valid cell.
    first_of_row
        The column in `drivers` at which each row of the map begins.
    top
        The row of the study at which `start` begins. Cells and rows count from there.
    """

    weights: Weights
    start: np.ndarray
    surroundings: np.ndarray
    momentum: Momentum
    drivers: np.ndarray
    first_of_row: np.ndarray
    top: int = 0

    @classmethod
    def read(cls, study: Study, weights: Weights, rows: slice | None = None) -> "Scorer":
        """The scorer of the whole study, or of some `rows`. It then also holds a halo, which it cannot score."""
        seen = with_halo(rows or slice(0, study.grid.height), study.grid.height)
        start, top = study.cover(study.start_year, seen) if rows else study.start_cover, seen.start
        first_of_row = np.cumsum([0, *(np.count_nonzero(line != OUTSIDE) for line in start)])
        drivers = np.zeros((len(study.drivers), first_of_row[-1]), np.uint8)

        def encode(band: slice) -> None:
            here = shifted(band, -top)
            valid, part = start[here] != OUTSIDE, drivers[:, first_of_row[here.start] : first_of_row[here.stop]]
            for codes, driver, encoding in zip(part, study.drivers.values(), weights.encodings, strict=True):
                codes[:] = encoding.encode(driver.layer.read(band)[valid])

        in_threads(encode, clipped(study.grid.strips, rows or seen), task="Preparing the drivers")
        momentum, surroundings = Momentum.read(study, start, top), describe_surroundings(start, len(study.legend))
        return cls(weights, start, surroundings, momentum, drivers, first_of_row, top)

    def window(self, rows: slice, columns: slice) -> "Scorer":
        """The scorer of a part of the map that begins on a block's corner."""
        start = np.ascontiguousarray(self.start[rows, columns])
        y, x = np.nonzero(start != OUTSIDE)
        ranks = self.ranks((y + rows.start) * self.start.shape[1] + x + columns.start)
        blocks = tuple(slice(part.start // BLOCK, -(-part.stop // BLOCK)) for part in (rows, columns))
        surroundings, nearby = self.surroundings[blocks].copy(), self.momentum.nearby[blocks].copy()
        momentum = replace(self.momentum, nearby=nearby, former=self.momentum.former[ranks])
        first_of_row = np.searchsorted(y, np.arange(len(start) + 1))
        return Scorer(self.weights, start, surroundings, momentum, self.drivers.take(ranks, axis=1), first_of_row)

    def score_strips(self, part: slice | None = None) -> list[Strip]:
        def score(rows: slice) -> np.ndarray:
            cells = np.flatnonzero(self.start[rows] != OUTSIDE) + rows.start * self.start.shape[1]
            ranks = np.arange(self.first_of_row[rows.start], self.first_of_row[rows.stop])
            return self.score(cells, ranks, self.start.ravel()[cells])

        return lay_strips(self.start.shape, score, part=part, task="Scoring the map")

    def after_change(self, strips: Sequence[Strip], cells: np.ndarray, cover: np.ndarray) -> list[Strip]:
        """`strips` with the sorted `cells` scored again for their class in `cover`."""

        def rescore(strip: Strip) -> Strip:
            first, last = np.searchsorted(cells, np.array([strip.rows.start, strip.rows.stop]) * cover.shape[1])
            if first == last:
                return strip
            return strip.overlaid(cells[first:last], self.score_changed(cells[first:last], cover))

        return in_threads(rescore, strips)

    def score_changed(self, cells: np.ndarray, cover: np.ndarray) -> np.ndarray:
        """The points of the sorted `cells` once a run has given them their class in `cover`."""
        scores = self.score(cells, self.ranks(cells), cover.ravel()[cells])
        # New land looks like classification flicker to the network, which would turn it straight back.
        back = self.start.ravel()[cells], np.arange(cells.size)
        scores[back] = np.maximum(scores[back], SETTLED_POINTS - 127) - SETTLED_POINTS
        return scores

    def ranks(self, cells: np.ndarray) -> np.ndarray:
        """The places of the sorted, valid `cells` among all valid cells."""
        return _ranks(self.start, self.first_of_row, cells)

    def score(
        self, cells: np.ndarray, ranks: np.ndarray, classes: np.ndarray, drivers: np.ndarray | None = None
    ) -> np.ndarray:
        """The (target, cell) points of cells if they had `classes`, and other encoded `drivers` if given."""
        drivers = self.drivers.take(ranks, axis=1) if drivers is None else drivers
        scores = np.empty((len(self.weights.table), cells.size), np.int8)
        width, encodings = self.start.shape[1], self.weights.encodings
        for first in range(0, cells.size, _BATCH):
            part = slice(first, first + _BATCH)
            inputs = assemble_inputs(self.surroundings, cells[part], width, classes[part], drivers[:, part], encodings)
            logits = static_logits(self.weights, inputs)
            logits += self.momentum.logits(cells[part], width, ranks[part], classes[part])
            scores[:, part] = to_points(logits, classes[part])
        return scores


@kernel
def _ranks(cover: np.ndarray, first_of_row: np.ndarray, cells: np.ndarray) -> np.ndarray:
    width, flat = cover.shape[1], cover.reshape(-1)
    ranks, rank, counted, row_end = np.empty(cells.size, np.int64), 0, 0, 0
    for position in range(cells.size):
        if cells[position] >= row_end:
            row = cells[position] // width
            rank, counted, row_end = first_of_row[row], row * width, (row + 1) * width
        passed = np.uint32(0)
        for cell in range(np.uint64(counted), np.uint64(cells[position])):
            passed = np.uint32(passed + (flat[cell] != np.uint8(OUTSIDE)))
        rank += int(passed)
        ranks[position], counted = rank, cells[position]
    return ranks
