"""Layers made from other layers: recoded, cut to a boundary, or computed once and kept."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..cache import cached_file, digest, file_digest
from ..kernels.parallel import in_threads
from .layers import Layer

_RECIPES = ("terrain.py", "ground.py", "distances.py", "vectors.py", "alignment.py")


class Stored(Layer):
    """A layer that is slow to compute, kept in the cache as raw rows."""

    def __init__(self, layer: Layer, *, dtype: type[np.floating] = np.float32) -> None:
        self._layer, self.grid, self.source, self._dtype = layer, layer.grid, layer.source, np.dtype(dtype)
        self._row_bytes = self.grid.width * self._dtype.itemsize
        self._path = self._store()

    def _store(self) -> Path:
        return cached_file("layers", f"{self.digest}.raw", self._write)

    def _write(self, path: Path) -> None:
        def write(rows: slice) -> None:
            with path.open("r+b") as file:
                file.seek(rows.start * self._row_bytes)
                file.write(np.ascontiguousarray(self._layer.read(rows), self._dtype).data)

        path.write_bytes(b"")
        # The first strip goes alone, so that what all strips share is prepared once.
        write(self.grid.strips[0])
        in_threads(write, self.grid.strips[1:], task=f"Deriving a layer from {Path(self.source).name}")

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        rows, _ = self.grid.window(rows, columns)
        shape = rows.stop - rows.start, self.grid.width
        if not self._path.exists():  # the cache was pruned while the study was open
            self._path = self._store()
        values = np.fromfile(self._path, self._dtype, math.prod(shape), offset=rows.start * self._row_bytes)
        return values.reshape(shape)[:, columns]

    @cached_property
    def digest(self) -> str:
        recipes = [file_digest(Path(__file__).with_name(name)) for name in _RECIPES]
        return digest(self._layer.digest, self._dtype, recipes)


class Reclassified(Layer):
    """`layer` with each code in `recoding` replaced. NaN as the new code drops the cells."""

    def __init__(self, layer: Layer, recoding: Mapping[int, float]) -> None:
        self._layer, self.grid, self.source = layer, layer.grid, layer.source
        self._old, self._new = np.array(sorted(recoding.items()), np.float64).T

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        values = self._layer.read(rows, columns)
        position = np.searchsorted(self._old[:-1], values)
        return np.where(self._old[position] == values, self._new[position], values)

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self._old, self._new)


class Masked(Layer):
    """`layer` only where `area` holds one of `codes`."""

    def __init__(self, layer: Layer, area: Layer, codes: Sequence[float]) -> None:
        self._layer, self._area, self._codes = layer, area, list(codes)
        self.grid, self.source = layer.grid, layer.source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        values = self._layer.read(rows, columns)
        values[~np.isin(self._area.read(rows, columns), self._codes)] = np.nan
        return values

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self._area.digest, self._codes)
