"""The raster grid that all layers of a study share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import rioxarray  # noqa: F401  (registers the .rio accessor)
import xarray as xr
from affine import Affine
from pyproj import Transformer
from pyproj.exceptions import ProjError
from rasterio.crs import CRS

from ..errors import InputError
from ..kernels.parallel import strips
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

    @property
    def rotated(self) -> bool:
        return bool(self.transform.b or self.transform.d)

    @property
    def looks_like_degrees(self) -> bool:
        return abs(self.transform.a) < 1 and max(map(abs, self.bounds)) <= 360

    @property
    def north_up(self) -> "Grid":
        """The same cells with the top row in the north, which NetCDF often has in the south."""
        flip = Affine(1, 0, 0, 0, -1, self.height)
        return replace(self, transform=self.transform @ flip) if self.transform.e > 0 else self

    def with_crs(self, crs: Any) -> "Grid":
        try:
            return replace(self, crs=CRS.from_user_input(crs) if crs else None)
        except (ValueError, TypeError) as error:
            raise InputError(f"crs = {crs!r} is not a known CRS. Write it like 'EPSG:32649'.") from error

    def window(self, rows: slice, columns: slice) -> tuple[slice, slice]:
        """The slices with both their ends stated."""
        return slice(*rows.indices(self.height)[:2]), slice(*columns.indices(self.width)[:2])

    def rows(self, rows: slice) -> "Grid":
        """The grid of a band of rows."""
        return Grid(rows.stop - rows.start, self.width, self.transform @ Affine.translation(0, rows.start), self.crs)

    def matches(self, other: "Grid") -> bool:
        """Whether both have the same cells, to a hundredth of one. A missing CRS matches any."""
        return self.shape == other.shape and self.offset_in(other) == (0, 0)

    def offset_in(self, other: "Grid") -> tuple[int, int] | None:
        """The row and column of `other` at which this grid starts, if their cells coincide.

        Coordinates decide, not names: one CRS often goes by several.
        """
        corners = np.array([[0, self.width, 0, self.width], [0, 0, self.height, self.height]])
        places = self.transform @ tuple(corners)
        if self.crs and other.crs and self.crs != other.crs:
            try:
                places = Transformer.from_crs(self.crs, other.crs, always_xy=True).transform(*places)
            except ProjError:
                return None
        if not np.isfinite(places).all():
            return None
        shift = np.array(~other.transform @ places) - corners
        column, row = whole = np.rint(shift[:, 0])
        return (int(row), int(column)) if np.abs(shift - whole[:, None]).max() <= 0.01 else None

    def georeference(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the `y` and `x` dimensions their coordinates, transform and CRS."""
        step = self.transform
        dataset = dataset.assign_coords(
            y=step.f + step.e * (np.arange(self.height) + 0.5), x=step.c + step.a * (np.arange(self.width) + 0.5)
        )
        dataset = dataset.rio.write_transform(step, inplace=True)
        return dataset.rio.write_crs(self.crs, inplace=True) if self.crs else dataset
