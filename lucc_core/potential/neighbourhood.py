"""The cellular automaton's neighbourhood: the 24 other cells of the 5 × 5 window."""

import numpy as np

from ..kernels.parallel import kernel

RADIUS = 2
NEIGHBOURS = (2 * RADIUS + 1) ** 2 - 1


@kernel
def count_neighbours(cover: np.ndarray, cells: np.ndarray, classes: int) -> np.ndarray:
    """For each of `cells` (flat indices of valid cells), its neighbours in each class. Beyond the map are none."""
    height, width = cover.shape
    counts = np.zeros((cells.size, classes), np.uint8)
    for position in range(cells.size):
        row, column = divmod(cells[position], width)
        for y in range(max(row - RADIUS, 0), min(row + RADIUS + 1, height)):
            for x in range(max(column - RADIUS, 0), min(column + RADIUS + 1, width)):
                if cover[y, x] < classes:
                    counts[position, cover[y, x]] += 1
        counts[position, cover[row, column]] -= 1
    return counts


@kernel
def count_row(
    cover: np.ndarray, row: int, sliding: bool, left: int, right: int, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Write the (class, column) `counts` of the neighbours of the cells in `row`, from column `left` to `right`.

    `sums` holds the window's column sums, padded by `RADIUS`. If `sliding`, they are those of the row above.
    """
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
def write_odds(
    cover: np.ndarray,
    rows: tuple[int, int],
    own: np.ndarray,
    pull: np.ndarray,
    staying: np.ndarray,
    target: int,
    odds: np.ndarray,
) -> None:
    """For the valid cells of `rows`: their `own` log odds, plus those of the neighbours for `target` against staying.

    `pull` and `staying` are by (class, neighbours of the target, or of that class).
    """
    classes, width, rank = len(pull), cover.shape[1], 0
    sums, counts = np.zeros((classes, width + 2 * RADIUS), np.uint8), np.empty((classes, width), np.uint8)
    for row in range(rows[0], rows[1]):
        count_row(cover, row, row > rows[0], 0, width, sums, counts)
        for x in range(width):
            land = cover[row, x]
            if land < classes:
                odds[row, x] = own[rank] + pull[land, counts[target, x]] - staying[land, counts[land, x]]
                rank += 1
