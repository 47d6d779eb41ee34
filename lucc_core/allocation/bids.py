"""What one cell bids for one class. CPU and GPU compile this same function.

score(s → k) = static[k] + drift[s, k] + table[s, k, neighbours of k] − table[s, s, neighbours of s] + noise,
in whole units.
"""

from typing import Any, NamedTuple

import numpy as np

from ..potential.neighbourhood import NEIGHBOURS
from ..potential.surface import POINTS_PER_LOGIT

UNITS_PER_POINT = 256
UNITS_PER_LOGIT = UNITS_PER_POINT * POINTS_PER_LOGIT
CLOSED = -(1 << 28)
NEVER = 1 << 28
NOISE_TILE = 1024
COUNTS = NEIGHBOURS + 1
NO_BID = -1

# A bid packs into 64 bits, so that one sort orders them: how far its priced score is below the top, cell, target.
SCORE_BITS, CELL_BITS, TARGET_BITS = 21, 35, 7
CELL_MASK, TARGET_MASK = (1 << CELL_BITS) - 1, (1 << TARGET_BITS) - 1
MOVE_MASK = CELL_MASK << TARGET_BITS | TARGET_MASK
_TOP = 1 << SCORE_BITS - 1
# In a kernel, `int` would leave an unsigned number unsigned.
signed: Any = np.int64
unsigned: Any = np.uint64


class Scene(NamedTuple):
    """What all cells share in one sweep.

    Attributes
    ----------
    table, staying
        By (target, stratum × COUNTS + neighbours of the target), and by the same second index with the neighbours of
        the cell's own class.
    prices, cutoffs
        By (target, stratum). Only a score that reaches its cutoff makes a bid.
    stride
        Above 1, only every so-manyth row and column is visited.
    """

    table: np.ndarray
    staying: np.ndarray
    noise: np.ndarray
    noise_offsets: np.ndarray
    drift: np.ndarray
    drift_shift: int
    prices: np.ndarray
    cutoffs: np.ndarray
    stride: int


def bid_of(
    scene: Scene, row: int, column: int, width: int, land: int, stratum: int, target: int, own: int, neighbours: int
) -> int:
    """The cell's bid, or `NO_BID`. `own` is its static score less that of staying, in units."""
    down = (row + scene.noise_offsets[unsigned(target), 0]) & (NOISE_TILE - 1)
    across = (column + scene.noise_offsets[unsigned(target), 1]) & (NOISE_TILE - 1)
    score = own + scene.table[unsigned(target), unsigned(stratum * COUNTS + neighbours)]
    score += scene.noise[unsigned(down), unsigned(across)]
    if scene.drift.shape[0]:
        # A cell reads a block up to half a block away, picked by a dither, so that no block edges show.
        shift = scene.drift_shift
        down = ((column * 0xC13FA9A9 + row * 0x91E10DA5) & 0xFFFFFFFF) >> (32 - shift)
        across = ((column * 0x9E3779B1 + row * 0x6A09E667) & 0xFFFFFFFF) >> (32 - shift)
        down = min(max(row + down - ((1 << shift) >> 1), 0) >> shift, scene.drift.shape[1] - 1)
        across = min(max(column + across - ((1 << shift) >> 1), 0) >> shift, scene.drift.shape[2] - 1)
        drift = scene.drift[unsigned(target), unsigned(down), unsigned(across), unsigned(land)]
        score += signed(drift) * UNITS_PER_POINT
    below_top = min(max(_TOP - score - scene.prices[unsigned(target), unsigned(stratum)], 0), 2 * _TOP - 1)
    bid = (signed(below_top) << CELL_BITS | row * width + column) << TARGET_BITS | target
    return bid if score >= scene.cutoffs[unsigned(target), unsigned(stratum)] else NO_BID


def cells_of(bids: np.ndarray) -> np.ndarray:
    return (bids >> TARGET_BITS) & CELL_MASK


def targets_of(bids: np.ndarray) -> np.ndarray:
    return bids & TARGET_MASK


def read_bids(bids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The priced scores, cells and targets of `bids`."""
    return _TOP - (bids >> CELL_BITS + TARGET_BITS), cells_of(bids), targets_of(bids)
