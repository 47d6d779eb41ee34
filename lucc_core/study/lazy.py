"""xarray variables whose values are computed only when, and only where, they are asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing


class _LazyMaps(BackendArray):
    def __init__(self, read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._read, self.shape, self.dtype = read, shape, np.dtype(dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._window)

    def _window(self, key: tuple[Any, ...]) -> np.ndarray:
        *layers, rows, columns = (np.arange(size)[part] for size, part in zip(self.shape, key, strict=True))
        values = np.empty((*(layer.size for layer in layers), *rows.shape, *columns.shape), self.dtype)
        if values.size:
            band = slice(int(rows.min()), int(rows.max()) + 1)
            for position in np.ndindex(values.shape[: len(layers)]):
                chosen = (int(layer.flat[at]) for layer, at in zip(layers, position, strict=True))
                values[position] = self._read(*chosen, band)[:, key[-1]][rows - band.start]
        return values.reshape([size for axis in (*layers, rows, columns) for size in axis.shape])


def lazy_variable(
    read: Callable[..., np.ndarray], sizes: dict[str, int], dtype: DTypeLike, **attrs: object
) -> xr.Variable:
    """A variable that calls `read(rows)`, or `read(position, rows)` if a dimension comes before `y` and `x`."""
    values = indexing.LazilyIndexedArray(_LazyMaps(read, tuple(sizes.values()), dtype))
    return xr.Variable(tuple(sizes), values, attrs)
