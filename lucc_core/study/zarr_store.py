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
from .rasters import Layer, with_nan

_MARKS = ("zarr.json", ".zgroup", ".zarray")


def is_store(path: Path) -> bool:
    return any((path / name).exists() for name in _MARKS)


def store_digest(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return digest({path.relative_to(folder).as_posix(): file_digest(path) for path in files})


class ZarrMap(Layer):
    """One map of a store. `band` counts along the dimension before the rows and columns, from 1."""

    def __init__(self, path: Path, *, band: int = 1, variable: str | None = None, nodata: Sequence[float] = ()) -> None:
        self.path, self.source, self._band = path, str(path), band
        if is_store(path.parent) and not variable:
            path, variable = path.parent, path.name
        with self._reading():
            store = xr.open_zarr(path, chunks=None, consolidated=False, decode_coords="all", decode_times=False)
        maps = [str(name) for name, values in store.data_vars.items() if values.ndim > 1]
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

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{self.path} cannot be read as a Zarr store of maps ({' '.join(str(error).split())}). "
                "Copy it again, or write it with xarray's to_zarr."
            ) from error

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        with self._reading():
            return with_nan(self._values[rows, columns].to_numpy(), self._nodata)

    @cached_property
    def digest(self) -> str:
        return digest(store_digest(self._chunks), self.grid, self._band, self._nodata)
