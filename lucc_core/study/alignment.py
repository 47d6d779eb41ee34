"""Layers from any grid and CRS, seen on the study's grid."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.warp import reproject, transform_bounds

from ..cache import digest
from ..errors import InputError
from .grid import Grid
from .rasters import MOST_CELLS_AT_ONCE, Layer

_KERNEL_MARGIN = 2


class Relocated(Layer):
    """A layer with the coordinates or the CRS that its file lacks."""

    def __init__(self, layer: Layer, grid: Grid) -> None:
        self._layer, self.grid, self.source = layer, grid, layer.source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        return self._layer.read(rows, columns)

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self.grid)


class Cropped(Relocated):
    """A layer with the study's cells but another extent. `offset` is its row and column where `grid` starts."""

    def __init__(self, layer: Layer, grid: Grid, offset: tuple[int, int]) -> None:
        super().__init__(layer, grid)
        self._offset = offset
        if any(at >= size or at + own <= 0 for at, size, own in zip(offset, layer.grid.shape, grid.shape, strict=True)):
            raise _no_overlap(layer)

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        window = zip(self.grid.window(rows, columns), self._offset, strict=True)
        rows, columns = (slice(part.start + at, part.stop + at) for part, at in window)
        return read_padded(self._layer, rows, columns)


def read_padded(layer: Layer, rows: slice, columns: slice, *, margin: int = 0) -> np.ndarray:
    """A window, widened by `margin`, that may reach beyond the layer. There it is NaN."""
    wanted = np.array([[part.start - margin, part.stop + margin] for part in (rows, columns)])
    inside = wanted.clip(0, np.array(layer.grid.shape)[:, None])
    if (inside[:, 0] >= inside[:, 1]).any():
        return np.full(wanted[:, 1] - wanted[:, 0], np.nan, np.float32)
    values = layer.read(*(slice(*ends) for ends in inside.tolist()))
    return values if (wanted == inside).all() else np.pad(values, np.abs(wanted - inside), constant_values=np.nan)


def bounds_in(grid: Grid, own_crs: object, crs: object, *, source: str) -> tuple[float, float, float, float]:
    """The bounds of the study's `grid` in the `crs` of another layer."""
    try:
        return transform_bounds(own_crs, crs, *grid.bounds)
    except (RasterioError, CPLE_BaseError) as error:
        raise InputError(
            f"The CRS of {source} cannot be converted to that of the land cover. Assign it the right one."
        ) from error


def _no_overlap(layer: Layer) -> InputError:
    return InputError(f"{layer.source} does not overlap the land cover. Check its CRS and its extent.")


class Resampled(Layer):
    """A layer seen on another grid. Missing values are masked first, so they never blend into real ones."""

    def __init__(self, layer: Layer, grid: Grid, *, categorical: bool) -> None:
        self._layer, self.grid, self.source = layer, grid, layer.source
        # A side without a CRS is taken to share the other's. If both lack one, any will do.
        self._from_crs = layer.grid.crs or grid.crs or "EPSG:3857"
        self._to_crs = grid.crs or self._from_crs
        left, bottom, right, top = bounds_in(grid, self._to_crs, self._from_crs, source=layer.source)
        if _counts_to_360(layer, west=left):
            self._layer = _from_180_west(layer)
        if self._window(grid) is None:
            raise _no_overlap(layer)
        cells_per_cell = (right - left) * (top - bottom) / abs(layer.grid.transform.determinant) / math.prod(grid.shape)
        self._rows_at_once = max(1, int(MOST_CELLS_AT_ONCE / max(cells_per_cell, 1) / grid.width))
        finer = cells_per_cell > 2
        if categorical:
            self.resampling = Resampling.mode if finer else Resampling.nearest
        else:
            self.resampling = Resampling.average if finer else Resampling.bilinear

    def _window(self, target: Grid) -> tuple[slice, slice] | None:
        """The rows and columns of the source that lie under `target`."""
        left, bottom, right, top = transform_bounds(self._to_crs, self._from_crs, *target.bounds)
        source = self._layer.grid
        columns, rows = ~source.transform @ (np.array([left, right] * 2), np.repeat([bottom, top], 2))
        window = []
        for edges, size in ((rows, source.height), (columns, source.width)):
            if not (np.isfinite(edges).all() and edges.max() > 0 and edges.min() < size):
                return None
            first, last = math.floor(edges.min()) - _KERNEL_MARGIN, math.ceil(edges.max()) + _KERNEL_MARGIN
            window.append(slice(max(first, 0), min(last, size)))
        return window[0], window[1]

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        rows, _ = self.grid.window(rows, columns)
        tops = range(rows.start, rows.stop, self._rows_at_once)
        parts = [self._resample(self.grid.rows(slice(top, min(top + tops.step, rows.stop)))) for top in tops]
        return np.concatenate(parts)[:, columns]

    def _resample(self, target: Grid) -> np.ndarray:
        window = self._window(target)
        if window is None:
            return np.full(target.shape, np.nan, np.float32)
        values = self._layer.read(*window)
        aligned = np.full(target.shape, np.nan, values.dtype)
        reproject(
            values,
            aligned,
            src_transform=self._layer.grid.transform @ rasterio.Affine.translation(window[1].start, window[0].start),
            src_crs=self._from_crs,
            src_nodata=np.nan,
            dst_transform=target.transform,
            dst_crs=self._to_crs,
            dst_nodata=np.nan,
            resampling=self.resampling,
            # GDAL would otherwise size its kernel by each strip's shape, and strips would not join.
            XSCALE=1,
            YSCALE=1,
        )
        return aligned

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self.grid, self.resampling.name)


class _Rolled(Relocated):
    """A global layer with its eastern half, from column `split` on, moved to the west."""

    def __init__(self, layer: Layer, grid: Grid, split: int) -> None:
        super().__init__(layer, grid)
        self._split = split

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        return np.roll(self._layer.read(rows), -self._split, axis=1)[:, columns]


def _counts_to_360(layer: Layer, *, west: float) -> bool:
    """Whether a study that starts at the longitude `west` lies where the layer counts on past 180."""
    left, _, right, _ = layer.grid.bounds
    return bool(layer.grid.crs and layer.grid.crs.is_geographic and west < min(left, 0) and right > 181)


def _from_180_west(layer: Layer) -> Layer:
    """A layer with longitudes from 0 to 360, as climate models have them, in longitudes from −180 to 180."""
    step, (left, _, right, _) = layer.grid.transform, layer.grid.bounds
    split = round((180 - left) / step.a) if right - left > 360 - step.a / 2 else 0
    transform = rasterio.Affine.translation(-360, 0) @ step @ rasterio.Affine.translation(split, 0)
    return _Rolled(layer, replace(layer.grid, transform=transform), split)


def align(layer: Layer, grid: Grid, *, categorical: bool) -> Layer:
    """`layer` on `grid`, resampled only if it has to be."""
    if (offset := grid.offset_in(layer.grid)) is None or (_counts_to_360(layer, west=grid.bounds[0]) and any(offset)):
        return Resampled(layer, grid, categorical=categorical)
    return layer if (offset, layer.grid.shape) == ((0, 0), grid.shape) else Cropped(layer, grid, offset)
