"""Results kept in the user's cache directory, under the hash of all that they depend on."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from .errors import InputError

Arrays = dict[str, np.ndarray]

MOST_BYTES = 8 << 30
"""Of one kind of entry. Past it, those that were not used for longest go, unless they were used in the last day."""
_DAY_SECONDS = 86_400
_LARGE_BYTES = 1 << 20


def cache_folder() -> Path:
    """`LUCC_CACHE`, or else the platform's cache directory."""
    return Path(os.environ.get("LUCC_CACHE") or user_cache_path("lucc-studio", appauthor=False))


def digest(*parts: object) -> str:
    """The SHA-256 of arrays and plain values."""

    def describe(value: object) -> object:
        if isinstance(value, np.ndarray):
            return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
        return str(value)

    return hashlib.sha256(json.dumps(parts, default=describe).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(folder: Path) -> str:
    """The hash of the Python source in and below `folder`, for results that depend on it."""
    return digest([file_digest(source) for source in sorted(folder.rglob("*.py"))])


def cached_file(kind: str, name: str, write: Callable[[Path], object]) -> Path:
    """The file that `write(path)` makes: once, even for several processes, and again if it is damaged.

    Its hash is stored last, so a file that a killed process or a full disk left behind is never taken for whole.
    """
    path = cache_folder() / kind / name
    seal, unfinished = path.with_suffix(".sha256"), path.with_stem(f"{path.stem}-unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (path.is_file() and seal.is_file() and seal.read_bytes() == file_digest(path).encode()):
                try:
                    write(unfinished)
                    unfinished.replace(path)
                finally:
                    unfinished.unlink(missing_ok=True)
                seal.write_bytes(file_digest(path).encode())
                if path.stat().st_size >= _LARGE_BYTES:
                    _prune(path.parent, path.suffix)
            with suppress(PermissionError):  # another user's entry
                path.touch()
    except OSError as error:
        if error.errno is None:  # not from the system, but from a reader inside `write`
            raise
        raise InputError(
            f"Cannot write to the cache, {cache_folder()}: {error.strerror}. "
            "Make room there, or set LUCC_CACHE to a writable folder."
        ) from error
    return path


def _prune(folder: Path, suffix: str) -> None:
    with suppress(OSError):  # another process is pruning too
        kept_bytes, entries = 0, [(path, path.stat()) for path in folder.glob(f"*{suffix}")]
        for path, entry in sorted(entries, key=lambda pair: -pair[1].st_mtime):
            kept_bytes += entry.st_size
            if kept_bytes > MOST_BYTES and entry.st_mtime < time.time() - _DAY_SECONDS:
                path.unlink()


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`, which `compute` gives if they are not there yet."""
    path = cached_file(kind, f"{key}.npz", lambda path: np.savez(path, allow_pickle=False, **compute()))
    with np.load(path) as stored:
        return dict(stored)
