"""True lengths on the ground, for grids in degrees or in a projection that stretches them."""

from functools import cached_property

import numpy as np
import pyproj

from .areas import NOMINAL_TOLERANCE
from .grid import Grid

_LATTICE = 257, 33


class Ground:
    """Lengths on `grid`. As with areas, a projection that is true to within the tolerance is taken at its word."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        crs = grid.crs
        self._metres_per_unit = crs.linear_units_factor[1] if crs and crs.is_projected else 1.0
        self._nominal = np.abs([grid.transform.a, grid.transform.e]) * self._metres_per_unit
        self.flat = not (crs and (crs.is_geographic or crs.is_projected))
        if not self.flat:
            self._rows, self._columns = (np.linspace(0, n, most) for n, most in zip(grid.shape, _LATTICE, strict=True))
            column, row = np.meshgrid(self._columns, self._rows)
            self._steps = np.array([self._step(column, row, *way) for way in ((1, 0), (0, 1), (1, 1))])
            stretch = self._steps / np.reshape([*self._nominal, np.hypot(*self._nominal)], (3, 1, 1))
            self.flat = bool(np.abs(stretch - 1).max() <= NOMINAL_TOLERANCE)

    def _step(self, column: np.ndarray, row: np.ndarray, across: int, down: int) -> np.ndarray:
        ends = (self.grid.transform @ (column + half * across, row + half * down) for half in (-0.5, 0.5))
        with np.errstate(invalid="ignore"):
            metres = np.linalg.norm(np.subtract(*(self.positions(*end) for end in ends)), axis=-1)
        on_earth = np.isfinite(metres) & (metres > 0)
        return np.where(on_earth, metres, np.median(metres[on_earth]) if on_earth.any() else 1)

    @cached_property
    def _to_degrees(self) -> pyproj.Transformer:
        source = pyproj.CRS.from_user_input(self.grid.crs)
        return pyproj.Transformer.from_crs(source, source.geodetic_crs, always_xy=True)

    @cached_property
    def _to_space(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_crs("EPSG:4326", "EPSG:4978", always_xy=True)

    def positions(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Map coordinates as points in space, in metres along a last axis of three."""
        if self.flat:
            return np.stack([x, y, np.zeros_like(x)], axis=-1) * self._metres_per_unit
        return np.stack(self._to_space.transform(*self._to_degrees.transform(x, y), np.zeros_like(x)), axis=-1)

    def cell_metres(self, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """The width and the height of the cells in these rows and columns."""
        if self.flat:
            return list(self._nominal)
        from scipy.interpolate import RectBivariateSpline  # slow to import

        splines = (RectBivariateSpline(self._rows, self._columns, steps, kx=1, ky=1) for steps in self._steps[:2])
        return [spline(rows + 0.5, columns + 0.5) for spline in splines]
