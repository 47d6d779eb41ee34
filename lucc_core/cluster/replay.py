"""A tiled run's changes, which the workers write into the cache folder. They outlive the cluster, but not the run."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..allocation.changes import Changes
from ..cache import cache_folder
from ..errors import InputError
from ..kernels.parallel import clipped
from ..simulation.course import Replay
from ..study.study import Study

_PARTS = (".cells.npy", ".classes.npy")


@dataclass
class StoredReplay(Replay):
    """`tiles` are the rows of each tile."""

    tiles: list[slice]
    folder: Path

    @classmethod
    def create(cls, study: Study, tiles: list[slice]) -> "StoredReplay":
        (parent := cache_folder().resolve() / "runs").mkdir(parents=True, exist_ok=True)
        replay = cls(study, tiles, Path(tempfile.mkdtemp(dir=parent)))
        # Workers may run as other users. A copy in a worker has no finalizer, so it removes nothing.
        shutil.copymode(parent, replay.folder)
        weakref.finalize(replay, shutil.rmtree, replay.folder, ignore_errors=True)
        return replay

    def path(self, step: int, tile: slice) -> Path:
        return self.folder / f"step{step}-row{tile.start}"

    def start(self, rows: slice) -> np.ndarray:
        return self.study.cover(self.study.start_year, rows)

    def changes(self, step: int, rows: slice) -> Changes:
        paths = (self.path(step, tile) for tile in self.tiles if clipped([tile], rows))
        stored = (Changes(*(np.load(path.with_suffix(part), mmap_mode="r") for part in _PARTS)) for path in paths)
        return Changes.joined(changes.within(rows, self.study.grid.width) for changes in stored)


def store_changes(changes: Changes, path: Path) -> None:
    try:
        for part, values in zip(_PARTS, (changes.cells, changes.classes), strict=True):
            np.save(path.with_suffix(part), values)
    except OSError as error:
        raise InputError(
            f"A worker cannot write to {path.parent}: {error.strerror or error}. "
            "Set LUCC_CACHE to a folder with room, which the workers have under the same path."
        ) from error
