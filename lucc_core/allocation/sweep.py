"""The CPU's sweep of the map for bids, and their settling.

Most cells cannot change. Vector instructions sift them out, a row and a target class at a time, by a ceiling on
their score that needs no look-up. Only the rest are scored in full.
Indices are unsigned where it matters, which spares numba's check for negative ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numba.cpython.unsafe import numbers

from ..kernels.parallel import in_threads, inlined, kernel
from ..potential.neighbourhood import NEIGHBOURS, RADIUS
from ..potential.surface import Strip
from .bids import CELL_BITS, COUNTS, NO_BID, NOISE_TILE, TARGET_BITS, UNITS_PER_POINT, Scene, bid_of, signed

_OUT_OF_REACH = np.iinfo(np.int16).max
_SOME_NEIGHBOURS = 6
_BIDS_AT_ONCE = 256
_bid_of = inlined(bid_of)
_trailing_zeros: Any = numbers.trailing_zeros


class Bidders(Protocol):
    """The cells of a map with their scores, wherever those are kept."""

    @property
    def cells(self) -> int:
        """How many are valid."""

    def bid(self, scene: Scene) -> np.ndarray:
        """Their bids. Those of a sample have the cells in one order for all targets."""


@dataclass(frozen=True)
class LocalBidders:
    """The cells of `strips`. `cover` and `zone_map` hold the map's rows from `top` on."""

    cover: np.ndarray
    zone_map: np.ndarray
    strips: Sequence[Strip]
    top: int = 0

    @property
    def cells(self) -> int:
        return sum(strip.static.shape[1] for strip in self.strips)

    def bid(self, scene: Scene) -> np.ndarray:
        pulls, bars = _sieve(scene)
        most_drift = scene.drift.max(axis=2, initial=-128)

        def sweep_strip(strip: Strip) -> np.ndarray:
            first, end, scores = strip.rows.start, strip.rows.stop, (strip.static, strip.overlay_cells, strip.overlay)
            lowered = bars
            if most_drift.size:
                first_block, last_block = ((self.top + row) >> scene.drift_shift for row in (first, end))
                lowered = bars - most_drift[:, max(first_block - 1, 0) : last_block + 2].max(axis=1)
            return _sweep(scene, self.cover, self.zone_map, self.top, first, end, *scores, pulls, lowered)

        return np.concatenate(in_threads(sweep_strip, self.strips))


def _sieve(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each target, a line that stands in for the table, and by (target, class) the bar that goes with it.

    The line is a step for the first neighbour and a slope, in units. The bar, in points, is so low that no cell which
    reaches its cutoff fails it, however badly the line fits.
    """
    classes = len(scene.table)
    table = scene.table.reshape(classes, -1, classes, COUNTS).astype(np.int64)
    usual = table[:, 0].mean(axis=1)
    slope = ((usual[:, -1] - usual[:, _SOME_NEIGHBOURS]) / (NEIGHBOURS - _SOME_NEIGHBOURS)).astype(np.int32)
    step = (usual[:, _SOME_NEIGHBOURS] - usual[:, 0]).astype(np.int32) - _SOME_NEIGHBOURS * slope
    line = step[:, None] * (np.arange(COUNTS) > 0) + slope[:, None] * np.arange(COUNTS)
    excess = (table - line[:, None, None]).max(axis=3)
    bars = (scene.cutoffs.reshape(excess.shape) - excess).min(axis=1)
    return np.column_stack([step, slope]), bars // UNITS_PER_POINT


@kernel
def _sweep(
    scene: Scene,
    cover: np.ndarray,
    zone_map: np.ndarray,
    top: int,
    first_row: int,
    end_row: int,
    static: np.ndarray,
    overlay_cells: np.ndarray,
    overlay: np.ndarray,
    pulls: np.ndarray,
    bars: np.ndarray,
) -> np.ndarray:
    classes, width, stride = static.shape[0], cover.shape[1], scene.stride
    sums, counts = np.zeros((classes, width + 2 * RADIUS), np.uint8), np.empty((classes, width), np.uint8)
    points, bar = np.zeros((classes, width), np.int8), np.empty(width, np.int16)
    alike, staying = np.empty(width, np.uint8), np.empty(width, np.int32)
    marks, columns = np.zeros((width // 64 + 1) * 64, np.uint8), np.empty(width + 64, np.uint32)
    bids, size, rank, summed_row = np.empty(4 * width, np.int64), 0, 0, -2 * RADIUS
    for row in range(first_row, end_row):
        line, first_rank = cover[row], rank
        rank += _count_valid(line, classes)
        if rank == first_rank or (top + row) % stride != stride // 2:
            continue
        left, right = _spread_static(line, static, first_rank, marks, columns, points)
        _apply_overlay(overlay_cells, overlay, row * width, points)
        _count_neighbours(cover, row, summed_row == row - 1, left, right, sums, counts)
        summed_row, zones, span = row, zone_map[min(row, zone_map.shape[0] - 1)], line[left:right]
        _score_staying(span, zones[left:right], counts, left, scene.staying, alike, staying)
        for target in range(classes):
            if stride > 1:
                found = _sample(span, classes, -(left + (top + row) // stride) % stride, stride, columns)
            elif _spread_bars(span, bars[target], bar):
                down, across = scene.noise_offsets[target]
                noise, phase = scene.noise[(top + row + down) % NOISE_TILE], (left + across) % NOISE_TILE
                own, around = points[target, left:right], counts[target, left:right]
                _sift(own, around, staying, pulls[target, 0], pulls[target, 1], noise, phase, bar, marks)
                found = _list_marks(marks, span.size, columns)
            else:
                continue
            if size + found > bids.size:
                bids = _doubled(bids)
            listed, room = columns[:found], bids[size:]
            size += _bid(scene, top + row, line, zones, target, left, listed, points, counts, staying, room)
    return bids[:size]


@kernel
def _bid(
    scene: Scene,
    row: int,
    line: np.ndarray,
    zones: np.ndarray,
    target: int,
    left: int,
    listed: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    staying: np.ndarray,
    bids: np.ndarray,
) -> int:
    """Write the bids of the cells `listed` from column `left` on, and return their number."""
    size, classes, plane = 0, points.shape[0], np.uint64(target)
    for place in range(listed.size):
        x = np.uint64(left) + listed[place]
        land, own = signed(line[x]), points[plane, x] * UNITS_PER_POINT - staying[listed[place]]
        stratum, neighbours = signed(zones[x]) * classes + land, signed(counts[plane, x])
        bid = _bid_of(scene, row, signed(x), line.size, land, stratum, target, own, neighbours)
        bids[np.uint64(size)] = bid
        size += bid != NO_BID
    return size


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
    return signed(valid)


@kernel
def _list_marks(marks: np.ndarray, size: int, places: np.ndarray) -> int:
    """Write the places of the first `size` marks that are 1, and return their number."""
    words, found = marks.view(np.uint64), np.uint64(0)
    for x in range(size, (size + 63) // 64 * 64):
        marks[x] = 0
    for group in range(np.uint64((size + 63) // 64)):
        bits = np.uint64(0)
        for word in range(np.uint64(8)):
            # The product gathers the lowest bits of eight bytes in its top byte.
            packed = (words[np.uint64(8) * group + word] * np.uint64(0x0102040810204080)) >> np.uint64(56)
            bits |= packed << (np.uint64(8) * word)
        while bits:
            places[found] = np.uint64(64) * group + _trailing_zeros(bits)
            found += np.uint64(1)
            bits &= bits - np.uint64(1)
    return signed(found)


@kernel
def _sample(line: np.ndarray, classes: int, first: int, stride: int, places: np.ndarray) -> int:
    found = 0
    for x in range(first, line.size, stride):
        places[found] = x
        found += line[x] < classes
    return found


@kernel
def _spread_static(
    line: np.ndarray, static: np.ndarray, rank: int, marks: np.ndarray, ends: np.ndarray, points: np.ndarray
) -> tuple[int, int]:
    """Copy the row's scores to their columns. Returns the span of columns from the first valid cell to the last."""
    classes = np.uint8(static.shape[0])
    marks[0], marks[line.size] = line[0] < classes, line[-1] < classes
    for x in range(line.size - 1):
        marks[x + 1] = (line[x] < classes) != (line[x + 1] < classes)
    found = _list_marks(marks, line.size + 1, ends)
    for run in range(0, found, 2):
        begin, length = np.uint64(ends[run]), np.uint64(ends[run + 1] - ends[run])
        for target in range(static.shape[0]):
            for along in range(length):
                points[target, begin + along] = static[target, np.uint64(rank) + along]
        rank += signed(length)
    return signed(ends[0]), signed(ends[found - 1])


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
def _count_neighbours(
    cover: np.ndarray, row: int, sliding: bool, left: int, right: int, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Bring the window's column sums to `row`, from the row above if `sliding`, and add them across into `counts`."""
    height, width = cover.shape
    for land in range(counts.shape[0]):
        value, down = np.uint8(land), sums[land, RADIUS:]
        if sliding and RADIUS < row < height - RADIUS:
            for x in range(width):
                down[x] += np.uint8(cover[row + RADIUS, x] == value) - np.uint8(cover[row - RADIUS - 1, x] == value)
        else:
            down[:] = 0
            for near in range(max(row - RADIUS, 0), min(row + RADIUS + 1, height)):
                for x in range(width):
                    down[x] += np.uint8(cover[near, x] == value)
        line, part, out = cover[row, left:right], sums[land, left:], counts[land, left:]
        for x in range(line.size):
            out[x] = part[x] + part[x + 1] + part[x + 2] + part[x + 3] + part[x + 4] - np.uint8(line[x] == value)


@kernel
def _score_staying(
    line: np.ndarray,
    zones: np.ndarray,
    counts: np.ndarray,
    left: int,
    table: np.ndarray,
    alike: np.ndarray,
    staying: np.ndarray,
) -> None:
    classes, last = np.uint32(counts.shape[0]), np.uint32(table.size - 1)
    for land in range(counts.shape[0]):
        value, around = np.uint8(land), counts[land, left:]
        for x in range(line.size):
            so_far, here = alike[x], around[x]
            alike[x] = here if line[x] == value else so_far
    for x in range(line.size):
        staying[x] = min(np.uint32((zones[x] * classes + line[x]) * np.uint32(COUNTS) + alike[x]), last)
    for x in range(line.size):
        staying[x] = table[np.uint32(staying[x])]


@kernel
def _spread_bars(line: np.ndarray, bars: np.ndarray, bar: np.ndarray) -> bool:
    """Give each cell the bar of its class. Returns whether any is within reach."""
    wanted = False
    for x in range(line.size):
        bar[x] = _OUT_OF_REACH
    for land in range(bars.size):
        value, height = np.uint8(land), np.int16(max(bars[land], -_OUT_OF_REACH))
        if bars[land] < _OUT_OF_REACH:
            wanted = True
            for x in range(line.size):
                bar[x] = min(bar[x], height if line[x] == value else np.int16(_OUT_OF_REACH))
    return wanted


@kernel
def _sift(
    points: np.ndarray,
    neighbours: np.ndarray,
    staying: np.ndarray,
    step: int,
    slope: int,
    noise: np.ndarray,
    phase: int,
    bar: np.ndarray,
    marks: np.ndarray,
) -> None:
    done = 0
    while done < points.size:
        length = min(NOISE_TILE - phase, points.size - done)
        for along in range(np.uint64(length)):
            x = np.uint64(done) + along
            pull = neighbours[x] * slope + (step if neighbours[x] else 0)
            margin = (points[x] - bar[x]) * UNITS_PER_POINT + pull - staying[x] + noise[np.uint64(phase) + along]
            marks[x] = (np.int32(margin) >= np.int32(0)) & (bar[x] != np.int16(_OUT_OF_REACH))
        done, phase = done + length, 0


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
    width, classes, was, now = before.shape[1], quotas.shape[1], before.reshape(-1), after.reshape(-1)
    zones, zoned = zone_map.reshape(-1), zone_map.size == before.size
    cells, strata = np.empty(_BIDS_AT_ONCE, np.uint64), np.empty(_BIDS_AT_ONCE, np.int64)
    for first in range(0, bids.size, _BIDS_AT_ONCE):
        batch = bids[first : first + _BIDS_AT_ONCE]
        # The cells lie all over the map. With no branch between them, many are fetched from memory at once.
        for place in range(batch.size):
            cells[place] = cell = np.uint64((batch[place] >> TARGET_BITS) & ((1 << CELL_BITS) - 1))
            stratum = zones[cell if zoned else cell % np.uint64(width)] * classes + was[cell]
            strata[place] = stratum | -signed(now[cell] != was[cell])
        for place in range(batch.size):
            cell, target = cells[place], batch[place] & ((1 << TARGET_BITS) - 1)
            if strata[place] >= 0 and now[cell] == was[cell]:
                row, column = divmod(cell, np.uint64(width))
                pool, area = pool_of_stratum[strata[place]], units[row, column >> np.uint64(column_shift)]
                if 2 * quotas[pool, target] > area:
                    now[cell] = target
                    quotas[pool, target] -= area
