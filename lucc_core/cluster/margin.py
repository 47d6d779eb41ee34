"""Settle offers that lie in many places, and gather only those of the marginal cells.

Each quota runs out at some bid. Rounds of counting close in on that bid from both sides. A cell whose best bid is
better has won, and a worse bid has lost. The few cells in between are settled in one place, and the winners are
exactly those of settling all offers together.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..allocation.bids import CELL_BITS, CELL_MASK, SCORE_BITS, TARGET_BITS, TARGET_MASK, cells_of, targets_of
from ..allocation.changes import Changes
from ..allocation.settling import Offers, settle
from ..kernels.parallel import kernel

_BINS = 256
_MOST_ROUNDS = 16
# For each quota, about this many cells are gathered beyond its last winner.
_SPARE_CELLS = 500
_WORST_BID = np.iinfo(np.int64).max

Ask = Callable[..., list[Any]]
"""`ask(work, *arguments)` gives `work(offers, *arguments)` for the offers of each place, which are `by_cell`."""


class Margin(NamedTuple):
    """By (pool, target).

    Attributes
    ----------
    first, last
        The quota lasts for every bid below `first`. Bids above `last` are left out,
    smallest
        unless their cell is smaller than this, and so might fit into what remains.
    slots
        The row of each open quota in the counts.
    """

    first: np.ndarray
    last: np.ndarray
    smallest: np.ndarray
    slots: np.ndarray


def by_cell(bids: np.ndarray) -> np.ndarray:
    """The bids in order of cell, and each cell's best first."""
    scores = bids >> CELL_BITS + TARGET_BITS
    return bids[((cells_of(bids) << SCORE_BITS | scores) << TARGET_BITS | targets_of(bids)).argsort()]


def settle_apart(ask: Ask, quotas: np.ndarray, sizes: tuple[int, int]) -> tuple[Margin, Changes]:
    """The margin, for `sure_changes`, and the winners within it. `quotas` are left as `settle` leaves them.

    `sizes` are those of the smallest and the largest cell.
    """
    margin = _narrowed(ask, quotas, *sizes)
    while True:
        sure, marginal = zip(*ask(_split, margin), strict=True)
        offers, left = Offers.best_first(marginal), quotas - np.sum(sure, axis=0)
        won = settle(offers, left)
        late = won & (offers.bids > margin.last[offers.pools, targets_of(offers.bids)])
        left_at_last = left.copy()
        np.add.at(left_at_last, (offers.pools[late], targets_of(offers.bids[late])), offers.sizes[late])
        fitting = np.where(margin.last < _WORST_BID, 2 * left_at_last, 0)
        if (fitting <= margin.smallest).all():
            quotas[:] = left
            return margin, offers.as_changes(won)
        margin = margin._replace(smallest=np.maximum(margin.smallest, fitting))


def sure_changes(offers: Offers, margin: Margin) -> Changes:
    return offers.as_changes(_judge(offers, margin)[0])


def _narrowed(ask: Ask, quotas: np.ndarray, smallest: int, largest: int) -> Margin:
    is_open, spare = 2 * quotas > smallest, _SPARE_CELLS * largest
    slots = np.where(is_open, is_open.cumsum().reshape(quotas.shape) - 1, -1)
    margin = Margin(np.zeros_like(quotas), np.where(is_open, _WORST_BID, -1), np.full_like(quotas, smallest), slots)
    wanted, rows = quotas[is_open][:, None], np.arange(is_open.sum())
    for _ in range(_MOST_ROUNDS):
        at_least, at_most = np.sum(ask(_count, margin), axis=0).cumsum(axis=2)
        first, last = margin.first[is_open].astype(np.uint64), margin.last[is_open].astype(np.uint64)
        width = (np.maximum(last, first) - first) // _BINS + 1
        ends = np.minimum(first[:, None] + np.arange(_BINS + 1, dtype=np.uint64) * width[:, None], last[:, None] + 1)
        lasting, spent = (at_most <= wanted).sum(axis=1) - 1, (at_least < wanted + spare).sum(axis=1).clip(max=_BINS)
        margin = margin._replace(first=margin.first.copy(), last=margin.last.copy())
        margin.first[is_open], margin.last[is_open] = ends[rows, lasting].clip(max=_WORST_BID), ends[rows, spent] - 1
        if (at_most[rows, spent] - at_least[rows, lasting]).sum() <= 4 * spare * rows.size:
            break
    return margin


def _split(offers: Offers, margin: Margin) -> tuple[np.ndarray, Offers]:
    """The size of the sure winners by (pool, target), and the offers of the marginal cells."""
    sure, live, _ = _judge(offers, margin)
    sizes = np.zeros_like(margin.first)
    np.add.at(sizes, (offers.pools[sure], targets_of(offers.bids[sure])), offers.sizes[sure])
    return sizes, offers.take(live & ~sure)


def _count(offers: Offers, margin: Margin) -> np.ndarray:
    """By (0 or 1, slot, bin): the size of the cells that will make their bid, and of those that may."""
    _, live, best = _judge(offers, margin)
    return _histograms(offers, margin, live, best)


@kernel
def _judge(offers: Offers, margin: Margin) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which offers are sure to win; which may win; and which are their cell's best of those."""
    sure, live, best = np.zeros((3, offers.bids.size), np.bool_)
    seen = placed = np.int64(-1)
    for place in range(offers.bids.size):
        bid = offers.bids[place]
        cell, quota = (bid >> TARGET_BITS) & CELL_MASK, (offers.pools[place], bid & TARGET_MASK)
        if cell != placed and (bid <= margin.last[quota] or offers.sizes[place] < margin.smallest[quota]):
            live[place], best[place], seen = True, cell != seen, cell
            if bid < margin.first[quota]:
                sure[place], placed = best[place], cell
    return sure, live, best


@kernel
def _histograms(offers: Offers, margin: Margin, live: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Bin 0 is for the bids below `first`. The others divide the range up to `last` evenly."""
    counts = np.zeros((2, margin.slots.max() + 1, _BINS + 1), np.int64)
    for place in np.flatnonzero(live):
        bid = offers.bids[place]
        quota = offers.pools[place], bid & TARGET_MASK
        first, last = margin.first[quota], margin.last[quota]
        column = 0 if bid < first else 1 + (bid - first) // ((last - first) // _BINS + 1)
        counts[0, margin.slots[quota], column] += offers.sizes[place] * best[place]
        counts[1, margin.slots[quota], column] += offers.sizes[place]
    return counts
