"""The distance on the ground from every cell to the nearest feature."""

from functools import cached_property

import numpy as np

from ..cache import digest
from ..kernels.parallel import kernel
from .ground import Ground
from .layers import Layer
from .vectors import Features, burn

_EARTH_DIAMETER_METRES = 12_742_018
_LEAF_CELLS = 4
_MOST_LEVELS = 32
_POINT, _POLYGON, _FIRST_COLLECTION = 0, 3, 4  # shapely's type ids


class Distance(Layer):
    """Metres from a cell's centre to the nearest point, line or polygon; 0 inside a polygon.

    It is measured to the features themselves, not to cells that they touch, so those outside the extent count too.
    """

    def __init__(self, features: Features) -> None:
        self._features, self.grid, self.source = features, features.grid, features.source

    @cached_property
    def _ground(self) -> Ground:
        return Ground(self.grid)

    @cached_property
    def _shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """The polygons, and every straight piece as (piece, end, xyz). A point is a piece of no length."""
        import shapely

        parts = self._features.frame.geometry.to_numpy()
        while (shapely.get_type_id(parts) >= _FIRST_COLLECTION).any():
            parts = shapely.get_parts(parts)
        kinds = shapely.get_type_id(parts)
        polygons = parts[kinds == _POLYGON]
        lines = np.concatenate([parts[(kinds != _POLYGON) & (kinds != _POINT)], shapely.get_rings(polygons)])
        vertices, line = shapely.get_coordinates(lines, return_index=True)
        edges = np.stack([vertices[:-1], vertices[1:]], axis=1)[line[:-1] == line[1:]]
        points = shapely.get_coordinates(parts[kinds == _POINT])
        ends = np.concatenate([edges, np.stack([points, points], axis=1)])
        return polygons, self._ground.positions(ends[..., 0], ends[..., 1])

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        strip = self.grid.rows(self.grid.window(rows, columns)[0])
        centres = strip.transform @ tuple(np.meshgrid(np.arange(strip.width) + 0.5, np.arange(strip.height) + 0.5))
        polygons, pieces = self._shapes
        metres = _nearest(self._ground.positions(*centres), pieces)
        if not self._ground.flat:  # from a chord through the Earth to the arc over it
            metres = _EARTH_DIAMETER_METRES * np.arcsin(np.minimum(metres / _EARTH_DIAMETER_METRES, 1))
        if polygons.size:
            metres[burn(polygons, np.ones(polygons.size), strip) == 1] = 0
        return metres[:, columns]

    @cached_property
    def digest(self) -> str:
        return digest(self._features.digest, "distance")


@kernel
def _nearest(cells: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    # Halve blocks of cells, and hand down only the pieces that could be nearest to some cell of the block: those
    # no farther from its middle than the nearest piece plus the block's diameter.
    metres = np.empty(cells.shape[:2])
    candidates, counts = np.empty((_MOST_LEVELS, len(pieces)), np.int32), np.empty(_MOST_LEVELS, np.int64)
    squares = np.empty(len(pieces))
    for piece in range(len(pieces)):
        candidates[0, piece] = piece
    counts[0] = len(pieces)
    blocks = [(0, cells.shape[0], 0, cells.shape[1], 0)]
    while blocks:
        top, bottom, left, right, level = blocks.pop()
        if max(bottom - top, right - left) <= _LEAF_CELLS:
            for row in range(top, bottom):
                for column in range(left, right):
                    least = np.inf
                    for at in range(counts[level]):
                        least = min(least, _square_to(cells, row, column, pieces, candidates[level, at]))
                    metres[row, column] = np.sqrt(least)
            continue
        row, column, least, radius = (top + bottom) // 2, (left + right) // 2, np.inf, 0.0
        for at in range(counts[level]):
            squares[at] = _square_to(cells, row, column, pieces, candidates[level, at])
            least = min(least, squares[at])
        for edge_row in (top, row, bottom - 1):
            for edge_column in (left, column, right - 1):
                square = 0.0
                for axis in range(3):
                    square += (cells[edge_row, edge_column, axis] - cells[row, column, axis]) ** 2
                radius = max(radius, np.sqrt(square))
        reach, kept = (np.sqrt(least) + 2.01 * radius) ** 2, 0
        for at in range(counts[level]):
            if not squares[at] > reach:
                candidates[level + 1, kept] = candidates[level, at]
                kept += 1
        counts[level + 1] = kept
        row = row if 2 * (bottom - top) > right - left else top
        column = column if 2 * (right - left) > bottom - top else left
        for first_row, last_row in ((top, row), (row, bottom)):
            for first_column, last_column in ((left, column), (column, right)):
                if first_row < last_row and first_column < last_column:
                    blocks.append((first_row, last_row, first_column, last_column, level + 1))
    return metres


@kernel
def _square_to(cells: np.ndarray, row: int, column: int, pieces: np.ndarray, piece: int) -> float:
    """The squared distance from a cell to a straight piece."""
    along = length = square = 0.0
    for axis in range(3):
        step = pieces[piece, 1, axis] - pieces[piece, 0, axis]
        offset = cells[row, column, axis] - pieces[piece, 0, axis]
        along, length, square = along + step * offset, length + step * step, square + offset * offset
    share = min(max(along / length, 0.0), 1.0) if length > 0 else 0.0
    return max(square - share * (2 * along - share * length), 0.0)
