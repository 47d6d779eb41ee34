"""Results kept in the user's cache directory, under the hash of all that they depend on."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

Arrays = dict[str, np.ndarray]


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


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`; computed once, even by several processes, and again if damaged."""
    path = cache_folder() / kind / f"{key}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            with path.open("rb") as file, np.load(file) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, BadZipFile):
            pass
        arrays = compute()
        np.savez(path, allow_pickle=False, **arrays)
        return arrays
