"""The network's scores for a whole map: computed once, shared by all runs, and overlaid where a run changed cells."""

from dataclasses import dataclass, replace

import numpy as np

from ..parallel import in_threads, kernel
from ..study.legend import OUTSIDE
from ..study.study import Study
from .inference import static_logits
from .inputs import assemble_inputs
from .surface import WORST_SCORE, Strip, Surface, lay_strips, to_points
from .surroundings import describe_surroundings
from .weights import Weights

_BATCH = 2000
TEMPERATURE = 0.2


@dataclass(frozen=True)
class Scorer:
    """The network's inputs on the start map.

    Attributes
    ----------
    drivers
        Encoded bytes, with a row for each driver and a column for each valid cell.
    first_of_row
        The column in `drivers` at which each row of the map begins.
    """

    weights: Weights
    start: np.ndarray
    surroundings: np.ndarray
    drivers: np.ndarray
    first_of_row: np.ndarray

    @classmethod
    def read(cls, study: Study, weights: Weights) -> "Scorer":
        start = study.start_cover
        valid_in_row = in_threads(lambda rows: np.count_nonzero(start[rows] != OUTSIDE, axis=1), study.grid.strips)
        first_of_row = np.concatenate([[0], *valid_in_row]).cumsum()
        drivers = np.empty((len(study.drivers), first_of_row[-1]), np.uint8)

        def encode(rows: slice) -> None:
            valid, part = start[rows] != OUTSIDE, drivers[:, first_of_row[rows.start] : first_of_row[rows.stop]]
            for codes, driver, encoding in zip(part, study.drivers.values(), weights.encodings, strict=True):
                codes[:] = encoding.encode(driver.layer.read(rows)[valid])

        in_threads(encode, study.grid.strips, task="Preparing the drivers")
        return cls(weights, start, describe_surroundings(start, len(study.legend)), drivers, first_of_row)

    def start_surface(self) -> Surface:
        def score(rows: slice) -> np.ndarray:
            cells = np.flatnonzero(self.start[rows] != OUTSIDE) + rows.start * self.start.shape[1]
            drivers = self.drivers[:, self.first_of_row[rows.start] : self.first_of_row[rows.stop]]
            return self._score(cells, self.start.ravel()[cells], drivers)

        return Surface(lay_strips(self.start, score, task="Scoring the map"), self.weights.table, TEMPERATURE)

    def after_change(self, surface: Surface, cells: np.ndarray, cover: np.ndarray) -> Surface:
        """`surface` with the sorted `cells` scored again for their class in `cover`."""
        width = cover.shape[1]

        def rescore(strip: Strip) -> Strip:
            first, last = np.searchsorted(cells, np.array([strip.rows.start, strip.rows.stop]) * width)
            if first == last:
                return strip
            changed = cells[first:last]
            ranks = _ranks(self.start[strip.rows].ravel(), changed - strip.rows.start * width)
            drivers = self.drivers[:, self.first_of_row[strip.rows.start] + ranks]
            scores = self._score(changed, cover.ravel()[changed], drivers)
            # New land looks like classification flicker to the network, which would turn it straight back.
            scores[np.arange(changed.size), self.start.ravel()[changed]] = WORST_SCORE
            return strip.overlaid(ranks, scores)

        return replace(surface, strips=in_threads(rescore, surface.strips))

    def _score(self, cells: np.ndarray, classes: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        scores = np.empty((cells.size, len(self.weights.table)), np.int8)
        width, encodings = self.start.shape[1], self.weights.encodings
        for first in range(0, cells.size, _BATCH):
            part = slice(first, first + _BATCH)
            inputs = assemble_inputs(self.surroundings, cells[part], width, classes[part], drivers[:, part], encodings)
            scores[part] = to_points(static_logits(self.weights, inputs), classes[part])
        return scores


@kernel
def _ranks(cover: np.ndarray, cells: np.ndarray) -> np.ndarray:
    ranks, rank, counted = np.empty(cells.size, np.int32), 0, 0
    for position in range(cells.size):
        for cell in range(counted, cells[position]):
            rank += cover[np.uint64(cell)] != OUTSIDE
        ranks[position], counted = rank, cells[position]
    return ranks
