"""Compiled kernels, and the threads that run them on strips of a map.

Kernels are serial and release the GIL. Numba's own `parallel=True` is avoided: its default threading layer aborts
the process when two dashboard sessions call kernels at once.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import current_thread
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ..cache import cache_folder, code_digest
from ..progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

STRIP_CELLS = 1 << 19
_THREAD_NAME = "lucc-kernel"


def kernel(function: Function) -> Function:
    """Compile on first call and keep the machine code in the user's cache, not in the installed package."""
    config: Any = numba.config
    users_choice = config.CACHE_DIR
    # Numba notices a change to the kernel's own file only, not to what it calls, so each version has its own folder.
    config.CACHE_DIR = users_choice or str(cache_folder() / "kernels" / code_digest(Path(__file__).parents[1])[:16])
    try:
        # "contract" allows fused multiply-add only. Reordered sums would make results depend on vector width.
        options: dict[str, Any] = {"nogil": True, "cache": True, "fastmath": {"contract"}, "error_model": "numpy"}
        return cast(Function, numba.njit(**options)(function))
    finally:
        config.CACHE_DIR = users_choice


def inlined(function: Function) -> Function:
    """A function of one cell, written out inside each kernel that calls it."""
    return cast(Function, numba.njit(inline="always")(function))


def strips(height: int, width: int, *, cells: int = STRIP_CELLS) -> list[slice]:
    """Bands of whole rows, of about `cells` cells each. They never depend on the number of threads."""
    rows = max(1, cells // max(width, 1))
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def shifted(rows: slice, by: int) -> slice:
    return slice(rows.start + by, rows.stop + by)


def clipped(bands: Iterable[slice], rows: slice) -> list[slice]:
    """The parts of `bands` that lie within `rows`."""
    parts = (slice(max(band.start, rows.start), min(band.stop, rows.stop)) for band in bands)
    return [part for part in parts if part.start < part.stop]


def thread_count() -> int:
    """The available cores, or `NUMBA_NUM_THREADS`."""
    return cast(Any, numba.config).NUMBA_NUM_THREADS


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], *, task: str = "") -> list[Result]:
    """`work(item)` for each item, in order. A `task` name reports progress."""
    items = list(items)
    # A worker that waited on its own pool could deadlock.
    inline = len(items) < 2 or current_thread().name.startswith(_THREAD_NAME)
    results: Iterator[Result] = map(work, items) if inline else _pool(thread_count()).map(work, items)
    return list(track(results, task, total=len(items)) if task else results)


def copy_of(cover: np.ndarray) -> np.ndarray:
    """A copy of a map, made by all threads: fresh memory is slow to touch."""
    copy = np.empty(cover.shape, cover.dtype)
    in_threads(lambda rows: np.copyto(copy[rows], cover[rows]), strips(*cover.shape, cells=8 * STRIP_CELLS))
    return copy
