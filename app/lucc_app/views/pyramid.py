"""Shrink a window of a class map to the size of the screen, without ever blending classes."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import datashader
import numba
import numpy as np
import xarray as xr
from datashader.resampling import DOWNSAMPLING_METHODS, DS_FIRST

from lucc_core.kernels.parallel import in_threads, kernel, strips
from lucc_core.study.legend import OUTSIDE

# One thread for all sessions: two of datashader's parallel kernels at once abort the process.
# A picture takes a few milliseconds, which is less than waiting for a second core.
_DATASHADER = ThreadPoolExecutor(1, "lucc-datashader", initializer=lambda: numba.set_num_threads(1))
# Otherwise every process compiles it again before its first map.
DOWNSAMPLING_METHODS[DS_FIRST].enable_caching()


class Rows(Protocol):
    """An array, or a map that makes a band of its rows when it is asked for one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Window:
    """Rows `top` to `bottom` and columns `left` to `right` of a map, ends excluded."""

    top: int
    bottom: int
    left: int
    right: int

    def in_blocks(self, size: int) -> "Window":
        """The same cells, counted in blocks of `size`. Blocks are fixed to the map, so panning does not shimmer."""
        return Window(self.top // size, -(-self.bottom // size), self.left // size, -(-self.right // size))

    def in_cells(self, size: int) -> "Window":
        return Window(self.top * size, self.bottom * size, self.left * size, self.right * size)

    def sampled(self, cells_per_pixel: float) -> tuple[tuple[slice, slice], "Window"]:
        """The index of one cell in each pixel, and the window that those pixels cover."""
        size = math.ceil(cells_per_pixel)
        cells = self.in_blocks(size).in_cells(size)
        return np.s_[cells.top : cells.bottom : size, cells.left : cells.right : size], cells

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left


def majority(cover: Rows, blocks: Window, level: int) -> np.ndarray:
    """Part of one level of a pyramid in which each cell has the commonest class of the 2 × 2 below it.

    Examples
    --------
    >>> majority(np.uint8([[0, 4, 2, 2], [4, 4, 2, 0]]), Window(0, 1, 0, 2), level=1).tolist()
    [[4, 2]]
    """
    cells = blocks.in_cells(1 << level)

    def shrink(rows: slice) -> np.ndarray:
        band = cover[(blocks.top + rows.start) << level : (blocks.top + rows.stop) << level]
        if level == 0:
            return band[:, cells.left : cells.right].copy()
        band = _halve(band, cells.left, min(cells.right, cover.shape[1]))
        for _ in range(level - 1):
            band = _halve(band, 0, band.shape[1])
        return band

    return np.concatenate(in_threads(shrink, _bands(cover, blocks, 1 << level)))


def changed_blocks(before: np.ndarray, after: Rows, blocks: Window, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of each block of `size` × `size` cells that changed, and the class that gained most in it.

    A block without change has the class of its middle cell.
    """
    share, classes = np.empty(blocks.shape, np.float32), np.empty(blocks.shape, np.uint8)

    def count(rows: slice) -> None:
        cells = slice((blocks.top + rows.start) * size, (blocks.top + rows.stop) * size)
        _count_change(before[cells], after[cells], blocks.left, size, share[rows], classes[rows])

    in_threads(count, _bands(after, blocks, size))
    return share, classes


def to_screen(classes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Shrink a pyramid level to `shape`. With under two cells along a pixel, there is no majority left to take."""
    if min(shape) < 2 or shape == classes.shape:
        return classes
    source = xr.DataArray(classes, {"y": np.arange(classes.shape[0]) + 0.5, "x": np.arange(classes.shape[1]) + 0.5})
    canvas = datashader.Canvas(plot_height=shape[0], plot_width=shape[1])
    return _DATASHADER.submit(canvas.raster, source, agg="first", interpolate="nearest").result().to_numpy()


def _bands(cover: Rows, blocks: Window, size: int) -> list[slice]:
    return strips(blocks.shape[0], cover.shape[1] * size, cells=1 << 21)


@kernel
def _halve(cover: np.ndarray, left: int, right: int) -> np.ndarray:
    height, width = cover.shape[0], right - left
    halved = np.empty(((height + 1) // 2, (width + 1) // 2), np.uint8)
    for row in range(halved.shape[0]):
        upper, lower, out = cover[2 * row, left:right], cover[min(2 * row + 1, height - 1), left:right], halved[row]
        for column in range(width // 2):
            a, b, c, d = upper[2 * column], upper[2 * column + 1], lower[2 * column], lower[2 * column + 1]
            # A tie goes to a corner, not to a class, so that no class is favoured.
            rival = b if (b == c) | (b == d) else c if c == d else a
            out[column] = a if (a == b) | (a == c) | (a == d) else rival
        if width % 2:
            out[-1] = upper[-1]
    return halved


@kernel
def _count_change(
    before: np.ndarray, after: np.ndarray, first_block: int, size: int, share: np.ndarray, classes: np.ndarray
) -> None:
    height, width = after.shape
    gains = np.zeros(OUTSIDE + 1, np.int64)
    changes = np.zeros(min(share.shape[1] * size, width - first_block * size), np.uint32)
    start, stop = first_block * size, first_block * size + changes.size
    for row in range(share.shape[0]):
        top, bottom = row * size, min((row + 1) * size, height)
        # This pass vectorises, and spares the slow one below every column without change.
        changes[:] = 0
        for y in range(top, bottom):
            old, new = before[y, start:stop], after[y, start:stop]
            for x in range(changes.size):
                changes[x] += old[x] != new[x]
        for column in range(share.shape[1]):
            left, right = start + column * size, min(start + (column + 1) * size, width)
            winner, changed, highest = after[(top + bottom) // 2, (left + right) // 2], 0, 0
            for x in range(left, right):
                if changes[x - start]:
                    for y in range(top, bottom):
                        gained = after[y, x]
                        if before[y, x] != gained:
                            changed += 1
                            highest = max(highest, gained)
                            gains[gained] += 1
                            if gains[gained] > gains[winner]:
                                winner = gained
            if changed:
                gains[: highest + 1] = 0
            share[row, column], classes[row, column] = changed / ((bottom - top) * (right - left)), winner
