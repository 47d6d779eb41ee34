"""True ground areas of cells."""

from dataclasses import dataclass

import numpy as np
import pyproj
from affine import Affine
from rasterio.crs import CRS

from ..errors import InputError

# UTM and national grids stay within this, and their users expect width × height.
NOMINAL_TOLERANCE = 0.005
_UNITS_PER_MEAN_CELL = 1 << 16
_WHOLE_ROW = 40
_LATTICE = 65


@dataclass(frozen=True)
class CellAreas:
    """The area of cell (row, column) is `units[row, column >> column_shift] * unit_km2`.

    Whole units keep sums exact in any order. Area varies slowly along a row, so columns share entries.
    """

    units: np.ndarray
    column_shift: int
    unit_km2: float
    uniform: bool

    @classmethod
    def equal(cls, height: int, cell_km2: float) -> "CellAreas":
        return cls(np.ones((height, 1), np.int64), _WHOLE_ROW, cell_km2, uniform=True)

    @property
    def mean_cell_units(self) -> int:
        return 1 if self.uniform else _UNITS_PER_MEAN_CELL

    @property
    def mean_cell_km2(self) -> float:
        return self.mean_cell_units * self.unit_km2

    def rows(self, rows: slice) -> "CellAreas":
        return CellAreas(self.units[rows], self.column_shift, self.unit_km2, self.uniform)

    def of_cells(self, cells: np.ndarray, width: int) -> "CellAreas":
        """The areas of cells given by flat index, as a map of one row."""
        if self.uniform:
            return CellAreas.equal(1, self.unit_km2)
        rows, columns = np.divmod(cells.astype(np.int64), width)
        return CellAreas(self.units[rows, columns >> self.column_shift][None], 0, self.unit_km2, uniform=False)

    def km2(self, rows: slice, width: int) -> np.ndarray:
        """The area of every cell in a band of rows."""
        return self.units[rows][:, np.arange(width) >> self.column_shift] * self.unit_km2


def measure_cells(height: int, width: int, transform: Affine, crs: CRS | None) -> CellAreas:
    """Cell areas on the ellipsoid. Without a CRS, map units are taken as metres."""
    nominal_km2 = abs(transform.determinant) / 1e6
    if crs is None or not (crs.is_geographic or crs.is_projected):
        return CellAreas.equal(height, nominal_km2)
    rows, columns = (np.linspace(0, size - 1, min(size, _LATTICE)) for size in (height, width))
    if crs.is_geographic:
        rows, columns = np.arange(height, dtype=float), columns[:1]
    lattice = _geodesic_km2(rows, columns, transform, crs)
    on_earth = np.isfinite(lattice) & (lattice > 0)
    if not on_earth.any():
        raise InputError(f"The map's coordinates lie outside its CRS ({crs}). Assign the right CRS to the file.")
    if crs.is_projected:
        nominal_km2 *= crs.linear_units_factor[1] ** 2
        if np.abs(lattice[on_earth] / nominal_km2 - 1).max() <= NOMINAL_TOLERANCE:
            return CellAreas.equal(height, nominal_km2)
    from scipy.interpolate import RegularGridInterpolator  # slow to import, and most grids end above

    mean_km2 = float(lattice[on_earth].mean())
    lattice = np.where(on_earth, lattice, mean_km2)
    shift = _WHOLE_ROW if np.allclose(lattice, lattice[:, :1], rtol=1e-5) else max(0, width.bit_length() - 8)
    middles = np.minimum(np.arange(0, width, 1 << shift) + ((1 << shift) - 1) / 2, columns[-1])
    km2 = RegularGridInterpolator((rows, columns), lattice)(tuple(np.meshgrid(range(height), middles, indexing="ij")))
    unit_km2 = mean_km2 / _UNITS_PER_MEAN_CELL
    return CellAreas(np.rint(km2 / unit_km2).astype(np.int64).clip(1), shift, unit_km2, uniform=False)


def _geodesic_km2(rows: np.ndarray, columns: np.ndarray, transform: Affine, crs: CRS) -> np.ndarray:
    source = pyproj.CRS.from_user_input(crs)
    column, row = np.meshgrid(columns, rows)
    corners = transform @ (column[..., None] + [0, 1, 1, 0], row[..., None] + [0, 0, 1, 1])
    longitudes, latitudes = pyproj.Transformer.from_crs(source, source.geodetic_crs, always_xy=True).transform(*corners)
    # Web Mercator is drawn on a sphere, but the ground is the WGS 84 ellipsoid.
    earth = pyproj.Geod(ellps="WGS84")
    rings = zip(longitudes.reshape(-1, 4), latitudes.reshape(-1, 4), strict=True)
    return np.array([abs(earth.polygon_area_perimeter(*ring)[0]) for ring in rings]).reshape(row.shape) / 1e6
