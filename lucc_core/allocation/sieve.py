"""Most cells cannot change. Vector instructions sift them out, by a ceiling on their score that needs no look-up."""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from ..kernels.parallel import kernel
from ..potential.neighbourhood import NEIGHBOURS
from .bids import COUNTS, NOISE_TILE, UNITS_PER_POINT, Scene, signed

_OUT_OF_REACH = np.iinfo(np.int16).max
_SOME_NEIGHBOURS = 6
_trailing_zeros: Any = numbers.trailing_zeros


def fit_sieve(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each target, a line that stands in for the table, and by (target, class) the bar that goes with it.

    The line is a step for the first neighbour and a slope, in units. The bar, in points, is so low that no cell which
    reaches its cutoff fails it, however badly the line fits.
    """
    classes = len(scene.table)
    table = scene.table.reshape(classes, -1, classes, COUNTS).astype(np.int64)
    usual = table[:, 0].mean(axis=1)
    slope = ((usual[:, -1] - usual[:, _SOME_NEIGHBOURS]) / (NEIGHBOURS - _SOME_NEIGHBOURS)).astype(np.int32)
    step = (usual[:, _SOME_NEIGHBOURS] - usual[:, 0]).astype(np.int32) - _SOME_NEIGHBOURS * slope
    line = step[:, None] * (np.arange(COUNTS) > 0) + slope[:, None] * np.arange(COUNTS)
    excess = (table - line[:, None, None]).max(axis=3)
    bars = (scene.cutoffs.reshape(excess.shape) - excess).min(axis=1)
    return np.column_stack([step, slope]), bars // UNITS_PER_POINT


@kernel
def spread_bars(line: np.ndarray, bars: np.ndarray, bar: np.ndarray) -> bool:
    """Give each cell the bar of its class. Returns whether any is within reach."""
    wanted = False
    for x in range(line.size):
        bar[x] = _OUT_OF_REACH
    for land in range(bars.size):
        value, height = np.uint8(land), np.int16(max(bars[land], -_OUT_OF_REACH))
        if bars[land] < _OUT_OF_REACH:
            wanted = True
            for x in range(line.size):
                bar[x] = min(bar[x], height if line[x] == value else np.int16(_OUT_OF_REACH))
    return wanted


@kernel
def sift(
    points: np.ndarray,
    neighbours: np.ndarray,
    staying: np.ndarray,
    step: int,
    slope: int,
    noise: np.ndarray,
    phase: int,
    bar: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Mark the cells whose ceiling reaches their `bar`. The first cell has the `noise` at `phase`."""
    done = 0
    while done < points.size:
        length = min(NOISE_TILE - phase, points.size - done)
        for along in range(np.uint64(length)):
            x = np.uint64(done) + along
            # `*` would widen the factors to 64 bits, and so halve the cells in a vector.
            pull = np.multiply(neighbours[x], np.int32(slope)) + (step if neighbours[x] else 0)
            margin = (points[x] - bar[x]) * UNITS_PER_POINT + pull - staying[x] + noise[np.uint64(phase) + along]
            marks[x] = (np.int32(margin) >= np.int32(0)) & (bar[x] != np.int16(_OUT_OF_REACH))
        done, phase = done + length, 0


@kernel
def list_marks(marks: np.ndarray, size: int, places: np.ndarray) -> int:
    """Write the places of the first `size` marks that are 1, and return their number."""
    words, found = marks.view(np.uint64), np.uint64(0)
    for x in range(size, (size + 63) // 64 * 64):
        marks[x] = 0
    for group in range(np.uint64((size + 63) // 64)):
        bits = np.uint64(0)
        for word in range(np.uint64(8)):
            # The product gathers the lowest bits of eight bytes in its top byte.
            packed = (words[np.uint64(8) * group + word] * np.uint64(0x0102040810204080)) >> np.uint64(56)
            bits |= packed << (np.uint64(8) * word)
        while bits:
            places[found] = np.uint64(64) * group + _trailing_zeros(bits)
            found += np.uint64(1)
            bits &= bits - np.uint64(1)
    return signed(found)
