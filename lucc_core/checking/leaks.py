"""Layers that were drawn from a later map, and so flatter every hindcast."""

from typing import NamedTuple

import numpy as np

from ..study.legend import OUTSIDE
from ..study.study import Study
from .survey import Survey

LEAK_OVERLAP = 0.6
"""Honest drivers in the real studies reach 0.3 at most."""
_BINS = 64
_FEWEST_GAINS = 30


class Leak(NamedTuple):
    overlap: float
    class_name: str
    year: int


def strongest_leak(study: Study, survey: Survey, values: np.ndarray) -> Leak:
    """How well one layer alone tells where a class gains: the best overlap, hits / (hits + misses + false alarms).

    The values that mark gains are chosen on half of the sample, and the overlap is measured on the other half.
    """
    bins, classes = _binned(values.ravel()), len(study.legend)
    half = np.random.default_rng(0).integers(0, 2, bins.size)
    best = Leak(0.0, "", 0)
    for earlier, later in study.history.intervals:
        before, after = survey.covers[earlier].ravel(), survey.covers[later].ravel()
        valid = (before != OUTSIDE) & (after != OUTSIDE)
        slot, shape = (half * (_BINS + 2) + bins) * classes, (2, _BINS + 2, classes)
        had, gains = (
            np.bincount(slot[cells] + cover[cells], minlength=np.prod(shape)).reshape(shape)
            for cells, cover in ((valid, before), (valid & (before != after), after))
        )
        candidates = had.sum(axis=2, keepdims=True) - had
        for index in np.flatnonzero(gains.sum(axis=1).min(axis=0) >= _FEWEST_GAINS).tolist():
            gained, could = gains[..., index], candidates[..., index]
            if gained.sum() > 0.4 * could.sum():  # so common that marking every cell would score well
                continue
            order = np.argsort(-gained[0] / np.maximum(could[0], 1), kind="stable")
            hits, marked = gained[:, order].cumsum(axis=1), could[:, order].cumsum(axis=1)
            overlaps = hits / (marked + hits[:, -1:] - hits)
            best = max(best, Leak(float(overlaps[1, overlaps[0].argmax()]), study.legend[index].name, later))
    return best


def _binned(values: np.ndarray) -> np.ndarray:
    """Bins of about equal size. Holes and the lowest value get their own: a distance of 0 is the usual leak."""
    known = values[~np.isnan(values)]
    if not known.size:
        return np.zeros(values.size, np.int64)
    edges = np.unique(known)
    if edges.size > _BINS:
        edges = np.unique(np.quantile(known, np.linspace(0, 1, _BINS), method="inverted_cdf"))
    return np.where(np.isnan(values), _BINS + 1, np.searchsorted(edges, values))
