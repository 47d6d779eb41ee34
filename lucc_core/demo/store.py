"""Keep the generated study in the cache, and generate it again when it is incomplete or damaged."""

import ctypes
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from ..cache import cache_folder, digest, file_digest
from ..errors import InputError
from ..kernels.parallel import in_threads

SEED = 2014
FINEST_METRES, COARSEST_METRES = 30, 2000


def demo_study_file(cell_metres: int) -> Path:
    """The `study.toml` of the Zhejiang demo, which is generated on first use.

    Parameters
    ----------
    cell_metres
        The width of a cell, from 30 to 2000. Every size shows the same landscape.
    """
    if not FINEST_METRES <= cell_metres <= COARSEST_METRES:
        raise InputError(f"The demo has no cells of {cell_metres} m. Choose {FINEST_METRES} to {COARSEST_METRES} m.")
    folder = cache_folder() / "demo" / f"zhejiang-{cell_metres}m-{digest(SEED, _recipe())[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Written last, so a start that was killed leaves none that matches.
    seal = folder.with_suffix(".sha256")
    with FileLock(folder.with_suffix(".lock")):
        if not (seal.is_file() and seal.read_bytes() == _contents(folder)):
            from .writing import write_study

            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            write_study(folder, cell_metres, SEED)
            seal.write_bytes(_contents(folder))
            _release_freed_memory()
    return folder / "study.toml"


def _release_freed_memory() -> None:
    """glibc would keep the half gigabyte that the tiles took, and the large arrays of a fit cannot use it."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _recipe() -> list[bytes]:
    """The generator's source and its geography."""
    sources = [*files(__package__).iterdir(), *(files("lucc_data") / "zhejiang").iterdir()]
    return [source.read_bytes() for source in sorted(sources, key=lambda source: source.name) if source.is_file()]


def _contents(folder: Path) -> bytes:
    """The hash of the study's own files. Those that a GIS or file browser leaves beside them do not count."""
    paths = sorted(path for pattern in ("*.tif", "*.csv", "*.toml") for path in folder.glob(pattern))
    return digest([path.name for path in paths], in_threads(file_digest, paths)).encode()
