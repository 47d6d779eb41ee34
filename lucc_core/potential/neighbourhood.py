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
