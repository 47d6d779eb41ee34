"""How drivers that change with time move the scores. It is worked out on a lattice, since such change is broad."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from ..parallel import in_threads
from ..study.drivers import Blend
from ..study.layers import Layer
from ..study.legend import OUTSIDE
from .inputs import read_cells
from .scores import Scorer
from .surface import Drift

_MOST_EVALUATIONS = 150_000


class Lattice:
    """One valid cell in each block of the start map, which stands for the block. On small maps a block is a cell."""

    def __init__(self, scorer: Scorer, driver_names: Sequence[str]) -> None:
        self._scorer, self._names, self._classes = scorer, list(driver_names), len(scorer.weights.table)
        start = scorer.start
        self._shift = max(0, int(np.ceil(np.log2(scorer.first_of_row[-1] * self._classes / _MOST_EVALUATIONS) / 2)))
        side = 1 << self._shift
        middles = [np.minimum(np.arange(0, size, side) + side // 2, size - 1) for size in start.shape]
        self._present = start[np.ix_(*middles)] != OUTSIDE
        self._cells = (middles[0][:, None] * start.shape[1] + middles[1])[self._present]
        self._ranks = scorer.ranks(self._cells)
        self._values: dict[str, np.ndarray] = {}
        self._at_start = self._points(scorer.drivers[:, self._ranks])

    def drift(self, changed: Mapping[str, Layer]) -> Drift:
        """The change in the scores when the named drivers take these layers."""
        drivers = self._scorer.drivers[:, self._ranks]
        for name, layer in changed.items():
            row = self._names.index(name)
            drivers[row] = self._scorer.weights.encodings[row].encode(self._read(layer))
        change = np.zeros((self._classes, *self._present.shape, self._classes), np.float32)
        change[:, self._present] = self._points(drivers) - self._at_start
        if self._shift:
            # One cell is a noisy witness for its block, and a block on the coast may have none.
            weight = gaussian_filter(self._present.astype(np.float32), 1, radius=1)
            change = gaussian_filter(change, 1, radius=1, axes=(1, 2)) / np.maximum(weight, 1e-6)[..., None]
        return Drift(np.rint(change).clip(-127, 127).astype(np.int8), self._shift)

    def _points(self, drivers: np.ndarray) -> np.ndarray:
        """By (target, lattice cell, class that the cell might have)."""

        def as_class(land: int) -> np.ndarray:
            return self._scorer.score(self._cells, self._ranks, np.full(self._cells.size, land, np.uint8), drivers)

        return np.stack(in_threads(as_class, range(self._classes)), axis=2).astype(np.int16)

    def _read(self, layer: Layer) -> np.ndarray:
        """A layer's values on the lattice. Each file is read once, however many years and pathways blend it."""
        if isinstance(layer, Blend):
            return np.asarray(sum(self._read(part) * weight for part, weight in layer.parts) + layer.shift)
        if layer.digest not in self._values:
            self._values[layer.digest] = read_cells(layer, self._cells)
        return self._values[layer.digest]
