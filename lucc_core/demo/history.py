"""Land cover at each date: every class in turn takes the free cells that suit it best, until it has its share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..kernels.parallel import in_threads

URBAN, WATER, CROPLAND, BROADLEAF, CONIFER, BAMBOO = range(1, 7)
CLAIMANTS = (WATER, URBAN, CROPLAND, BAMBOO, CONIFER)
"""The order in which classes choose. Broadleaf forest takes what is left."""

# By code. 2014 follows Huang et al., with water assumed; the earlier rows are invented.
AREAS_KM2 = {
    2014: (11_636, 2_500, 28_880, 25_780, 24_071, 9_124),
    2004: (8_700, 2_480, 32_700, 25_000, 24_761, 8_350),
    1994: (6_100, 2_460, 36_200, 24_200, 25_381, 7_650),
}

_RANKS = 1 << 14
_RANKS_PER_UNIT = 512
_RANKS_PER_TREND = 8


class Claims:
    """How much each of the `CLAIMANTS` wants some cells. Its 15 bytes a cell wait in the file `scratch`, not in memory.

    `suitability` is that of the last date, within ±15. `trend` is its gain in a decade, within ±2.
    """

    def __init__(self, suitability: np.ndarray, trend: np.ndarray, scratch: Path) -> None:
        self.cells, self._scratch = suitability.shape[1], scratch
        self._row = np.dtype([("ranks", np.int16, (self.cells,)), ("trends", np.int8, (self.cells,))])
        rows = np.empty(len(CLAIMANTS), self._row)
        rows["ranks"] = suitability.clip(-15, 15) * _RANKS_PER_UNIT + _RANKS // 2
        rows["trends"] = (trend * (_RANKS_PER_UNIT / _RANKS_PER_TREND)).clip(-127, 127)
        scratch.write_bytes(rows.tobytes())

    def ranks(self, code: int, decades_ago: int) -> np.ndarray:
        """From 1 up: 0 is kept for cells that are not free."""
        (row,) = np.fromfile(self._scratch, self._row, 1, offset=CLAIMANTS.index(code) * self._row.itemsize)
        return (row["ranks"] - row["trends"] * np.int16(decades_ago * _RANKS_PER_TREND)).clip(1, _RANKS - 1)


def covers(blocks: Sequence[Claims]) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Each year, latest first, with the class codes of each block's cells."""
    cells = sum(block.cells for block in blocks)
    later = [np.full(block.cells, URBAN, np.uint8) for block in blocks]
    for decades_ago, (year, areas) in enumerate(AREAS_KM2.items()):
        cover = [np.full(block.cells, BROADLEAF, np.uint8) for block in blocks]
        for code in CLAIMANTS:
            _claim(blocks, cover, later, code, decades_ago, round(cells * areas[code - 1] / sum(areas)))
        yield year, cover
        later = cover


def _claim(
    blocks: Sequence[Claims], cover: list[np.ndarray], later: list[np.ndarray], code: int, decades_ago: int, cells: int
) -> None:
    def rank(block: int) -> np.ndarray:
        free = cover[block] == BROADLEAF
        # Built land stays built.
        if code == URBAN:
            free &= later[block] == URBAN
        return blocks[block].ranks(code, decades_ago) * free

    ranks = in_threads(rank, range(len(blocks)))
    counts = np.zeros(_RANKS, np.int64)
    for block in ranks:
        counts += np.bincount(block, minlength=_RANKS)
    at_least = counts[::-1].cumsum()[::-1]
    cutoff = int(np.flatnonzero(at_least >= cells)[-1])
    # Of the cells tied at the cutoff, the surplus is left out from the first blocks on.
    ties = np.array([np.count_nonzero(block == cutoff) for block in ranks])
    left_out = (at_least[cutoff] - cells - (ties.cumsum() - ties)).clip(0)

    def take(block: int) -> None:
        np.putmask(cover[block], ranks[block] > cutoff, code)
        cover[block][np.flatnonzero(ranks[block] == cutoff)[left_out[block] :]] = code

    in_threads(take, range(len(blocks)))
