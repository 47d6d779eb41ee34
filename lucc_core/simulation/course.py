"""Where a run's map is while the run goes on, and where its changes are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from ..allocation.changes import Changes
from ..allocation.constraints import Constraints
from ..kernels.counting import Crosstab, cross_tabulate
from ..kernels.parallel import STRIP_CELLS, copy_of, in_threads, shifted, strips
from ..study.areas import CellAreas
from ..study.study import Study

_COUNTED_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Move:
    """What an allocation rule is asked to do in one step.

    Attributes
    ----------
    before
        The map at `from_year`. It must not be written to, nor kept beyond the step.
    flows
        The area units to go from each stratum to each class. Its column sums are the class totals to reach.
    just_changed
        The sorted flat indices of the cells that the previous step changed.
    foreign
        By class: the area units on this map that belong to other zones, and are only there to be seen.
    """

    from_year: int
    year: int
    before: np.ndarray
    flows: np.ndarray
    just_changed: np.ndarray
    foreign: np.ndarray | int = 0

    @property
    def sizes(self) -> np.ndarray:
        """By class: the area units, at `from_year`, of the land that this move is for."""
        return self.flows.sum(axis=1).reshape(-1, self.flows.shape[1]).sum(axis=0) - self.foreign


Automaton = Callable[[Move], Changes]
"""One run's allocation rule. It is called for each step in turn."""


def by_maps(advance: Callable[[Move], np.ndarray]) -> Automaton:
    """The rule of a method that gives a new map for each step."""
    return lambda move: Changes.between(move.before, advance(move))


@dataclass(frozen=True)
class Effect:
    """What a step adds to three tables. Their columns are the class now; their rows are as named."""

    by_last_class: Crosstab
    by_start_class: Crosstab
    by_zone: Crosstab

    @classmethod
    def of(
        cls, changes: Changes, maps: Sequence[np.ndarray], top: int, strata: tuple[int, ...], areas: CellAreas
    ) -> "Effect":
        """`maps` are that before the step, the start map and the zone map, from row `top` on."""
        (zones, classes), width = strata, maps[0].shape[1]

        def count(part: slice) -> Effect:
            own, sizes = changes.cells[part] - np.int64(top * width), areas.of_cells(changes.cells[part], width)
            # A single row of zones stands for all.
            left, began, zone = (layer.take(own, mode="clip")[None] for layer in maps)

            def moved(rows: np.ndarray, size: int) -> Crosstab:
                gained = cross_tabulate([rows, changes.classes[None, part]], [size, classes], sizes)
                return gained - cross_tabulate([rows, left], [size, classes], sizes)

            return cls(moved(left, classes), moved(began, classes), moved(zone, zones))

        return reduce(add, in_threads(count, strips(max(len(changes), 1), 1, cells=_COUNTED_AT_ONCE)))

    def __add__(self, other: "Effect") -> "Effect":
        return Effect(*map(add, vars(self).values(), vars(other).values()))


@dataclass
class Replay(ABC):
    """A run's maps, rebuilt from its changes."""

    study: Study

    @abstractmethod
    def start(self, rows: slice) -> np.ndarray: ...

    @abstractmethod
    def changes(self, step: int, rows: slice) -> Changes:
        """Those of the step with this index, or at least those in `rows`."""

    def cover(self, steps: int, rows: slice | None = None) -> np.ndarray:
        """The map after so many steps, or a band of its rows."""
        rows = slice(*(rows or slice(None)).indices(self.study.grid.height)[:2])
        cover = np.empty((rows.stop - rows.start, self.study.grid.width), np.uint8)

        def rebuild(band: slice) -> None:
            there = shifted(band, rows.start)
            cover[band] = self.start(there)
            for step in range(steps):
                self.changes(step, there).paint(cover[band], there.start)

        in_threads(rebuild, strips(*cover.shape, cells=4 * STRIP_CELLS))
        return cover


Spread = Callable[[Callable[[Any], Any], Sequence[Any]], object]
"""It calls a function for each item, in any order and any place."""


class Course(ABC):
    """It is made for one run. Other threads may read `replay` while it advances."""

    replay: Replay

    @abstractmethod
    def advance(self, from_year: int, year: int, flows: np.ndarray) -> Effect:
        """Place the (stratum, class) `flows` of the next step, and keep its changes."""

    @abstractmethod
    def end(self) -> None:
        """Let go of all but `replay`."""

    @contextmanager
    def writing(self, folder: Path) -> Iterator[tuple[Path, Spread]]:
        """Where to write maps, and who writes them, so that they end up in `folder`."""
        yield folder, lambda write, items: in_threads(write, items, task="Writing maps")


@dataclass
class _LocalReplay(Replay):
    steps: list[Changes] = field(default_factory=list)

    def start(self, rows: slice) -> np.ndarray:
        return self.study.start_cover[rows]

    def changes(self, step: int, rows: slice) -> Changes:
        return self.steps[step]


class LocalCourse(Course):
    """In this process, on one map that each step paints over."""

    replay: _LocalReplay

    def __init__(self, study: Study, constraints: Constraints, automaton: Automaton) -> None:
        self.replay, self._constraints = _LocalReplay(study), constraints
        self._automaton, self._cover = automaton, study.start_cover

    def advance(self, from_year: int, year: int, flows: np.ndarray) -> Effect:
        study, steps, rules = self.replay.study, self.replay.steps, self._constraints
        if len(steps) == 1:
            self._cover = copy_of(self._cover)
        just_changed = steps[-1] if steps else Changes()
        just_changed.paint(self._cover)
        changes = self._automaton(Move(from_year, year, self._cover, flows, just_changed.cells.astype(np.int64)))
        maps = self._cover, study.start_cover, rules.zone_map
        effect = Effect.of(changes, maps, 0, rules.start_strata.shape, study.grid.areas)
        steps.append(changes)
        return effect

    def end(self) -> None:
        del self._automaton, self._cover
