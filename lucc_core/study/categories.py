"""Layers of whole-number codes, such as land cover and zones, as compact maps of indices."""

from collections.abc import Sequence

import numpy as np

from ..cache import cached_arrays, digest
from ..errors import InputError
from ..parallel import in_threads, kernel
from .layers import Layer


def find_codes(layer: Layer, *, limit: int) -> list[int]:
    """The distinct codes in `layer`, in order. Refuses fractions, and more than `limit` codes."""

    def checked(codes: np.ndarray) -> np.ndarray:
        if (fractions := codes[codes != np.rint(codes)]).size:
            raise InputError(
                f"{layer.source} holds {fractions[0]:g}, which is no class code: it looks like a continuous surface, "
                "or was resampled by averaging. Use a classified map, resampled by nearest neighbour."
            )
        if codes.size > limit:
            raise InputError(
                f"{layer.source} holds more than {limit} distinct values, the limit. If it is a continuous surface, "
                "use a classified map instead; otherwise merge some classes."
            )
        return codes

    def scan() -> dict[str, np.ndarray]:
        found = in_threads(lambda rows: checked(_distinct(layer.read(rows).ravel(), limit + 1)), layer.grid.strips)
        return {"codes": checked(np.unique(np.concatenate(found))).astype(np.int64)}

    return cached_arrays("codes", digest(layer.digest, limit), scan)["codes"].tolist()


def read_indices(layer: Layer, codes: Sequence[int], rows: slice | None = None) -> np.ndarray:
    """Each cell's position in the sorted `codes`, or the type's largest value where it has none.

    The type is uint8 for up to 255 codes, and uint16 beyond.
    """
    bands = layer.grid.strips if rows is None else [rows]
    dtype = np.uint8 if len(codes) <= 255 else np.uint16
    top = bands[0].start
    indices = np.empty((bands[-1].stop - top, layer.grid.width), dtype)

    def fill(band: slice) -> None:
        out = indices[band.start - top : band.stop - top].ravel()
        _encode(layer.read(band).ravel(), np.array(codes, np.float64), np.iinfo(dtype).max, out)

    in_threads(fill, bands)
    return indices


@kernel
def _distinct(values: np.ndarray, most: int) -> np.ndarray:
    found, count, previous = np.empty(most), 0, np.nan
    for value in values:
        if value == previous or np.isnan(value):
            continue
        previous = value
        position = _position(found[:count], value)
        if position == count or found[position] != value:
            for later in range(count, position, -1):
                found[later] = found[later - 1]
            found[position] = value
            count += 1
            if count == most:
                break
    return found[:count]


@kernel
def _encode(values: np.ndarray, codes: np.ndarray, outside: int, out: np.ndarray) -> None:
    previous, index = np.nan, outside
    for cell in range(values.size):
        value = values[cell]
        if np.isnan(value):
            out[cell] = outside
            continue
        if value != previous:
            previous, index = value, _position(codes, value)
            if index == codes.size or codes[index] != value:
                index = outside
        out[cell] = index


@kernel
def _position(ordered: np.ndarray, value: float) -> int:
    # np.searchsorted would do, but takes numba seconds to compile.
    low, high = 0, ordered.size
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
