"""The per-cell kernels of allocation: score, sweep and settle.

score(s → k) = static[k] + drift[s, k] + table[s, k, neighbours of k] − table[s, s, neighbours of s] + noise,
in whole units. A row is scored one target class at a time, so that most of the work is in vector instructions.
Indices are unsigned where it matters, which spares numba's check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from ..parallel import kernel
from ..potential.neighbourhood import NEIGHBOURS, RADIUS
from ..potential.surface import POINTS_PER_LOGIT

UNITS_PER_POINT = 256
UNITS_PER_LOGIT = UNITS_PER_POINT * POINTS_PER_LOGIT
CLOSED = -(1 << 28)
NEVER = 1 << 28
NOISE_TILE = 1024
COUNTS = NEIGHBOURS + 1

# A bid packs into 64 bits, so that one sort orders them: how far its priced score is below the top, cell, target.
_TARGET_BITS, _CELL_BITS, _TOP = 7, 35, 1 << 20
# In a kernel, `int` would leave an unsigned number unsigned.
_signed: Any = np.int64


class Scene(NamedTuple):
    """What all strips share in one step.

    `table` is by (target, stratum × COUNTS + neighbours of the target), and `staying` by the same second index with
    the neighbours of the cell's own class. Both have one more stratum, for cells outside the study.
    """

    cover: np.ndarray
    zone_map: np.ndarray
    table: np.ndarray
    staying: np.ndarray
    noise: np.ndarray
    noise_offsets: np.ndarray
    drift: np.ndarray
    drift_shift: int


@kernel
def sweep(
    scene: Scene,
    first_row: int,
    end_row: int,
    static: np.ndarray,
    overlay_cells: np.ndarray,
    overlay: np.ndarray,
    prices: np.ndarray,
    cutoffs: np.ndarray,
    stride: int,
) -> np.ndarray:
    """A bid for every (cell, target) of a strip whose score reaches the (target, stratum)'s cutoff.

    With a `stride` above 1, only every so-manyth row and column is visited.
    """
    cover, classes, width = scene.cover, static.shape[0], scene.cover.shape[1]
    sums, counts = np.zeros((classes, width + 2 * RADIUS), np.uint8), np.empty((classes, width), np.uint8)
    points, drift_entry = np.zeros((classes, width), np.int8), np.empty(width, np.uint32)
    entry, staying, score = np.empty(width, np.uint32), np.empty(width, np.int32), np.empty(width, np.int32)
    bar = np.empty(scene.table.shape, np.int32)
    wanted = np.zeros(classes, np.bool_)
    for target in range(classes):
        for at in range(bar.shape[1]):
            bar[target, at] = cutoffs[target, at // COUNTS] - scene.table[target, at]
            wanted[target] |= cutoffs[target, at // COUNTS] < NEVER
    passed = np.zeros(width // 8 + 1, np.uint64)
    bids, size, rank, summed_row = np.empty(16 * width, np.int64), 0, 0, -2 * RADIUS
    for row in range(first_row, end_row):
        line, first_rank = cover[row], rank
        rank += _count_valid(line, classes)
        if rank == first_rank or row % stride != stride // 2:
            continue
        left, right = _spread_static(line, static, first_rank, points)
        _apply_overlay(overlay_cells, overlay, row * width, points)
        _count_neighbours(cover, row, summed_row == row - 1, sums, counts)
        summed_row = row
        zones = scene.zone_map[min(row, scene.zone_map.shape[0] - 1)]
        _classify(line[left:right], zones[left:right], counts, left, scene.staying, entry, staying)
        if scene.drift.size:
            _locate_drift(line[left:right], row, left, scene.drift.shape, scene.drift_shift, drift_entry)
        for target in range(classes):
            if not wanted[target]:
                continue
            down, across = scene.noise_offsets[target]
            noise, own = scene.noise[(row + down) % NOISE_TILE], score[: right - left]
            _add_up(points[target, left:right], staying, noise, (left + across) % NOISE_TILE, own)
            if scene.drift.size:
                _add_drift(scene.drift[target].reshape(-1), drift_entry, own)
            _mark(own, entry, counts[target, left:right], bar[target], passed.view(np.uint8))
            if size + width > bids.size:
                bids = _doubled(bids)
            for word in range((right - left + 7) // 8):
                marks = passed[word]
                while marks:
                    # The lowest mark is the byte whose number this product leaves in its top byte.
                    lowest = marks & (np.uint64(0) - marks)
                    at = 8 * word + _signed((lowest * np.uint64(0x0001020304050607)) >> np.uint64(56))
                    marks ^= lowest
                    if at < right - left and (stride == 1 or (left + at + row // stride) % stride == 0):
                        priced = own[at] + scene.table[target, entry[at] + counts[target, left + at]]
                        below_top = min(max(_TOP - priced - prices[target, entry[at] // COUNTS], 0), 2 * _TOP - 1)
                        bids[size] = (below_top << _CELL_BITS | row * width + left + at) << _TARGET_BITS | target
                        size += 1
    return bids[:size]


def read_bids(bids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The priced scores, cells and targets of `bids`."""
    rest, targets = bids >> _TARGET_BITS, bids & ((1 << _TARGET_BITS) - 1)
    return _TOP - (rest >> _CELL_BITS), rest & ((1 << _CELL_BITS) - 1), targets


@kernel
def _doubled(values: np.ndarray) -> np.ndarray:
    longer = np.empty(2 * values.size, values.dtype)
    for at in range(values.size):
        longer[at] = values[at]
    return longer


@kernel
def _count_valid(line: np.ndarray, classes: int) -> int:
    valid = np.uint32(0)
    for x in range(line.size):
        valid = np.uint32(valid + (line[x] < np.uint8(classes)))
    return _signed(valid)


@kernel
def _spread_static(line: np.ndarray, static: np.ndarray, rank: int, points: np.ndarray) -> tuple[int, int]:
    """Copy the row's scores to their columns. Returns the span of columns from the first valid cell to the last."""
    classes, left, right, x = static.shape[0], line.size, 0, np.uint64(0)
    while x < line.size:
        begin, valid = x, line[x] < classes
        while x < line.size and (line[x] < classes) == valid:
            x += np.uint64(1)
        if valid:
            for target in range(classes):
                for along in range(x - begin):
                    points[target, begin + along] = static[target, np.uint64(rank) + along]
            left, right, rank = min(left, _signed(begin)), _signed(x), rank + _signed(x - begin)
    return left, right


@kernel
def _apply_overlay(cells: np.ndarray, overlay: np.ndarray, first_cell: int, points: np.ndarray) -> None:
    at, high = 0, cells.size
    while at < high:
        middle = (at + high) >> 1
        at, high = (middle + 1, high) if cells[middle] < first_cell else (at, middle)
    while at < cells.size and cells[at] < first_cell + points.shape[1]:
        for target in range(points.shape[0]):
            points[target, np.uint64(cells[at] - first_cell)] = overlay[np.uint64(at), target]
        at += 1


@kernel
def _count_neighbours(cover: np.ndarray, row: int, sliding: bool, sums: np.ndarray, counts: np.ndarray) -> None:
    """Bring the window's column sums to `row`, from the row above if `sliding`, and add them across into `counts`."""
    height, width = cover.shape
    for land in range(counts.shape[0]):
        value = np.uint8(land)
        if not sliding:
            for x in range(width):
                sums[land, x + RADIUS] = 0
        elif row > RADIUS:
            for x in range(width):
                sums[land, x + RADIUS] -= np.uint8(cover[row - RADIUS - 1, x] == value)
        for entering in range(row + RADIUS if sliding else max(row - RADIUS, 0), min(row + RADIUS + 1, height)):
            for x in range(width):
                sums[land, x + RADIUS] += np.uint8(cover[entering, x] == value)
        for x in range(width):
            window = sums[land, x] + sums[land, x + 1] + sums[land, x + 2] + sums[land, x + 3] + sums[land, x + 4]
            counts[land, x] = window - np.uint8(cover[row, x] == value)


@kernel
def _classify(
    line: np.ndarray,
    zones: np.ndarray,
    counts: np.ndarray,
    left: int,
    staying_table: np.ndarray,
    entry: np.ndarray,
    staying: np.ndarray,
) -> None:
    """Each cell's first entry in the tables, and its score for staying."""
    classes, outside = np.uint32(counts.shape[0]), np.uint32(staying_table.size - COUNTS)
    for x in range(line.size):
        first = np.uint32((zones[x] * classes + line[x]) * np.uint32(COUNTS))
        entry[x] = first if line[x] < classes else outside
    for x in range(np.uint64(line.size)):
        own = counts[min(np.uint32(line[x]), np.uint32(classes - 1)), np.uint64(left) + x]
        staying[x] = staying_table[entry[x] + own]


@kernel
def _locate_drift(line: np.ndarray, row: int, left: int, shape: tuple[int, ...], shift: int, entry: np.ndarray) -> None:
    """Each cell reads a block up to half a block away, picked by a dither, so that no block edges show."""
    _, rows, columns, classes = shape
    half = (1 << shift) >> 1
    for at in range(line.size):
        x = left + at
        down = ((x * 0xC13FA9A9 + row * 0x91E10DA5) & 0xFFFFFFFF) >> (32 - shift)
        across = ((x * 0x9E3779B1 + row * 0x6A09E667) & 0xFFFFFFFF) >> (32 - shift)
        block_row = min(max(row + down - half, 0) >> shift, rows - 1)
        block_column = min(max(x + across - half, 0) >> shift, columns - 1)
        entry[at] = (block_row * columns + block_column) * classes + min(line[at], classes - 1)


@kernel
def _add_up(points: np.ndarray, staying: np.ndarray, noise: np.ndarray, phase: int, score: np.ndarray) -> None:
    done = 0
    while done < points.size:
        length = min(NOISE_TILE - phase, points.size - done)
        for along in range(np.uint64(length)):
            x = np.uint64(done) + along
            score[x] = points[x] * UNITS_PER_POINT - staying[x] + noise[np.uint64(phase) + along]
        done, phase = done + length, 0


@kernel
def _add_drift(drift: np.ndarray, entry: np.ndarray, score: np.ndarray) -> None:
    for x in range(score.size):
        score[x] += drift[entry[x]] * UNITS_PER_POINT


@kernel
def _mark(score: np.ndarray, entry: np.ndarray, counts: np.ndarray, bar: np.ndarray, passed: np.ndarray) -> None:
    for x in range(score.size):
        passed[x] = score[x] >= bar[entry[x] + counts[x]]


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
