"""The figure of merit over blocks of cells, which forgives change that is simulated near to where it happened.

In a block, let q, r and s be the class areas of the start, observed and simulated map. Then g = min(r, s) agrees,
p = min(q, g) persists correctly, and u = q − p is left of the start map. Sharing out the rest in proportion gives

    hits = Σ(g − p),   misses = Σ u·(s − g) / Σu,   false alarms = Σ u·(r − g) / Σu,

and wrong hits are the remaining error. A cell that is alike in all three maps only adds to p, so it is skipped.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..errors import InputError
from ..kernels.parallel import in_threads, kernel, strips
from ..study.legend import OUTSIDE
from .maps import Maps
from .merit import merit_of


def merit_by_block(maps: Maps, total_units: float, block_cells: Iterable[int] | None = None) -> pd.DataFrame:
    """A row for each block size, with amounts as shares of the area. Blocks start at the top left corner."""
    height, width = maps.grid.shape
    longest = max(height, width)
    sizes = list([2**power for power in range((longest - 1).bit_length() + 1)] if block_cells is None else block_cells)
    if not sizes or not all(isinstance(size, int | np.integer) and size >= 1 for size in sizes):
        raise InputError(f"Block sizes must be whole numbers of cells, 1 or more, such as [1, 2, 4]; not {sizes}.")
    sizes = sorted(set(map(int, sizes)))

    def score(task: tuple[int, slice]) -> np.ndarray:
        size, rows = task
        start, observed, simulated = (np.ascontiguousarray(cover[rows]) for cover in maps.covers)
        block_of = (np.arange(width) // min(size, longest)).astype(np.uint32)
        units, shift = maps.areas.units[rows], maps.areas.column_shift
        return _score_band(start, observed, simulated, units, shift, min(size, longest), block_of, len(maps.classes))

    band_rows = strips(height, width, cells=1 << 21)[0].stop
    tasks = [(size, rows) for size in sizes for rows in strips(height, 1, cells=size * max(1, band_rows // size))]
    scored = pd.DataFrame(in_threads(score, tasks, task="Comparing blocks"))
    sums = scored.groupby(np.array([size for size, _ in tasks])).sum().to_numpy().T
    misses, hits, wrong_hits, false_alarms, error, no_change_error = sums / total_units
    columns = {
        "block_km": np.array(sizes) * np.sqrt(maps.areas.mean_cell_km2),
        **merit_of(np.array([misses, hits, wrong_hits, false_alarms, 1 - error - hits])),
        "error": error,
        "no_change_error": no_change_error,
    }
    return pd.DataFrame(columns, pd.Index(sizes, name="block_cells"))


def winning_size(by_block: pd.DataFrame) -> int | None:
    """The smallest block at which the model has less error than no change, and from which it never has more."""
    lead = by_block.no_change_error - by_block.error
    holds = (lead >= 0).iloc[::-1].cummin().iloc[::-1]
    return next((int(size) for size in by_block.index[holds & (lead > 0)]), None)


@kernel
def _score_band(
    start: np.ndarray,
    observed: np.ndarray,
    simulated: np.ndarray,
    units: np.ndarray,
    column_shift: int,
    size: int,
    block_of: np.ndarray,
    classes: int,
) -> np.ndarray:
    height, width = start.shape
    blocks = block_of[-1] + 1
    areas = np.zeros((blocks, classes, 3), np.int64)
    # Listing each block's classes keeps small blocks quick however many classes the maps have.
    listed, lengths = np.empty((blocks, classes), np.uint8), np.zeros(blocks, np.uint32)
    differs, columns = np.empty(width, np.uint8), np.empty(width, np.uint32)
    sums = np.zeros(6)
    for row in range(height):
        was, became, guess = start[row], observed[row], simulated[row]
        for column in range(width):
            a, b, c = was[column], became[column], guess[column]
            differs[column] = ((a != b) | (a != c)) & (a != OUTSIDE) & (b != OUTSIDE) & (c != OUTSIDE)
        count = np.uint64(0)
        for column in range(width):
            columns[count] = column
            count += differs[column]
        for column in columns[:count]:
            block, area = block_of[column], units[row, column >> column_shift]
            for date, land in enumerate((was[column], became[column], guess[column])):
                if areas[block, land, 0] | areas[block, land, 1] | areas[block, land, 2] == 0:
                    listed[block, lengths[block]] = land
                    lengths[block] += 1
                areas[block, land, date] += area
        if (row + 1) % size == 0 or row == height - 1:
            _score_and_clear(areas, listed, lengths, sums)
    return sums


@kernel
def _score_and_clear(areas: np.ndarray, listed: np.ndarray, lengths: np.ndarray, sums: np.ndarray) -> None:
    for block in range(lengths.size):
        if lengths[block] == 0:
            continue
        hits = left = error = no_change_error = 0
        missed = alarmed = 0.0
        for position in range(lengths[block]):
            land = listed[block, position]
            q, r, s = areas[block, land, 0], areas[block, land, 1], areas[block, land, 2]
            areas[block, land, 0] = areas[block, land, 1] = areas[block, land, 2] = 0
            agreed = min(r, s)
            kept = min(q, agreed)
            hits += agreed - kept
            left += q - kept
            error += r - agreed
            no_change_error += r - min(q, r)
            missed += float(q - kept) * (s - agreed)
            alarmed += float(q - kept) * (r - agreed)
        lengths[block] = 0
        misses, false_alarms = missed / max(left, 1), alarmed / max(left, 1)
        sums[0] += misses
        sums[1] += hits
        sums[2] += max(error - misses - false_alarms, 0.0)
        sums[3] += false_alarms
        sums[4] += error
        sums[5] += no_change_error
