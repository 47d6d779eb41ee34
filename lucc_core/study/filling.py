"""Holes in a driver inside the study area."""

from functools import cached_property

import numpy as np

from ..cache import digest
from .alignment import read_padded
from .layers import Layer

REACH_CELLS = 2
_OFFSETS = [
    (down, across)
    for down in range(-REACH_CELLS, REACH_CELLS + 1)
    for across in range(-REACH_CELLS, REACH_CELLS + 1)
    if down or across
]


class Footprint:
    """The cells that have land cover, read once for all drivers and kept as a bit each."""

    def __init__(self, landcover: Layer) -> None:
        self.landcover = landcover
        self._bits: dict[int, np.ndarray] = {}

    def __reduce__(self) -> tuple[type, tuple[Layer]]:
        return Footprint, (self.landcover,)

    def covers(self, rows: slice) -> np.ndarray:
        wanted = range(rows.start, rows.stop)
        if not all(row in self._bits for row in wanted):
            self._bits.update(zip(wanted, np.packbits(~np.isnan(self.landcover.read(rows)), axis=1), strict=True))
        bits = np.array([self._bits[row] for row in wanted])
        return np.unpackbits(bits, axis=1, count=self.landcover.grid.width).view(bool)


class Filled(Layer):
    """`layer` with its holes set to `value`, or else to the mean of the cells within reach, weighted by 1 / d².

    The middle of a wider hole stays NaN: nothing nearby tells its value, and the network learns it as missing.
    """

    def __init__(self, layer: Layer, footprint: Footprint, value: float | None = None) -> None:
        self.unfilled, self._footprint, self.value = layer, footprint, value
        self.grid, self.source = layer.grid, layer.source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        rows, _ = self.grid.window(rows, columns)
        values = self.unfilled.read(rows)
        if (holes := np.isnan(values)).any() and (holes := holes & self._footprint.covers(rows)).any():
            values[holes] = self.fillings(values, holes, rows)
        return values[:, columns]

    def fillings(self, values: np.ndarray, holes: np.ndarray, rows: slice) -> np.ndarray:
        """What goes into each of the `holes` in the unfilled `values` of these rows."""
        if self.value is not None:
            return np.full(np.count_nonzero(holes), self.value)
        around = np.pad(values, REACH_CELLS, constant_values=np.nan)
        # Rows beyond the strip cost a whole tile each to decode, so they are read only for a hole beside them.
        for edge, top in ((np.s_[:REACH_CELLS], rows.start - REACH_CELLS), (np.s_[-REACH_CELLS:], rows.stop)):
            if holes[edge].any():
                columns = slice(-REACH_CELLS, self.grid.width + REACH_CELLS)
                around[edge] = read_padded(self.unfilled, slice(top, top + REACH_CELLS), columns)
        row, column = np.divmod(np.flatnonzero(holes), self.grid.width)
        cells = (row + REACH_CELLS) * around.shape[1] + column + REACH_CELLS
        total, weights = np.zeros((2, cells.size))
        for down, across in _OFFSETS:
            neighbour = around.take(cells + (down * around.shape[1] + across))
            known, weight = ~np.isnan(neighbour), 1 / (down**2 + across**2)
            total[known] += weight * neighbour[known].astype(np.float64)
            weights[known] += weight
        return total / np.where(weights > 0, weights, np.nan)

    @cached_property
    def digest(self) -> str:
        return digest(self.unfilled.digest, self._footprint.landcover.digest, self.value, REACH_CELLS)
