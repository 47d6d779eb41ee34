"""Rasters, read on demand a band of rows at a time, and aligned to the study's grid."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import reproject, transform_bounds

from ..cache import digest, file_digest
from ..errors import InputError
from .grid import Grid

# Tools write several different numbers near the float32 limit for "no data", and declare only one.
_SENTINEL_SIZE = 1e38
_KERNEL_MARGIN = 2


class Layer(ABC):
    """Values on a grid, as floats with NaN where there are none."""

    source: str
    """What to call it in messages."""
    grid: Grid

    @abstractmethod
    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        """A new array with the values of a window."""

    @property
    @abstractmethod
    def digest(self) -> str:
        """A hash that changes whenever the values could."""


class RasterFile(Layer):
    """One band of a file that GDAL reads. `nodata` lists values that the file does not declare."""

    def __init__(self, path: Path, *, band: int = 1, nodata: Sequence[float] = ()) -> None:
        self.path, self.source, self._band, self._nodata = path, str(path), band, list(nodata)
        if not path.exists():
            raise InputError(f"{path} does not exist. Paths in a study are relative to the study file.")
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), self._open() as file:
            if not 1 <= band <= file.count:
                raise InputError(f"{path} has {file.count} band(s), so there is no band {band}. Bands count from 1.")
            self.grid = Grid(file.height, file.width, file.transform, file.crs or None)
            self._files = [Path(name) for name in file.files]

    @contextmanager
    def _open(self) -> Iterator[rasterio.DatasetReader]:
        try:
            with rasterio.open(self.path) as file:
                yield file
        except RasterioError as error:
            raise InputError(
                f"{self.path} cannot be read as a raster ({error.__cause__ or error}). "
                "If it is damaged or cut short, copy or export it again."
            ) from error

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        window = (rows.indices(self.grid.height)[:2], columns.indices(self.grid.width)[:2])
        index = self._band - 1
        with self._open() as file:
            stored = file.read(self._band, window=window)
            declared = [] if file.nodatavals[index] is None else [file.nodatavals[index]]
            values = _with_nan(stored, [*declared, *self._nodata])
            if MaskFlags.per_dataset in file.mask_flag_enums[index]:
                values[file.read_masks(self._band, window=window) == 0] = np.nan
            scale, offset = file.scales[index], file.offsets[index]
        return values if (scale, offset) == (1, 0) else values * scale + offset

    @cached_property
    def digest(self) -> str:
        return digest([file_digest(path) for path in self._files if path.is_file()], self._band, self._nodata)


class ArrayLayer(Layer):
    """Values already in memory."""

    def __init__(self, values: np.ndarray, grid: Grid, *, source: str, nodata: Sequence[float] = ()) -> None:
        # A copy, so that the digest stays true whatever the caller does with the array.
        self._values, self.grid, self.source, self._nodata = np.array(values), grid, source, list(nodata)

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        return _with_nan(self._values[rows, columns], self._nodata)

    @cached_property
    def digest(self) -> str:
        return digest(self._values, self.grid, self._nodata)


class Resampled(Layer):
    """A layer seen on another grid. Missing values are masked first, so they never blend into real ones."""

    def __init__(self, layer: Layer, grid: Grid, *, categorical: bool) -> None:
        self._layer, self.grid, self.source = layer, grid, layer.source
        # A side without a CRS is taken to share the other's. If both lack one, any will do.
        self._from_crs = layer.grid.crs or grid.crs or "EPSG:3857"
        self._to_crs = grid.crs or self._from_crs
        if self._window(grid) is None:
            raise InputError(f"{layer.source} does not overlap the land cover. Check its CRS and its extent.")
        left, bottom, right, top = transform_bounds(self._to_crs, self._from_crs, *grid.bounds)
        cells_per_cell = (right - left) * (top - bottom) / abs(layer.grid.transform.determinant) / math.prod(grid.shape)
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
        target = self.grid.rows(slice(*rows.indices(self.grid.height)[:2]))
        window = self._window(target)
        if window is None:
            return np.full(target.shape, np.nan, np.float32)[:, columns]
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
        )
        return aligned[:, columns]

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self.grid, self.resampling.name)


def align(layer: Layer, grid: Grid, *, categorical: bool) -> Layer:
    """`layer` on `grid`, resampled only if it has to be."""
    return layer if grid.matches(layer.grid) else Resampled(layer, grid, categorical=categorical)


def _with_nan(stored: np.ndarray, nodata: Sequence[float]) -> np.ndarray:
    values = stored.astype(np.result_type(stored.dtype, np.float32))
    if stored.dtype.kind == "f":
        values[np.abs(values) > _SENTINEL_SIZE] = np.nan
    for missing in nodata:
        if abs(missing) <= _SENTINEL_SIZE:
            np.putmask(values, values == missing, np.nan)
    return values
