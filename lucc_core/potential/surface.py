"""Scores for a whole map, in the form that allocation sweeps: one byte for each class and valid cell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..kernels.parallel import clipped, in_threads, kernel, strips

POINTS_PER_LOGIT = 10
_FRESH_YEARS = 10
# Strong noise needs a coarse grain, or it scatters single cells instead of hamlets.
_DISPERSED_TEMPERATURE, _DISPERSED_GRAIN = 0.7, 1.5


@dataclass(frozen=True)
class Strip:
    """The scores of a band of rows.

    Attributes
    ----------
    static
        (class, valid cell) points by which turning into the class beats staying. Runs share it.
    overlay_cells, overlay
        The flat indices of the cells that one run has scored again, in order, and their (cell, class) points.
    """

    rows: slice
    static: np.ndarray
    overlay_cells: np.ndarray
    overlay: np.ndarray

    def overlaid(self, cells: np.ndarray, scores: np.ndarray) -> "Strip":
        """The strip with new (class, cell) `scores` at the sorted `cells`."""
        return Strip(self.rows, self.static, *_merge(self.overlay_cells, self.overlay, cells, scores))


@dataclass(frozen=True)
class Drift:
    """What changed drivers add, on square blocks of `1 << shift` cells a side.

    `points` is by (target class, block row, block column, class).
    """

    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0, 0), np.int8))
    shift: int = 0


@dataclass(frozen=True)
class Texture:
    """The noise added to the scores.

    Attributes
    ----------
    temperature
        Its strength. At 1 it is the classic roulette wheel, and at 0 pure ranking.
    grain
        The distance in cells over which it is alike: the width of the Gaussian that smooths it.
    seeding
        The share of the land, in small spots, where a patch can start far from any edge.
    coarse_temperature
        The strength of a second noise, 3.5 times as wide.
    """

    temperature: float
    grain: float = 0.0
    seeding: float = 0.0
    coarse_temperature: float = 0.0

    def after(self, years: int) -> "Texture":
        """The texture `years` into a run. What the start map says of a place fades, and coarse noise fills in.

        Without it, decades of growth along edges would round every patch into a blob.
        """
        return replace(self, coarse_temperature=float(np.clip((np.sqrt(years / _FRESH_YEARS) - 1) / 2, 0, 1)))


@dataclass(frozen=True)
class Surface:
    """What a step adds to the strips' scores. `table` is log odds by (class, target class, its neighbours)."""

    table: np.ndarray
    texture: Texture
    drift: Drift = field(default_factory=Drift)

    def dispersed(self, amount: float) -> "Surface":
        """The surface for growth from compact (−1: no noise, twice the pull of neighbours) to dispersed (1)."""
        usual, kept, added = self.texture, 1 + min(amount, 0), max(amount, 0)
        texture = Texture(
            usual.temperature * kept + _DISPERSED_TEMPERATURE * added,
            usual.grain + max(_DISPERSED_GRAIN - usual.grain, 0) * added,
            usual.seeding * kept,
            usual.coarse_temperature * kept,
        )
        return replace(self, table=self.table * 2.0**-amount, texture=texture)


def lay_strips(
    shape: tuple[int, ...], score: Callable[[slice], np.ndarray], *, part: slice | None = None, task: str = ""
) -> list[Strip]:
    """Strips of the (class, cell) points that `score(rows)` gives for the valid cells of those rows.

    They cover the map, or the rows `part`.
    """

    def lay(rows: slice) -> Strip:
        static = score(rows)
        return Strip(rows, static, np.empty(0, np.uint32), np.empty((0, len(static)), np.int8))

    return in_threads(lay, clipped(strips(*shape), part or slice(0, shape[0])), task=task)


@kernel
def to_points(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From (class, cell) log odds to the points by which each class beats the cell's own."""
    scores, staying = np.empty(logits.shape, np.int8), np.empty(classes.size, np.float32)
    for cell in range(classes.size):
        staying[cell] = logits[classes[cell], cell]
    for target in range(logits.shape[0]):
        for cell in range(classes.size):
            points = np.rint((logits[target, cell] - staying[cell]) * np.float32(POINTS_PER_LOGIT))
            scores[target, cell] = np.int32(min(max(points, np.float32(-127)), np.float32(127)))
    return scores


@kernel
def _merge(
    old_cells: np.ndarray, old: np.ndarray, new_cells: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of both in order, with their scores. Where both have a cell, the new scores stand."""
    cells = np.empty(old_cells.size + new_cells.size, np.uint32)
    scores = np.empty((cells.size, old.shape[1]), np.int8)
    from_old = from_new = size = 0
    while from_old < old_cells.size or from_new < new_cells.size:
        if from_new == new_cells.size or (from_old < old_cells.size and old_cells[from_old] < new_cells[from_new]):
            cells[size] = old_cells[from_old]
            for target in range(old.shape[1]):
                scores[size, target] = old[from_old, target]
            from_old += 1
        else:
            cells[size] = new_cells[from_new]
            for target in range(old.shape[1]):
                scores[size, target] = new[target, from_new]
            from_old += from_old < old_cells.size and old_cells[from_old] == new_cells[from_new]
            from_new += 1
        size += 1
    return cells[:size], scores[:size]
