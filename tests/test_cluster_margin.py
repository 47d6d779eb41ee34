from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lucc_core.allocation.bids import CELL_BITS, TARGET_BITS, cells_of
from lucc_core.allocation.settling import Offers, settle
from lucc_core.cluster import margin


def pack(worse_by, cells, targets):
    return (np.int64(worse_by) << CELL_BITS | cells) << TARGET_BITS | targets


def test_the_best_bids_win_while_the_cell_is_free_and_the_quota_lasts():
    # Cell 0 takes class 1, which is then full, so cell 7 gets its second choice and pushes cell 9 out.
    bids = pack([1, 2, 3, 4, 5], [0, 0, 7, 7, 9], [1, 2, 1, 2, 2])
    quotas = np.array([[0, 1, 1]])
    won = settle(Offers(bids, np.zeros(5, np.int32), np.ones(5, np.int64)), quotas)
    assert won.tolist() == [True, False, False, True, False]
    assert not quotas.any()


@given(st.integers(0, 10**6))
@settings(max_examples=150)
def test_settling_apart_gives_the_winners_of_settling_together(seed):
    rng = np.random.default_rng(seed)
    count, pools, classes = int(rng.integers(1, 1500)), int(rng.integers(1, 4)), int(rng.integers(1, 6))
    pool_of_cell, largest = rng.integers(pools, size=count, dtype=np.int32), int(rng.choice([1, 12, 1000]))
    size_of_cell = rng.integers((largest + 2) // 3, largest + 1, count)
    quotas = (rng.random((pools, classes)) * size_of_cell.sum() / pools / rng.choice([1, 5, 50])).astype(np.int64)
    quotas[0, 0] += largest
    cells, targets = np.nonzero((rng.random((count, classes)) < 0.7) & (quotas[pool_of_cell] > largest / 2))
    # With few distinct scores, ties are many.
    bids = pack(rng.integers(rng.choice([2, 300, 1 << 21]), size=cells.size), cells, targets)

    def offers(bids):
        return Offers(bids, pool_of_cell[cells_of(bids)], size_of_cell[cells_of(bids)])

    together, left = offers(np.sort(bids)), quotas.copy()
    expected = together.as_changes(settle(together, left))
    places = [offers(margin.by_cell(rng.permutation(bids[cells * 3 // count == place]))) for place in range(3)]
    with patch.object(margin, "_SPARE_CELLS", int(rng.choice([1, 20]))):
        found, changes = margin.settle_apart(
            lambda work, *given: [work(own, *given) for own in places], quotas, (size_of_cell.min(), largest)
        )
    for own in places:
        changes |= margin.sure_changes(own, found)
    np.testing.assert_array_equal(changes.cells, expected.cells)
    np.testing.assert_array_equal(changes.classes, expected.classes)
    np.testing.assert_array_equal(quotas, left)
