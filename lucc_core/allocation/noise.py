"""The noise in the scores: one seamless tile, which each seed and target class shift by their own offset.

A cell's noise thus depends on the seed, its position and the target class, and on no order of visiting.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import logit, ndtr

from ..potential.surface import Texture
from .bids import NOISE_TILE, UNITS_PER_LOGIT, UNITS_PER_POINT

_RAREST = 1 / 4096
_COARSER = 3.5
_SEED_GRAIN, _SEED_LOGITS = 1.2, 6


def noise_tile(texture: Texture) -> np.ndarray:
    """The noise in score units."""
    noise = _fine_tile(texture.grain) * np.float32(texture.temperature * UNITS_PER_LOGIT)
    if texture.coarse_temperature:
        noise += _coarse_tile(texture.grain) * np.float32(texture.coarse_temperature * UNITS_PER_LOGIT)
    if texture.seeding:
        noise += (_seed_tile() < texture.seeding) * np.float32(_SEED_LOGITS * UNITS_PER_LOGIT)
    return noise.astype(np.int32) + _jitter()


@lru_cache(maxsize=4)
def _fine_tile(grain: float) -> np.ndarray:
    """Gumbel noise, with which taking the highest score is a roulette wheel."""
    return -np.log(-np.log(_smooth_uniform(grain, seed=0)))


@lru_cache(maxsize=4)
def _coarse_tile(grain: float) -> np.ndarray:
    """Logistic noise. Its long lower tail leaves gaps inside growing patches, which Gumbel noise would not."""
    return logit(_smooth_uniform(_COARSER * grain, seed=1))


@cache
def _seed_tile() -> np.ndarray:
    return _smooth_uniform(_SEED_GRAIN, seed=3)


def _smooth_uniform(grain: float, *, seed: int) -> np.ndarray:
    white = np.random.default_rng(seed).standard_normal((NOISE_TILE, NOISE_TILE), np.float32)
    normal = gaussian_filter(white, grain, mode="wrap")
    return ndtr(normal / normal.std()).clip(_RAREST, 1 - _RAREST)


@cache
def _jitter() -> np.ndarray:
    """Up to one point, without which tied cells would fill in stripes."""
    return np.random.default_rng(2).integers(UNITS_PER_POINT, size=(NOISE_TILE, NOISE_TILE), dtype=np.uint8)


def noise_offsets(classes: int, *keys: int) -> np.ndarray:
    """Each target class's (row, column) in the tile."""
    return np.random.default_rng(keys).integers(NOISE_TILE, size=(classes, 2))
