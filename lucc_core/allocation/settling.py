"""Which bids win: the best first, while the cell is free and its pool's quota for the target lasts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..kernels.parallel import kernel
from .bids import CELL_MASK, MOVE_MASK, TARGET_BITS, TARGET_MASK, targets_of
from .changes import Changes


class Offers(NamedTuple):
    """Bids, each with the pool that its cell belongs to and the size of that cell."""

    bids: np.ndarray
    pools: np.ndarray
    sizes: np.ndarray

    @classmethod
    def best_first(cls, parts: Iterable["Offers"]) -> "Offers":
        joined = cls._make(map(np.concatenate, zip(*parts, strict=True)))
        return joined.take(joined.bids.argsort())

    def take(self, chosen: np.ndarray) -> "Offers":
        return Offers._make(column[chosen] for column in self)

    def as_changes(self, won: np.ndarray) -> Changes:
        moves = self.bids.compress(won) & MOVE_MASK
        moves.sort()
        return Changes((moves >> TARGET_BITS).astype(np.uint32), targets_of(moves.astype(np.uint8)))


@kernel
def settle(offers: Offers, quotas: np.ndarray) -> np.ndarray:
    """Whether each of the sorted offers wins. `quotas`, by (pool, target), are left with what remains of them."""
    bits = 4
    while 1 << bits < 2 * offers.bids.size:
        bits += 1
    # The cells that have won, each as its index + 1, in an open hash table: a map may be too large to mark them on.
    taken, won = np.zeros(1 << bits, np.uint32), np.zeros(offers.bids.size, np.bool_)
    for place in range(offers.bids.size):
        bid, pool, size = offers.bids[place], offers.pools[place], offers.sizes[place]
        cell, target = np.uint32(((bid >> TARGET_BITS) & CELL_MASK) + 1), bid & TARGET_MASK
        if 2 * quotas[pool, target] > size:
            slot = (np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
            while taken[slot] and taken[slot] != cell:
                slot = (slot + np.uint64(1)) & np.uint64(taken.size - 1)
            if not taken[slot]:
                taken[slot], won[place] = cell, True
                quotas[pool, target] -= size
    return won
