"""Rasters and arrays, read on demand a band of rows at a time."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import MemoryFile

from ..cache import cached_file, digest, file_digest
from ..errors import InputError, suggest
from ..kernels.parallel import strips
from .findings import listed
from .grid import Grid

# Tools write several huge numbers for "no data", from 1e20 to the float32 limit, and declare only one.
_SENTINEL_SIZE = 1e19
MOST_CELLS_AT_ONCE = 1 << 24
_TEXT_DRIVERS = ("AAIGrid", "GRASSASCIIGrid", "XYZ")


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
    """One band of a file that GDAL reads.

    Parameters
    ----------
    variable
        Which of the rasters in a NetCDF, HDF or GeoPackage file.
    nodata
        Values that the file does not declare.

    Attributes
    ----------
    original
        The name under which GDAL opens the user's raster.
    """

    def __init__(self, path: Path, *, band: int = 1, variable: str | None = None, nodata: Sequence[float] = ()) -> None:
        self.path, self.source, self.band, self._nodata = path, str(path), band, list(nodata)
        self._variable, self.original = variable, str(path)
        self._dataset = self.original
        require_file(path)
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            if variable:
                with self._open() as file:
                    self._dataset = self.original = self._find_variable(file)
            with self._open() as file:
                self._inspect(file)

    def _find_variable(self, file: rasterio.DatasetReader) -> str:
        variables = variables_of(file)
        if not variables and file.count and file.tags(1).get("NETCDF_VARNAME") == self._variable:
            return self._dataset
        if self._variable not in variables:
            raise InputError(f"{self.path} has no variable {self._variable!r}. {suggest(self._variable, variables)}")
        return variables[self._variable]

    def _inspect(self, file: rasterio.DatasetReader) -> None:
        if not file.count and (variables := variables_of(file)):
            raise InputError(
                f'{self.path} holds {listed(variables)}. Choose one, as in variable = "{next(iter(variables))}".'
            )
        if not 1 <= self.band <= file.count:
            raise InputError(
                f"{self.path} has {file.count} band(s), so there is no band {self.band}. Bands count from 1."
            )
        self.grid = Grid(file.height, file.width, file.transform, file.crs or _crs_of_netcdf(file))
        self._files = [Path(name) for name in file.files] or [self.path]
        if _ends_early(self.path, file):
            raise self._unreadable("it is smaller than its header says")
        if file.driver in _TEXT_DRIVERS:
            # Text can be read only from its start, which for every strip would take quadratic time.
            self._dataset = str(cached_file("rasters", f"{self.digest}.tif", partial(_copy_as_geotiff, file)))
        elif math.prod(file.block_shapes[self.band - 1]) <= MOST_CELLS_AT_ONCE:
            # A file that is cut short fails here, not after minutes of work.
            file.read(self.band, window=((file.height - 1, file.height), (file.width - 1, file.width)))

    @contextmanager
    def _open(self) -> Iterator[rasterio.DatasetReader]:
        try:
            with rasterio.open(self._dataset) as file:
                yield file
        except (RasterioError, CPLE_BaseError) as error:
            raise self._unreadable(error.__cause__ or error) from error

    def _unreadable(self, cause: object) -> InputError:
        return InputError(
            f"{self.path} cannot be read as a raster ({' '.join(str(cause).split())}). "
            "If it is damaged or cut short, copy or export it again."
        )

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        window = (rows.indices(self.grid.height)[:2], columns.indices(self.grid.width)[:2])
        index = self.band - 1
        with self._open() as file:
            stored = file.read(self.band, window=window)
            declared = [] if file.nodatavals[index] is None else [file.nodatavals[index]]
            values = with_nan(stored, [*declared, *self._nodata])
            if MaskFlags.per_dataset in file.mask_flag_enums[index]:
                values[file.read_masks(self.band, window=window) == 0] = np.nan
            scale, offset = file.scales[index], file.offsets[index]
        return values if (scale, offset) == (1, 0) else values * scale + offset

    @cached_property
    def digest(self) -> str:
        files = [file_digest(path) for path in self._files if path.is_file()]
        return digest(files, self._variable, self.band, self._nodata)


def variables_of(file: rasterio.DatasetReader) -> dict[str, str]:
    """The rasters inside a container such as NetCDF, and the name under which GDAL opens each."""
    names = sorted(name for key, name in file.tags(ns="SUBDATASETS").items() if key.endswith("_NAME"))
    return {name.rpartition(":")[2].strip('/"'): name for name in names}


def _ends_early(path: Path, file: rasterio.DatasetReader) -> bool:
    """Whether an ENVI or classic NetCDF file is cut short. GDAL would read the missing part as zeros."""
    if file.driver == "ENVI" and not file.tags(ns="ENVI").get("file_compression"):
        return path.stat().st_size < math.prod(file.shape) * sum(np.dtype(kind).itemsize for kind in file.dtypes)
    if file.driver == "netCDF":
        from scipy.io import netcdf_file

        with path.open("rb") as raw, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            if raw.read(4) in (b"CDF\1", b"CDF\2"):
                raw.seek(0)
                try:
                    netcdf_file(raw, mmap=True).close()
                except ValueError:
                    return True
    return False


def _crs_of_netcdf(file: rasterio.DatasetReader) -> CRS | None:
    """By the CF conventions, axes in degrees north and east need no grid mapping."""
    units = {value for key, value in file.tags().items() if key.endswith("#units")}
    return CRS.from_epsg(4326) if {"degrees_north", "degrees_east"} <= units else None


def _copy_as_geotiff(file: rasterio.DatasetReader, path: Path) -> None:
    profile = {key: file.profile[key] for key in ("width", "height", "count", "dtype", "nodata", "transform")}
    with MemoryFile() as memory:  # GDAL would report a full disk only as a warning
        with memory.open(driver="GTiff", compress="zstd", zstd_level=1, bigtiff="if_safer", **profile) as copy:
            for rows in strips(*file.shape):
                window = (rows.start, rows.stop), (0, file.width)
                copy.write(file.read(window=window), window=window)
        path.write_bytes(memory.read())


def require_file(path: Path) -> None:
    if not path.exists():
        names = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggest(path.name, names)
        hint = hint if hint.startswith("Did you") else "Paths in a study are relative to the study file."
        raise InputError(f"{path} does not exist. {hint}")


class ArrayLayer(Layer):
    """Values already in memory."""

    def __init__(self, values: np.ndarray, grid: Grid, *, source: str, nodata: Sequence[float] = ()) -> None:
        # A copy, so that the digest stays true whatever the caller does with the array.
        self._values, self.grid, self.source, self._nodata = np.array(values), grid, source, list(nodata)

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        return with_nan(self._values[rows, columns], self._nodata)

    @cached_property
    def digest(self) -> str:
        return digest(self._values, self.grid, self._nodata)


def with_nan(stored: np.ndarray, nodata: Sequence[float]) -> np.ndarray:
    values = stored.astype(np.result_type(stored.dtype, np.float32))
    if stored.dtype.kind == "f":
        values[np.abs(values) > _SENTINEL_SIZE] = np.nan
    if not values.size:
        return values
    least, most = np.fmin.reduce(stored, axis=None), np.fmax.reduce(stored, axis=None)
    for missing in nodata:
        if abs(missing) <= _SENTINEL_SIZE and least <= values.dtype.type(missing) <= most:
            np.putmask(values, values == missing, np.nan)
    return values
