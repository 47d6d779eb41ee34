"""Most cells cannot change. Vector instructions sift them out, by a ceiling on their score that needs no look-up.

The ceiling is in *grains*, which are just so coarse that all its terms add up within 16 bits.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.parallel import kernel
from ..potential.neighbourhood import NEIGHBOURS
from .bids import COUNTS, NOISE_TILE, UNITS_PER_POINT, Scene

OUT_OF_REACH = np.iinfo(np.int16).max
_SOME_NEIGHBOURS = 6
_CLASSES_AT_ONCE = 4


class Sieve(NamedTuple):
    """
    Attributes
    ----------
    shift
        A grain is `1 << shift` units.
    pulls
        For each target, a line that stands in for the table: a step for the first neighbour, and a slope.
    staying, noise
        Those of the scene, rounded down.
    bars
        By (target, class). They are so low that no cell which reaches its cutoff fails, however badly the line fits.
    """

    shift: int
    pulls: np.ndarray
    staying: np.ndarray
    noise: np.ndarray
    bars: np.ndarray

    @classmethod
    def of(cls, scene: Scene) -> "Sieve":
        classes = len(scene.table)
        table = scene.table.reshape(classes, -1, classes, COUNTS).astype(np.int64)
        usual = table[:, 0].mean(axis=1)
        slope = (usual[:, -1] - usual[:, _SOME_NEIGHBOURS]) / (NEIGHBOURS - _SOME_NEIGHBOURS)
        step = usual[:, _SOME_NEIGHBOURS] - usual[:, 0] - _SOME_NEIGHBOURS * slope
        most_pull, most_noise = (abs(step) + NEIGHBOURS * abs(slope)).max(), max(scene.noise.max(), -scene.noise.min())
        shift = int(128 * UNITS_PER_POINT + most_pull + abs(scene.staying).max() + most_noise).bit_length() - 14
        pulls = np.column_stack([step, slope]).astype(np.int64) >> shift
        line = (pulls[:, :1] * (np.arange(COUNTS) > 0) + pulls[:, 1:] * np.arange(COUNTS)) << shift
        excess = (table - line[:, None, None]).max(axis=3)
        # One grain lower, since the noise is rounded down.
        bars = ((scene.cutoffs.reshape(excess.shape) - excess).min(axis=1) >> shift) - 1
        # A sample takes its cells as they come.
        noise = scene.noise if scene.stride == 1 else scene.noise[:0]
        return cls(shift, pulls, (scene.staying >> shift).astype(np.int16), (noise >> shift).astype(np.int16), bars)

    def lowered(self, points: np.ndarray) -> "Sieve":
        """For cells whose scores may be higher by up to these (target, class) `points`."""
        return self._replace(bars=self.bars + (-points.astype(np.int64) * UNITS_PER_POINT >> self.shift))


@kernel
def spread_bars(line: np.ndarray, bars: np.ndarray, bar: np.ndarray) -> bool:
    """Give each cell the bar of its class. Returns whether any is within reach."""
    if bars.min() >= OUT_OF_REACH:
        return False
    last = bars.size - 1
    for first in range(0, bars.size, _CLASSES_AT_ONCE):
        i, j, k, m = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        a, b, c, d = _in_16_bits(bars[i]), _in_16_bits(bars[j]), _in_16_bits(bars[k]), _in_16_bits(bars[m])
        unset = np.int16(OUT_OF_REACH if first == 0 else -OUT_OF_REACH)
        for x in range(line.size):
            land, height = line[x], max(bar[x], unset)
            height = a if land == np.uint8(i) else height
            height = b if land == np.uint8(j) else height
            height = c if land == np.uint8(k) else height
            bar[x] = d if land == np.uint8(m) else height
    return True


@kernel
def _in_16_bits(bar: int) -> np.int16:
    return np.int16(min(max(bar, -OUT_OF_REACH), OUT_OF_REACH))


@kernel
def sift(
    sieve: Sieve,
    target: int,
    points: np.ndarray,
    neighbours: np.ndarray,
    staying: np.ndarray,
    noise: np.ndarray,
    phase: int,
    bar: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Mark the cells whose ceiling reaches their `bar`. The first cell has the `noise` at `phase`."""
    step, slope = np.int16(sieve.pulls[target, 0]), np.int16(sieve.pulls[target, 1])
    point, done = np.int16(UNITS_PER_POINT >> sieve.shift), 0
    while done < points.size:
        length = min(NOISE_TILE - phase, points.size - done)
        for along in range(np.uint64(length)):
            x = np.uint64(done) + along
            # `*` would widen the factors to 64 bits, and so quarter the cells in a vector.
            own, pull = np.multiply(points[x], point), np.multiply(neighbours[x], slope)
            pull += step if neighbours[x] else np.int16(0)
            chance = noise[np.uint64(phase) + along]
            marks[x] = np.int16(own + pull - staying[x] + chance) >= bar[x]
        done, phase = done + length, 0
