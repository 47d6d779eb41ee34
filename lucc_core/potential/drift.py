"""How drivers that change with time move the scores. It is worked out on a lattice, since such change is broad."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from ..kernels.parallel import in_threads
from ..study.drivers import Blend
from ..study.layers import Layer
from ..study.legend import OUTSIDE
from .inputs import read_cells
from .scores import Scorer
from .surface import Drift

_MOST_EVALUATIONS = 150_000


class Lattice:
    """One valid cell in each block of the start map, which stands for the block. On small maps a block is a cell.

    Parameters
    ----------
    part
        If `scorer` is for some rows only: those rows, the study's height, and the `block_shift` of the whole.
    """

    def __init__(self, scorer: Scorer, driver_names: Sequence[str], part: tuple[slice, int, int] | None = None) -> None:
        self._scorer, self._names, self._classes = scorer, list(driver_names), len(scorer.weights.table)
        (height, width), valid = scorer.start.shape, scorer.first_of_row[-1]
        rows, height, self._shift = part or (slice(0, height), height, block_shift(valid, self._classes))
        side = 1 << self._shift
        down, across = (np.minimum(np.arange(0, size, side) + side // 2, size - 1) for size in (height, width))
        down = down[(down >= rows.start) & (down < rows.stop)] - scorer.top
        self._present = scorer.start[np.ix_(down, across)] != OUTSIDE
        self._cells = (down[:, None] * width + across)[self._present]
        self._ranks = scorer.ranks(self._cells)
        self._values: dict[str, np.ndarray] = {}
        self._at_start = self._points(scorer.drivers[:, self._ranks])

    def drift(self, changed: Mapping[str, Layer]) -> Drift:
        """The change in the scores when the named drivers take these layers."""
        return spread([self.witness(changed)], self._shift)

    def witness(self, changed: Mapping[str, Layer]) -> tuple[np.ndarray, np.ndarray]:
        """Which blocks have a cell, and how those cells' points change."""
        drivers = self._scorer.drivers[:, self._ranks]
        for name, layer in changed.items():
            row = self._names.index(name)
            drivers[row] = self._scorer.weights.encodings[row].encode(self._read(layer))
        return self._present, self._points(drivers) - self._at_start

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
            self._values[layer.digest] = read_cells(layer, self._cells + self._scorer.top * layer.grid.width)
        return self._values[layer.digest]


def block_shift(valid_cells: int, classes: int) -> int:
    return max(0, int(np.ceil(np.log2(valid_cells * classes / _MOST_EVALUATIONS) / 2)))


def spread(witnessed: Sequence[tuple[np.ndarray, np.ndarray]], shift: int) -> Drift:
    """The drift of the whole map, from what its parts witnessed, top to bottom."""
    present, classes = np.concatenate([present for present, _ in witnessed]), len(witnessed[0][1])
    change = np.zeros((classes, *present.shape, classes), np.float32)
    change[:, present] = np.concatenate([points for _, points in witnessed], axis=1)
    if shift:
        # One cell is a noisy witness for its block, and a block on the coast may have none.
        weight = gaussian_filter(present.astype(np.float32), 1, radius=1)
        change = gaussian_filter(change, 1, radius=1, axes=(1, 2)) / np.maximum(weight, 1e-6)[..., None]
    return Drift(np.rint(change).clip(-127, 127).astype(np.int8), shift)
