"""The cells that a step changes. Allocation gives these, and a run keeps these, in place of whole maps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..kernels.parallel import copy_of, in_threads, kernel, strips


@dataclass(frozen=True)
class Changes:
    """Sorted flat indices into the study's grid, and the class that each cell takes."""

    cells: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))
    classes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))

    @classmethod
    def of(cls, cells: np.ndarray, classes: np.ndarray) -> "Changes":
        """From distinct cells in any order."""
        packed = cells.astype(np.int64) << 8 | classes
        packed.sort()
        return cls((packed >> 8).astype(np.uint32), packed.astype(np.uint8))

    @classmethod
    def between(cls, before: np.ndarray, after: np.ndarray) -> "Changes":
        def differing(rows: slice) -> Changes:
            own = np.flatnonzero(before[rows] != after[rows])
            return cls((own + rows.start * before.shape[1]).astype(np.uint32), after[rows].ravel()[own])

        return cls.joined(in_threads(differing, strips(*before.shape)))

    @classmethod
    def joined(cls, parts: Iterable["Changes"]) -> "Changes":
        """Of bands of rows, from top to bottom."""
        parts = [cls(), *parts]
        return cls(np.concatenate([part.cells for part in parts]), np.concatenate([part.classes for part in parts]))

    def __len__(self) -> int:
        return self.cells.size

    def __getitem__(self, chosen: slice | np.ndarray) -> "Changes":
        return Changes(self.cells[chosen], self.classes[chosen])

    def __or__(self, other: "Changes") -> "Changes":
        if not (self and other):
            return self or other
        both = Changes.joined([self, other])
        return Changes.of(both.cells, both.classes)

    def within(self, rows: slice, width: int) -> "Changes":
        return self[slice(*self.cells.searchsorted(np.array([rows.start * width, rows.stop * width], np.uint32)))]

    def holds(self, cells: np.ndarray) -> np.ndarray:
        """Whether each of `cells` is among the changes, of which there must be some."""
        return self.cells.take(self.cells.searchsorted(cells.astype(np.uint32)), mode="clip") == cells

    def paint(self, cover: np.ndarray, top: int = 0) -> np.ndarray:
        """Write those that fall on `cover`, which holds the map's rows from `top` on, and return it."""
        height, width = cover.shape
        own = self.within(slice(top, top + height), width)
        _paint(cover.reshape(-1, copy=False), own.cells, np.uint32(top * width), own.classes)
        return cover

    def applied_to(self, before: np.ndarray) -> np.ndarray:
        return self.paint(copy_of(before))


@kernel
def _paint(cover: np.ndarray, cells: np.ndarray, first: np.uint32, classes: np.ndarray) -> None:
    for place in range(cells.size):
        cover[cells[place] - first] = classes[place]
