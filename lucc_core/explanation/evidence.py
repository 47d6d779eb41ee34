"""A sample of what happened between the observed maps, on which a fitted model is questioned."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..methods.samples import draw_cells, sample_drivers
from ..potential.surroundings import describe_surroundings
from ..study.legend import OUTSIDE
from .adapter import Features

CELLS_PER_OUTCOME = 3000
FEWEST_UNSEEN = 100


@dataclass(frozen=True)
class Evidence:
    """A column for each sampled cell, as it was at the start of its interval.

    Attributes
    ----------
    values
        A row for each of the study's drivers, in its own units.
    unseen
        By (class before, class after): whether its cells were all kept from training.
    """

    features: np.ndarray
    values: np.ndarray
    before: np.ndarray
    after: np.ndarray
    unseen: np.ndarray

    @classmethod
    def draw(cls, layout: Features, trained_cells: np.ndarray) -> "Evidence":
        study, classes = layout.study, len(layout.study.legend)
        intervals = study.history.intervals
        counts = np.sum([study.history.changes[years].cells for years in intervals], axis=0)
        # A long series of large maps would not fit in memory.
        cover = lru_cache(maxsize=2)(study.cover)
        seen = {year: cover(year).ravel()[trained_cells] for year in reversed(study.years)}
        trained = np.zeros((OUTSIDE + 1, OUTSIDE + 1), int)
        for start, end in intervals:
            np.add.at(trained, (seen[start], seen[end]), 1)
        untrained = counts - trained[:classes, :classes]
        unseen = untrained >= FEWEST_UNSEEN
        rates = CELLS_PER_OUTCOME / np.maximum(np.where(unseen, untrained, counts), 1)

        def sample(start: int, end: int) -> tuple[np.ndarray, ...]:
            first, second = cover(start), cover(end)
            cells = draw_cells(study, first, second, rates, seed=start)
            cells = cells[~(unseen[first.ravel()[cells], second.ravel()[cells]] & np.isin(cells, trained_cells))]
            before, values = first.ravel()[cells], sample_drivers(study, start, cells)
            codes = np.empty(values.shape, np.uint8)
            for row, encoding in enumerate(layout.encodings.values()):
                codes[row] = encoding.encode(values[row])
            features = layout.assemble(describe_surroundings(first, classes), first, cells, before, codes)
            return features, values, before, second.ravel()[cells]

        parts = zip(*(sample(*years) for years in intervals), strict=True)
        features, values, before, after = (np.concatenate(part, axis=-1) for part in parts)
        return cls(features, values, before, after, unseen)

    def of(self, source: int, *outcomes: int) -> np.ndarray:
        """The columns of the cells that began as `source` and ended as one of `outcomes`."""
        return np.flatnonzero((self.before == source) & np.isin(self.after, outcomes))
