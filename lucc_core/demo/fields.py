"""Smooth fields that can be read at any point, so that every cell size shows one landscape."""

import numpy as np
from scipy import fft, ndimage

from ..kernels.parallel import kernel

BASE_KM = 0.3
"""The cell size on which valleys are carved and settlements placed."""
BASE_SIZE = 1500
BASE_SHAPE = (BASE_SIZE, BASE_SIZE)
COARSE = 5
"""Base cells across one cell of the grid for regional fields."""


class Fields:
    """Named square arrays of one cell size, which repeat beyond their edges."""

    def __init__(self, cell_km: float, **arrays: np.ndarray) -> None:
        self._cell_km, self._names = cell_km, list(arrays)
        self._table = np.stack(list(arrays.values()), axis=-1, dtype=np.float32)

    def at(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        values = np.empty((len(self._names), x.size), np.float32)
        columns, rows = ((km.ravel() / self._cell_km).astype(np.float32, copy=False) for km in (x, y))
        _quadratic_spline(self._table, columns, rows, values)
        return dict(zip(self._names, values.reshape(len(self._names), *x.shape), strict=True))


def noise(
    random: np.random.Generator, size: int, shortest: float, longest: float, *, roughness: float = 0.5
) -> np.ndarray:
    """Tileable noise of unit variance between two wavelengths, in cells. At `roughness` 1 all octaves are as strong."""
    frequency = np.hypot(fft.fftfreq(size).astype("f4")[:, None], fft.rfftfreq(size).astype("f4"))
    amplitude = (frequency**2 + longest**-2) ** (roughness / 2 - 1) * np.exp(-((frequency * shortest) ** 2))
    amplitude *= np.minimum(frequency * longest, 1)
    spectrum = random.standard_normal((*frequency.shape, 2), np.float32).view(np.complex64)[..., 0]
    values = fft.irfft2(spectrum * amplitude, (size, size))
    return values / values.std()


def base_noise(random: np.random.Generator, shortest_km: float, longest_km: float) -> np.ndarray:
    return noise(random, BASE_SIZE, shortest_km / BASE_KM, longest_km / BASE_KM)


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    """From 0 to 1 between two values, and level beyond them.

    >>> ramp(np.array([0, 15, 30]), 20, 10).tolist()
    [1.0, 0.5, 0.0]
    """
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)


def blur(values: np.ndarray, km: float) -> np.ndarray:
    """Smooth a field of the base grid."""
    if km > COARSE * BASE_KM:
        return refine(ndimage.gaussian_filter(coarsen(values), km / BASE_KM / COARSE))
    return ndimage.gaussian_filter(values, km / BASE_KM, output=np.float32, truncate=3)


def coarsen(values: np.ndarray) -> np.ndarray:
    rows = values.reshape(-1, COARSE, BASE_SIZE).mean(axis=1, dtype=np.float32)
    return rows.reshape(len(rows), -1, COARSE).mean(axis=2)


def refine(coarse: np.ndarray) -> np.ndarray:
    """A regional field on the base grid, bilinearly."""
    values = coarse.astype(np.float32)
    for _ in range(2):
        values = ndimage.uniform_filter1d(values.T.repeat(COARSE, axis=1), COARSE)
    return values


def centres_km(cells: np.ndarray) -> np.ndarray:
    """The x and y of base cells, given by flat index."""
    return (np.column_stack(np.divmod(cells, BASE_SIZE)[::-1]) + 0.5) * BASE_KM


def distance_km(present: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~present).astype(np.float32) * BASE_KM


class Strokes:
    """Straight strokes with round ends: reaches of rivers and roads and, at zero length, settlements."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray, radii_km: np.ndarray) -> None:
        self._strokes = np.column_stack([starts, ends, radii_km])
        self._low = (np.minimum(starts, ends) - radii_km[:, None]).T.copy()
        self._high = (np.maximum(starts, ends) + radii_km[:, None]).T.copy()

    def closeness(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """On the grid of ascending `xs` and `ys`: 1 on a stroke's axis, falling to 0 at its radius."""
        (left, top), (right, bottom) = self._low, self._high
        near = np.flatnonzero((right >= xs[0]) & (left <= xs[-1]) & (bottom >= ys[0]) & (top <= ys[-1]))
        boxes = np.column_stack(
            [*ys.searchsorted([top[near], bottom[near]]), *xs.searchsorted([left[near], right[near]])]
        )
        values = np.zeros((ys.size, xs.size), np.float32)
        _draw(self._strokes[near], np.ascontiguousarray(boxes), xs, ys, values)
        return values


@kernel
def _quadratic_spline(table: np.ndarray, columns: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    # Bilinear values would show the table's cells as facets in slope and aspect.
    size, half, one = table.shape[0], np.float32(0.5), np.float32(1)
    for point in range(columns.size):
        column, row = np.floor(columns[point]), np.floor(rows[point])
        u, v = columns[point] - column, rows[point] - row
        u0, u2, v0, v2 = half * (one - u) * (one - u), half * u * u, half * (one - v) * (one - v), half * v * v
        u1, v1 = one - u0 - u2, one - v0 - v2
        c, r = int(column) % size, int(row) % size
        # Index -1 wraps round, and so does `c + 1 - size`.
        west, east, north, south = c - 1, c + 1 - size, r - 1, r + 1 - size
        for field in range(table.shape[2]):
            out[field, point] = (
                v0 * (u0 * table[north, west, field] + u1 * table[north, c, field] + u2 * table[north, east, field])
                + v1 * (u0 * table[r, west, field] + u1 * table[r, c, field] + u2 * table[r, east, field])
                + v2 * (u0 * table[south, west, field] + u1 * table[south, c, field] + u2 * table[south, east, field])
            )


@kernel
def _draw(strokes: np.ndarray, boxes: np.ndarray, xs: np.ndarray, ys: np.ndarray, out: np.ndarray) -> None:
    for stroke in range(strokes.shape[0]):
        x0, y0, radius = strokes[stroke, 0], strokes[stroke, 1], strokes[stroke, 4]
        dx, dy = strokes[stroke, 2] - x0, strokes[stroke, 3] - y0
        for row in range(boxes[stroke, 0], boxes[stroke, 1]):
            for column in range(boxes[stroke, 2], boxes[stroke, 3]):
                x, y = xs[column] - x0, ys[row] - y0
                along = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)
                along = 0.0 if along < 0 else 1.0 if along > 1 else along
                x, y = x - along * dx, y - along * dy
                closeness = 1 - np.sqrt(x * x + y * y) / radius
                if closeness > out[row, column]:
                    out[row, column] = closeness
