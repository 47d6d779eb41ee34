"""The wide surroundings of a cell: each class's share at three distances, kept on a coarse grid."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter

from ..parallel import in_threads, kernel

BLOCK = 4
# In blocks. These are radii of about 5, 15 and 45 cells.
WINDOWS = (3, 9, 23)


def describe_surroundings(cover: np.ndarray, classes: int) -> np.ndarray:
    """(block row, block column, window × class) bytes: the root of the class's share of the window's valid cells."""
    counts = count_blocks(cover, classes)
    valid = counts.sum(axis=0, dtype=np.uint8)
    shares = [root_shares(valid, window) for window in WINDOWS]
    planes = np.empty((*valid.shape, len(WINDOWS) * classes), np.uint8)

    def fill(plane: int) -> None:
        planes[:, :, plane] = shares[plane // classes](counts[plane % classes]) * 255 + 0.5

    in_threads(fill, range(planes.shape[2]))
    return planes


def root_shares(valid: np.ndarray, window: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from counts by block to the root of their share of the `valid` counts in the window around each."""

    def mean(counts: np.ndarray) -> np.ndarray:
        return uniform_filter(counts, window, output=np.float32, mode="constant")

    mapped = np.maximum(mean(valid), 0.5 / window**2)
    return lambda counts: np.sqrt((mean(counts) / mapped).clip(0, 1))


@kernel
def count_blocks(cover: np.ndarray, classes: int) -> np.ndarray:
    height, width = cover.shape
    counts = np.zeros((classes, (height + BLOCK - 1) // BLOCK, (width + BLOCK - 1) // BLOCK), np.uint8)
    for row in range(height):
        for column in range(width):
            if cover[row, column] < classes:
                counts[cover[row, column], row // BLOCK, column // BLOCK] += 1
    return counts


@kernel
def interpolate(planes: np.ndarray, cells: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write the planes' values at `cells` to `out[plane, cell]`, from 0 to 2. Bilinear, so that no blocks show."""
    last_row, last_column, depth = planes.shape[0] - 1, planes.shape[1] - 1, planes.shape[2]
    for position in range(cells.size):
        row, column = divmod(cells[position], width)
        y, x = max((row + 0.5) / BLOCK - 0.5, 0.0), max((column + 0.5) / BLOCK - 0.5, 0.0)
        top, left = np.uint64(y), np.uint64(x)
        bottom, right = np.uint64(min(int(y) + 1, last_row)), np.uint64(min(int(x) + 1, last_column))
        down, across = y - int(y), x - int(x)
        up, down = (1 - down) * 2 / 255, down * 2 / 255
        a, b = np.float32(up * (1 - across)), np.float32(up * across)
        c, d = np.float32(down * (1 - across)), np.float32(down * across)
        for plane in range(depth):
            out[plane, position] = (
                a * planes[top, left, plane]
                + b * planes[top, right, plane]
                + c * planes[bottom, left, plane]
                + d * planes[bottom, right, plane]
            )
