"""Layers of whole-number codes, such as land cover and zones, as compact maps of indices."""

from collections.abc import Callable, Sequence

import numpy as np

from ..cache import cached_arrays, digest
from ..errors import InputError
from ..kernels.parallel import in_threads, kernel
from .layers import Layer

_RECENT = 256
"""How many values the kernels remember, by their low bits. It spares noisy maps a search at every other cell."""
_FEW_CODES_BYTES = 32
"""Up to this size of all codes together, comparing every cell with every code in vectors is quicker still."""
_CHUNK = 2048


def find_codes(layer: Layer, *, limit: int) -> list[int]:
    """The distinct codes in `layer`, in order. Refuses fractions, and more than `limit` codes."""

    def scan() -> dict[str, np.ndarray]:
        return {"codes": scan_codes(layer.read, layer.grid.strips, source=layer.source, limit=limit)}

    return cached_arrays("codes", digest(layer.digest, limit), scan)["codes"].tolist()


def scan_codes(
    read: Callable[[slice], np.ndarray], bands: list[slice], *, source: str, limit: int, nodata: Sequence[float] = ()
) -> np.ndarray:
    """`find_codes` for values of any numeric type, which `read` gives a band of rows at a time."""

    def checked(codes: np.ndarray) -> np.ndarray:
        if (fractions := codes[codes != np.rint(codes)]).size:
            raise InputError(
                f"{source} holds {fractions[0]:g}, which is no class code: it looks like a continuous surface, "
                "or was resampled by averaging. Use a classified map, resampled by nearest neighbour."
            )
        if codes.size > limit:
            raise InputError(
                f"{source} holds more than {limit} distinct values, the limit. If it is a continuous surface, "
                "use a classified map instead; otherwise merge some classes."
            )
        return codes

    def scan(rows: slice) -> np.ndarray:
        found = _distinct(read(rows).ravel(), limit + 1 + len(nodata)).astype(np.float64)
        return checked(found[(found[:, None] != nodata).all(axis=1)])

    return checked(np.unique(np.concatenate(in_threads(scan, bands)))).astype(np.int64)


def read_indices(layer: Layer, codes: Sequence[int], rows: slice | None = None) -> np.ndarray:
    """Each cell's position in the sorted `codes`, or the type's largest value where it has none.

    The type is uint8 for up to 255 codes, and uint16 beyond.
    """
    return encode(layer.read, layer.grid.strips if rows is None else [rows], layer.grid.width, codes)


def encode(read: Callable[[slice], np.ndarray], bands: list[slice], width: int, codes: Sequence[int]) -> np.ndarray:
    """`read_indices` for values of any numeric type, which `read` gives a band of rows at a time."""
    dtype = np.uint8 if len(codes) <= 255 else np.uint16
    top, outside = bands[0].start, np.iinfo(dtype).max
    indices = np.empty((bands[-1].stop - top, width), dtype)

    def fill(band: slice) -> None:
        values, out = read(band).ravel(), indices[band.start - top : band.stop - top].ravel()
        if len(codes) * values.itemsize <= _FEW_CODES_BYTES:
            typed = np.array(codes, np.int64).astype(values.dtype)
            positions = np.flatnonzero(typed == codes)
            _encode_few(values, typed[positions], positions.astype(dtype), outside, out)
        else:
            _encode_many(values, np.array(codes, np.float64), outside, out)

    in_threads(fill, bands)
    return indices


@kernel
def _distinct(values: np.ndarray, most: int) -> np.ndarray:
    found, count = np.empty(most, values.dtype), 0
    recent, unknown = _nothing_recent(values), np.empty(_CHUNK, np.bool_)
    for first in range(0, values.size, _CHUNK):
        chunk = values[first : first + _CHUNK]
        if count * values.itemsize <= _FEW_CODES_BYTES and not _has_others(chunk, found[:count], unknown):
            continue
        for cell in range(chunk.size):
            value = chunk[cell]
            if not _could_be_code(value) or recent[_slot(value)] == value:
                continue
            recent[_slot(value)] = value
            position = _position(found[:count], value)
            if position == count or found[position] != value:
                for later in range(count, position, -1):
                    found[later] = found[later - 1]
                found[position] = value
                count += 1
                if count == most:
                    return found
    return found[:count]


@kernel
def _has_others(values: np.ndarray, codes: np.ndarray, unknown: np.ndarray) -> bool:
    for cell in range(values.size):
        unknown[cell] = _could_be_code(values[cell])
    for code in codes:
        for cell in range(values.size):
            unknown[cell] &= values[cell] != code
    others = False
    for cell in range(values.size):
        others |= unknown[cell]
    return others


@kernel
def _encode_few(values: np.ndarray, codes: np.ndarray, positions: np.ndarray, outside: int, out: np.ndarray) -> None:
    for first in range(0, values.size, _CHUNK):
        chunk, indices = values[first : first + _CHUNK], out[first : first + _CHUNK]
        for cell in range(chunk.size):
            indices[cell] = outside
        for which in range(codes.size):
            # Arithmetic, since a conditional store of bytes does not vectorise on every processor.
            code, drop = codes[which], outside - positions[which]
            for cell in range(chunk.size):
                indices[cell] -= drop * (chunk[cell] == code)


@kernel
def _encode_many(values: np.ndarray, codes: np.ndarray, outside: int, out: np.ndarray) -> None:
    recent, indices = _nothing_recent(values), np.empty(_RECENT, out.dtype)
    for cell in range(values.size):
        value = values[cell]
        if not _could_be_code(value):
            out[cell] = outside
            continue
        slot = _slot(value)
        if recent[slot] != value:
            index = _position(codes, value)
            recent[slot], indices[slot] = value, index if index < codes.size and codes[index] == value else outside
        out[cell] = indices[slot]


@kernel
def _could_be_code(value: float) -> bool:
    # Not NaN, nor one of the huge numbers that stand for "no data".
    return -(2**53) < value < 2**53


@kernel
def _slot(value: float) -> np.uint8:
    return np.uint8(np.int64(value) & (_RECENT - 1))


@kernel
def _nothing_recent(values: np.ndarray) -> np.ndarray:
    # Each slot starts with a value that belongs in another, so nothing matches it.
    recent = np.zeros(_RECENT, values.dtype)
    recent[0] = 1
    return recent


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
