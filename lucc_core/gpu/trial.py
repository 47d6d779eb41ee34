"""A GPU is trusted only once it has bid as the CPU does."""

from functools import cache

import numpy as np

from ..allocation.bids import COUNTS, NOISE_TILE, Scene
from ..allocation.sweep import CpuBidders
from ..potential.surface import lay_strips
from .memory import uploaded
from .sweep import CudaBidders


@cache
def agrees_with_cpu() -> bool:
    rng, classes, side = np.random.default_rng(0), 3, 12
    cover, zone_map = rng.integers(classes, size=(side, side), dtype=np.uint8), np.zeros((1, side), np.uint8)
    points = rng.integers(-20, 20, (classes, cover.size), np.int8)
    drift = rng.integers(-20, 20, (classes, side // 2, side // 2, classes), np.int8)

    def units(*shape: int) -> np.ndarray:
        return rng.integers(-5000, 5000, shape, np.int32)

    tables, noise = (units(classes, classes * COUNTS), units(classes * COUNTS)), units(NOISE_TILE, NOISE_TILE)
    offsets = rng.integers(NOISE_TILE, size=(classes, 2))
    scene = Scene(*tables, noise, offsets, drift, 1, units(classes, classes), units(classes, classes), 1)
    here = CpuBidders(cover, zone_map, lay_strips(cover.shape, lambda rows: points))
    there = CudaBidders(uploaded(cover), uploaded(zone_map), uploaded(points), cover.size)
    return np.array_equal(np.sort(here.bid(scene)), np.sort(there.bid(scene)))
