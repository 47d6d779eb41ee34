"""The wide surroundings of a cell: each class's share at three distances, kept on a coarse grid."""

import numpy as np

from ..parallel import in_threads, kernel, strips

BLOCK = 4
# In blocks. These are radii of about 5, 15 and 45 cells.
WINDOWS = (3, 9, 23)
_HALO_CELLS = (max(WINDOWS) // 2 + 1) * BLOCK
_BLOCKS_AT_ONCE = 1 << 17


def with_halo(rows: slice, height: int) -> slice:
    """The rows that decide the surroundings of the cells in `rows`, in whole blocks.

    >>> with_halo(slice(101, 203), 1000)
    slice(52, 252, None)
    """
    return slice(
        max(rows.start - _HALO_CELLS, 0) // BLOCK * BLOCK, min(-(-rows.stop // BLOCK) * BLOCK + _HALO_CELLS, height)
    )


def describe_surroundings(cover: np.ndarray, classes: int) -> np.ndarray:
    """(block row, block column, window × class) bytes: the root of the class's share of the window's valid cells."""
    counts = count_blocks(cover, classes)
    valid = counts.sum(axis=0, dtype=np.uint8)
    planes = np.empty((*valid.shape, len(WINDOWS) * classes), np.uint8)

    def fill(rows: slice) -> None:
        shares = np.concatenate([root_shares(counts, valid, window, rows) for window in WINDOWS])
        planes[rows] = (shares * 255 + 0.5).astype(np.uint8).transpose(1, 2, 0)

    in_threads(fill, block_bands(valid))
    return planes


def block_bands(blocks: np.ndarray) -> list[slice]:
    return strips(len(blocks), blocks.shape[1], cells=_BLOCKS_AT_ONCE)


def root_shares(counts: np.ndarray, valid: np.ndarray, window: int, rows: slice) -> np.ndarray:
    """For each plane of `counts` by block, the root of its share of the `valid` counts in the window around each.

    The sums are whole numbers, so a part of the map gets the same values as the whole.
    """
    mapped = _window_sums(valid, window, rows.start, rows.stop).clip(1).astype(np.float32)
    return np.sqrt(np.stack([_window_sums(plane, window, rows.start, rows.stop) for plane in counts]) / mapped)


@kernel
def _window_sums(counts: np.ndarray, window: int, first_row: int, end_row: int) -> np.ndarray:
    (height, width), radius = counts.shape, window // 2
    sums, padded = np.zeros((end_row - first_row, width), np.uint16), np.zeros(width + window, np.uint16)
    down = padded[radius:]
    for row in range(first_row - 2 * radius, end_row):
        if 0 <= row + radius < height:
            for x in range(width):
                down[x] += counts[row + radius, x]
        if row >= first_row:
            for offset in range(window):
                shifted = padded[offset:]
                for x in range(width):
                    sums[row - first_row, x] += shifted[x]
            if row >= radius:
                for x in range(width):
                    down[x] -= counts[row - radius, x]
    return sums


@kernel
def count_blocks(cover: np.ndarray, classes: int) -> np.ndarray:
    height, width = cover.shape
    counts = np.zeros((classes, (height + BLOCK - 1) // BLOCK, (width + BLOCK - 1) // BLOCK), np.uint8)
    down = np.empty(counts.shape[2] * BLOCK, np.uint8)
    for block_row in range(counts.shape[1]):
        for land in range(classes):
            down[:] = 0
            for row in range(block_row * BLOCK, min((block_row + 1) * BLOCK, height)):
                for x in range(width):
                    down[x] += np.uint8(cover[row, x] == np.uint8(land))
            for block in range(counts.shape[2]):
                for across in range(BLOCK):
                    counts[land, block_row, block] += down[block * BLOCK + across]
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
