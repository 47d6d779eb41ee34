"""The one counting kernel. Every table and chart is derived from its cross-tabulations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..study.areas import CellAreas
from .parallel import in_threads, kernel, strips, thread_count

_CACHE_SIZED_CELLS = 1 << 18
_LANES = 8
_SMALL_TABLE = 1 << 13


@dataclass(frozen=True)
class Crosstab:
    """How much land has each combination of classes, with one axis for each map.

    `units` is the area as a whole number of `unit_km2`, so that sums are exact. Where all cells are of one size,
    the unit is a cell.
    """

    cells: np.ndarray
    units: np.ndarray
    unit_km2: float

    @property
    def km2(self) -> np.ndarray:
        return self.units * self.unit_km2

    def sum(self, axis: int | tuple[int, ...]) -> "Crosstab":
        """The table without the maps at `axis`."""
        return Crosstab(self.cells.sum(axis), self.units.sum(axis), self.unit_km2)

    def on_diagonal(self) -> "Crosstab":
        """Class totals as the from-to table of no change."""
        return Crosstab(np.diag(self.cells), np.diag(self.units), self.unit_km2)

    def __add__(self, other: "Crosstab") -> "Crosstab":
        return Crosstab(self.cells + other.cells, self.units + other.units, self.unit_km2)

    def __sub__(self, other: "Crosstab") -> "Crosstab":
        return Crosstab(self.cells - other.cells, self.units - other.units, self.unit_km2)


def cross_tabulate(maps: Sequence[np.ndarray], sizes: Sequence[int], areas: CellAreas | None = None) -> Crosstab:
    """Count the cells with each combination of values, in one threaded pass.

    Parameters
    ----------
    maps
        Unsigned indices, all of one (rows, columns) shape.
    sizes
        The number of indices in each map. A cell with a larger value in any map, such as `OUTSIDE`, is left out.
    areas
        The cells' areas; 1 km² each if not given.

    Examples
    --------
    >>> before, after = np.uint8([[0, 0, 1, 255]]), np.uint8([[0, 1, 1, 1]])
    >>> cross_tabulate([before, after], [2, 2]).cells.tolist()
    [[1, 1], [0, 1]]
    """
    height, width = maps[0].shape
    areas = areas or CellAreas.equal(height, 1.0)
    shape = [size + 1 for size in sizes]
    entries = math.prod(shape)
    copies = _LANES if entries <= _SMALL_TABLE else 1

    def count(bands: list[slice]) -> np.ndarray:
        cells, units = np.zeros((copies, entries), np.int64), np.zeros(entries, np.int64)
        for rows in bands:
            codes = np.zeros((rows.stop - rows.start, width), np.uint16 if entries <= 1 << 16 else np.uint32)
            for layer, size in zip(maps, sizes, strict=True):
                _append_digit(codes.ravel(), layer[rows].ravel(), size)
            _count(codes.ravel(), cells.ravel(), entries if copies > 1 else 0)
            if not areas.uniform:
                _weigh(codes, areas.units[rows], areas.column_shift, units)
        return np.stack([cells.sum(0), units])

    bands = strips(height, width, cells=_CACHE_SIZED_CELLS)
    threads = max(1, min(thread_count(), len(bands)))
    totals = np.sum(in_threads(count, [bands[first::threads] for first in range(threads)]), axis=0)
    cells, units = (total.reshape(shape)[tuple(map(slice, sizes))] for total in totals)
    return Crosstab(cells, cells if areas.uniform else units, areas.unit_km2)


@kernel
def _append_digit(codes: np.ndarray, values: np.ndarray, size: int) -> None:
    outside, base = np.uint32(size), np.uint32(size + 1)
    for cell in range(codes.size):
        codes[cell] = codes[cell] * base + min(np.uint32(values[cell]), outside)


@kernel
def _count(codes: np.ndarray, totals: np.ndarray, stride: int) -> None:
    # Neighbours mostly share a code, and adding to one total over and over stalls, so they use copies of the table.
    for group in range(codes.size // _LANES):
        for lane in range(_LANES):
            totals[np.uint64(lane * stride) + codes[np.uint64(group * _LANES + lane)]] += 1
    for code in codes[codes.size // _LANES * _LANES :]:
        totals[code] += 1


@kernel
def _weigh(codes: np.ndarray, units: np.ndarray, column_shift: int, totals: np.ndarray) -> None:
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            totals[codes[row, column]] += units[row, column >> column_shift]
