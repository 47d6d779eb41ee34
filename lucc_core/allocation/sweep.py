"""The per-cell kernels of allocation: score, sweep and settle.

score(s → k) = static[k] + table[s, k, neighbours of k] − table[s, s, neighbours of s] + noise, in whole units.
"""

import numpy as np

from ..parallel import kernel
from ..potential.neighbourhood import RADIUS
from ..potential.surface import POINTS_PER_LOGIT

UNITS_PER_POINT = 256
UNITS_PER_LOGIT = UNITS_PER_POINT * POINTS_PER_LOGIT
CLOSED = -(1 << 28)
NEVER = 1 << 28
NOISE_LEVELS = 4096

# A bid packs into 64 bits, so that one sort orders them: how far its priced score is below the top, cell, target.
_TARGET_BITS, _CELL_BITS, _TOP = 7, 35, 1 << 20


def gumbel_noise(temperature: float) -> np.ndarray:
    """Quantiles of the noise, in score units. A temperature of 1 is the classic roulette wheel."""
    uniform = (np.arange(NOISE_LEVELS) + 0.5) / NOISE_LEVELS
    return np.rint(-np.log(-np.log(uniform)) * temperature * UNITS_PER_LOGIT).astype(np.int32)


@kernel
def _noise(levels: np.ndarray, key: np.uint64, cell: int, target: int) -> int:
    """A hash (SplitMix64) of the key, cell and target, so that it depends on no order of visiting."""
    bits = key + np.uint64((cell << _TARGET_BITS) + target) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    # The second term breaks ties between equal static scores, which would otherwise fill in stripes.
    return levels[bits >> np.uint64(52)] + np.int64((bits >> np.uint64(40)) & np.uint64(UNITS_PER_POINT - 1))


@kernel
def score_cells(
    cells: np.ndarray,
    classes: np.ndarray,
    static: np.ndarray,
    neighbours: np.ndarray,
    table: np.ndarray,
    levels: np.ndarray,
    key: np.uint64,
) -> np.ndarray:
    """The (target, cell) scores of a few cells."""
    scores = np.empty((static.shape[1], cells.size), np.int32)
    for at in range(cells.size):
        land = classes[at]
        staying = table[land, land, neighbours[at, land]]
        for target in range(static.shape[1]):
            steady = static[at, target] * UNITS_PER_POINT + table[land, target, neighbours[at, target]] - staying
            scores[target, at] = steady + _noise(levels, key, cells[at], target)
    return scores


@kernel
def _count_row(cover: np.ndarray, row: int, first: int, columns: np.ndarray, counts: np.ndarray) -> None:
    """Slide the window's column sums down to `row`, and add them across into `counts[class, column]`."""
    height, width = cover.shape
    for land in range(counts.shape[0]):
        sums, value = columns[land, RADIUS:], np.uint8(land)
        for entering in range(max(row - RADIUS, 0) if row == first else row + RADIUS, min(row + RADIUS + 1, height)):
            line = cover[entering]
            for x in range(width):
                sums[x] += np.uint8(line[x] == value)
        if row > max(first, RADIUS):
            line = cover[row - RADIUS - 1]
            for x in range(width):
                sums[x] -= np.uint8(line[x] == value)
        padded, line, out = columns[land], cover[row], counts[land]
        for x in range(width):
            window = padded[x] + padded[x + 1] + padded[x + 2] + padded[x + 3] + padded[x + 4]
            out[x] = window - np.uint8(line[x] == value)


@kernel
def collect_bids(
    cover: np.ndarray,
    zone_map: np.ndarray,
    first_row: int,
    end_row: int,
    static: np.ndarray,
    overlay_ranks: np.ndarray,
    overlay: np.ndarray,
    table: np.ndarray,
    levels: np.ndarray,
    key: np.uint64,
    prices: np.ndarray,
    cutoffs: np.ndarray,
) -> np.ndarray:
    """Sweep a strip, and return a bid for every (cell, target) whose score reaches its stratum's cutoff."""
    width, classes = cover.shape[1], static.shape[1]
    columns = np.zeros((classes, width + 2 * RADIUS), np.uint8)
    counts = np.empty((classes, width), np.uint8)
    row_static = np.empty((width, classes), np.int8)
    bids, size = np.empty(4 * width * classes, np.int64), 0
    rank = overlaid = 0
    for row in range(first_row, end_row):
        _count_row(cover, row, first_row, columns, counts)
        if size + width * classes > bids.size:
            bids = np.concatenate((bids, bids))
        line, zones = cover[row], zone_map[min(row, zone_map.shape[0] - 1)]
        valid = 0
        for x in range(width):
            valid += line[x] < classes
        source, copy = static[rank : rank + valid].ravel(), row_static.ravel()
        for entry in range(source.size):
            copy[entry] = source[entry]
        while overlaid < overlay_ranks.size and overlay_ranks[overlaid] < rank + valid:
            for target in range(classes):
                row_static[overlay_ranks[overlaid] - rank, target] = overlay[overlaid, target]
            overlaid += 1
        rank += valid
        size += _bid_row(line, zones, row * width, row_static, counts, table, levels, key, prices, cutoffs, bids[size:])
    return bids[:size].copy()


@kernel
def _bid_row(
    line: np.ndarray,
    zones: np.ndarray,
    first_cell: int,
    static: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    levels: np.ndarray,
    key: np.uint64,
    prices: np.ndarray,
    cutoffs: np.ndarray,
    bids: np.ndarray,
) -> int:
    # Unsigned indices spare numba's check for negative ones.
    classes, luckiest = np.uint64(static.shape[1]), levels[-1] + UNITS_PER_POINT
    rank, size = np.uint64(0), np.uint64(0)
    for x in range(np.uint64(line.size)):
        land = np.uint64(line[x])
        if land >= classes:
            continue
        stratum = np.uint64(zones[x]) * classes + land
        staying = table[land, land, counts[land, x]]
        for target in range(classes):
            steady = static[rank, target] * UNITS_PER_POINT + table[land, target, counts[target, x]] - staying
            if steady + luckiest >= cutoffs[stratum, target]:
                cell = first_cell + np.int64(x)
                score = steady + _noise(levels, key, cell, np.int64(target))
                below_top = min(max(_TOP - score - prices[stratum, target], 0), 2 * _TOP - 1)
                bids[size] = (below_top << _CELL_BITS | cell) << _TARGET_BITS | np.int64(target)
                size += np.uint64(score >= cutoffs[stratum, target])
        rank += np.uint64(1)
    return np.int64(size)


@kernel
def settle(
    bids: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    zone_map: np.ndarray,
    pool_of_stratum: np.ndarray,
    quotas: np.ndarray,
    units: np.ndarray,
    column_shift: int,
) -> None:
    """Grant sorted bids, best first, while the cell is free and its pool's quota for the target lasts."""
    width, classes = before.shape[1], quotas.shape[1]
    for bid in bids:
        target = bid & ((1 << _TARGET_BITS) - 1)
        row, column = divmod((bid >> _TARGET_BITS) & ((1 << _CELL_BITS) - 1), width)
        land = before[row, column]
        pool = pool_of_stratum[zone_map[min(row, zone_map.shape[0] - 1), column] * classes + land]
        area = units[row, column >> column_shift]
        if 2 * quotas[pool, target] > area and after[row, column] == land:
            after[row, column] = target
            quotas[pool, target] -= area
