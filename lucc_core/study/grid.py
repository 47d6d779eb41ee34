"""The raster grid that all layers of a study share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import rioxarray  # noqa: F401  (registers the .rio accessor)
import xarray as xr
from affine import Affine
from rasterio.crs import CRS

from ..parallel import strips
from .areas import CellAreas, measure_cells


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine
    crs: CRS | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, bottom, right and top, in map units."""
        xs, ys = zip(*(self.transform @ (x, y) for x in (0, self.width) for y in (0, self.height)), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @cached_property
    def areas(self) -> CellAreas:
        return measure_cells(self.height, self.width, self.transform, self.crs)

    @property
    def strips(self) -> list[slice]:
        """Bands of rows to read at a time: tall enough not to decode a file's tiles many times over."""
        return strips(self.height, self.width, cells=max(1 << 20, 256 * self.width))

    def rows(self, rows: slice) -> "Grid":
        """The grid of a band of rows."""
        return Grid(rows.stop - rows.start, self.width, self.transform @ Affine.translation(0, rows.start), self.crs)

    def matches(self, other: "Grid") -> bool:
        """Whether both have the same cells, to a hundredth of one. A missing CRS matches any."""
        if self.shape != other.shape or (self.crs and other.crs and self.crs != other.crs):
            return False
        corners = np.array([[0, self.width, 0], [0, 0, self.height]])
        return bool(np.allclose((~self.transform @ other.transform) @ tuple(corners), corners, rtol=0, atol=0.01))

    def georeference(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the `y` and `x` dimensions their coordinates, transform and CRS."""
        step = self.transform
        dataset = dataset.assign_coords(
            y=step.f + step.e * (np.arange(self.height) + 0.5), x=step.c + step.a * (np.arange(self.width) + 0.5)
        )
        dataset = dataset.rio.write_transform(step, inplace=True)
        return dataset.rio.write_crs(self.crs, inplace=True) if self.crs else dataset
