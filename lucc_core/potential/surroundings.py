"""The wide surroundings of a cell: each class's share at three distances, kept on a coarse grid."""

import numpy as np

from ..kernels.parallel import in_threads, kernel, strips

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
    (corners, weights), depth = _corners(planes.shape[0], planes.shape[1], cells, width), planes.shape[2]
    flat = planes.reshape(-1)
    if flat.size < 4:
        flat = np.concatenate((flat, np.zeros(4, np.uint8)))
    # Fetching is the slow part, so four planes are fetched at once, as the bytes of a little-endian word.
    words = np.lib.stride_tricks.as_strided(flat[:4].view(np.uint32), (flat.size - 3,), (1,))
    fetched, last = np.empty(corners.shape, np.uint32), np.uint64(words.size - 1)
    for first in range(0, depth, 4):
        for corner in range(4):
            for cell in range(cells.size):
                at = corners[corner, cell] * np.uint64(depth) + np.uint64(first)
                fetched[corner, cell] = words[at] if at <= last else words[last] >> (np.uint64(8) * (at - last))
        for plane in range(first, min(first + 4, depth)):
            shift = np.uint32(8 * (plane - first))
            for cell in range(cells.size):
                out[plane, cell] = (
                    weights[0, cell] * np.uint8(fetched[0, cell] >> shift)
                    + weights[1, cell] * np.uint8(fetched[1, cell] >> shift)
                    + weights[2, cell] * np.uint8(fetched[2, cell] >> shift)
                    + weights[3, cell] * np.uint8(fetched[3, cell] >> shift)
                )


@kernel
def _corners(block_rows: int, block_columns: int, cells: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The four blocks around each cell, and their weights."""
    corners, weights = np.empty((4, cells.size), np.uint32), np.empty((4, cells.size), np.float32)
    for cell in range(cells.size):
        row = int((cells[cell] + 0.5) / width)
        y, x = max((row + 0.5) / BLOCK - 0.5, 0.0), max((cells[cell] - row * width + 0.5) / BLOCK - 0.5, 0.0)
        top, bottom = int(y) * block_columns, min(int(y) + 1, block_rows - 1) * block_columns
        left, right = int(x), min(int(x) + 1, block_columns - 1)
        corners[0, cell], corners[1, cell] = top + left, top + right
        corners[2, cell], corners[3, cell] = bottom + left, bottom + right
        down, across = y - int(y), x - int(x)
        up, down = (1 - down) * 2 / 255, down * 2 / 255
        weights[0, cell], weights[1, cell] = up * (1 - across), up * across
        weights[2, cell], weights[3, cell] = down * (1 - across), down * across
    return corners, weights
