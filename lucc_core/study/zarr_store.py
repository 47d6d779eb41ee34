"""Maps in a Zarr store, read on demand. xarray reads them, since GDAL lacks the codecs of format 3."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from ..cache import digest, file_digest
from ..errors import InputError, suggest
from .arrays import unpack
from .findings import listed
from .grid import Grid
from .rasters import Layer, RasterFile, with_nan

_MARKS = ("zarr.json", ".zgroup", ".zarray")


def is_store(path: Path) -> bool:
    return any((path / name).exists() for name in _MARKS)


def store_digest(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return digest({path.relative_to(folder).as_posix(): file_digest(path) for path in files})


def band_labels(path: Path) -> dict[str, list[str]]:
    """For each variable of maps, what each band is called: its coordinate, with a date as its year."""
    labels = {}
    for name, values in _open(path).items():
        stack = unpack(values, str(path))[0]
        along = xr.decode_cf(stack.coords.to_dataset()).get(stack.dims[0]) if stack.ndim == 3 else None
        if along is None or stack.dims[0] not in stack.coords:
            labels[str(name)] = [""] * (len(stack) if stack.ndim == 3 else 1)
        else:
            labels[str(name)] = list(map(str, (along.dt.year if hasattr(along, "dt") else along).to_numpy()))
    return labels


def _open(path: Path) -> xr.Dataset:
    with _reading(path):
        store = xr.open_zarr(path, chunks=None, consolidated=False, decode_coords="all", decode_times=False)
    return store.drop_vars([name for name, values in store.items() if values.ndim < 2])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path} cannot be read as a Zarr store of maps ({' '.join(str(error).split())}). "
            "Copy it again, or write it with xarray's to_zarr."
        ) from error


class ZarrMap(Layer):
    """One map of a store. `band` counts along the dimension before the rows and columns, from 1."""

    def __init__(self, path: Path, *, band: int = 1, variable: str | None = None, nodata: Sequence[float] = ()) -> None:
        self.path, self.source, self._band = path, str(path), band
        if is_store(path.parent) and not variable:
            path, variable = path.parent, path.name
        store = _open(path)
        maps = list(map(str, store))
        if not variable and len(maps) != 1:
            choice = f'Choose one, as in variable = "{maps[0]}".' if maps else "Give a store of maps."
            raise InputError(f"{path} holds {listed(maps) if maps else 'no map'}. {choice}")
        if (variable := variable or maps[0]) not in maps:
            raise InputError(f"{path} has no variable {variable!r}. {suggest(variable, maps)}")
        values, transform, crs, declared = unpack(store[variable], self.source)
        if values.ndim > 3 or not 1 <= band <= (len(values) if values.ndim == 3 else 1):
            raise InputError(f"{variable} in {path} has the shape {values.shape}, so it has no map as band {band}.")
        self._values = values.variable[band - 1] if values.ndim == 3 else values.variable
        self._chunks, self._nodata = path / variable, [*nodata, *declared]
        # GDAL writes the CRS into an attribute of its own.
        crs = crs or values.attrs.get("_CRS", {}).get("wkt")
        self.grid = Grid(values.shape[-2], values.shape[-1], transform, None).with_crs(crs)

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        with _reading(self.path):
            return with_nan(self._values[rows, columns].to_numpy(), self._nodata)

    @cached_property
    def digest(self) -> str:
        return digest(store_digest(self._chunks), self.grid, self._band, self._nodata)


def open_raster(path: Path, *, band: int, variable: str | None, nodata: Sequence[float]) -> RasterFile | ZarrMap:
    return (ZarrMap if is_store(path) else RasterFile)(path, band=band, variable=variable, nodata=nodata)
