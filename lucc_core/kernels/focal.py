"""Sums within a circle, and distances, for a band of rows at a time. Radii and distances are in cells."""

import numpy as np

from .parallel import inlined, kernel

_FAR = 65_535


def disc_sums(values: np.ndarray, rows: slice, radius: int) -> np.ndarray:
    """For each cell of `rows`, the sum of `values` (each −1, 0 or 1) within `radius`, its own included.

    >>> disc_sums(np.ones((3, 3), np.int8), slice(0, 2), 1).tolist()
    [[3, 4, 3], [4, 5, 4]]
    """
    half_widths = np.sqrt(radius**2 - np.arange(radius + 1) ** 2).astype(np.int64)
    # Running sums may wrap around: their differences are right all the same, and narrow ones vectorise better.
    dtype = np.int16 if 2 * (2 * half_widths + 1).sum() - (2 * radius + 1) < 2**15 else np.int32
    sums = np.zeros((rows.stop - rows.start, values.shape[1]), dtype)
    table = np.zeros(np.add(sums.shape, 2 * radius + 1), dtype)
    _sum_areas(values.view(np.int8), rows.start - radius, radius, table)
    _add_discs(table, half_widths, sums)
    return sums


@kernel
def _sum_areas(values: np.ndarray, first_row: int, margin: int, table: np.ndarray) -> None:
    """The summed-area table of `values` from `first_row` on, with a `margin` of columns. Beyond the map is 0."""
    height, width = values.shape
    for row in range(len(table) - 1):
        above, line, total = table[row], table[row + 1], 0
        if 0 <= first_row + row < height:
            source, filled = values[first_row + row], line[margin + 1 :]
            for x in range(width):
                total += source[x]
                filled[x] = total
            filled[width:] = total
        for x in range(line.size):
            line[x] += above[x]


@kernel
def _add_discs(table: np.ndarray, half_widths: np.ndarray, sums: np.ndarray) -> None:
    """A disc is the rectangles that end at each step of its outline, less the overlap of each with the next."""
    radius = half_widths.size - 1
    for row in range(len(sums)):
        out = sums[row]
        for reach in range(radius + 1):
            half, inner = half_widths[reach], half_widths[reach + 1] if reach < radius else -1
            if half == inner:
                continue
            top, bottom = table[row + radius - reach], table[row + radius + reach + 1]
            _add_columns(top, bottom, radius - half, radius + half + 1, 1, out)
            if inner >= 0:
                _add_columns(top, bottom, radius - inner, radius + inner + 1, -1, out)


@inlined
def _add_columns(top: np.ndarray, bottom: np.ndarray, left: int, right: int, sign: int, out: np.ndarray) -> None:
    a, b, c, d = bottom[right:], bottom[left:], top[right:], top[left:]
    for x in range(out.size):
        out[x] += sign * (a[x] - b[x] - c[x] + d[x])


class Distances:
    """Exact Euclidean distances to the nearest marked cell, by the two passes of Felzenszwalb and Huttenlocher.

    SciPy's transform needs the whole map at once, on one thread, at some 30 bytes a cell. This keeps two.

    >>> Distances(np.array([[False, False, False, True]])).within(slice(0, 1)).tolist()
    [[3.0, 2.0, 1.0, 0.0]]
    """

    def __init__(self, marked: np.ndarray) -> None:
        self._vertical = _along_columns(marked)

    def within(self, rows: slice) -> np.ndarray:
        """The distances in a band of rows; infinite if no cell is marked."""
        return _along_rows(self._vertical[rows])


@kernel
def _along_columns(marked: np.ndarray) -> np.ndarray:
    height, width = marked.shape
    vertical = np.full((height, width), _FAR, np.uint16)
    for row in range(height):
        above, line, found = vertical[max(row - 1, 0)], vertical[row], marked[row]
        for x in range(width):
            line[x] = 0 if found[x] else min(above[x] + 1, _FAR)
    for row in range(height - 2, -1, -1):
        below, line = vertical[row + 1], vertical[row]
        for x in range(width):
            line[x] = min(below[x] + 1, line[x])
    return vertical


@kernel
def _along_rows(vertical: np.ndarray) -> np.ndarray:
    """In each row, the lower envelope of a parabola for each column."""
    height, width = vertical.shape
    distances = np.full((height, width), np.inf, np.float32)
    columns, lifts, starts = np.empty(width), np.empty(width), np.empty(width)
    for row in range(height):
        top = -1
        for x in range(width):
            if vertical[row, x] == _FAR:
                continue
            lift, start = float(vertical[row, x]) ** 2 + float(x) ** 2, -np.inf
            while top >= 0:
                start = (lift - lifts[top]) / (2 * (x - columns[top]))
                if start > starts[top]:
                    break
                top -= 1
            top += 1
            columns[top], lifts[top], starts[top] = x, lift, start
        for x in range(width - 1 if top >= 0 else -1, -1, -1):
            while starts[top] > x:
                top -= 1
            distances[row, x] = np.sqrt(lifts[top] + x * (x - 2 * columns[top]))
    return distances
