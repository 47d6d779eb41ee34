"""Place flows on the cells of highest score: all of `lcm`'s, and those that the roulette leaves."""

from itertools import chain

import numpy as np

from ..allocation.constraints import Constraints
from ..allocation.placement import place_flows, scored_land
from ..kernels.parallel import in_threads
from ..potential.neighbourhood import NEIGHBOURS
from ..potential.surface import Strip, Surface, Texture, lay_strips, to_points
from ..simulation.course import Move
from ..study.grid import Grid
from ..study.legend import OUTSIDE
from .perceptron import in_batches
from .published import LogOdds
from .roulette import planned_change
from .samples import valid_cells


def place_by_rank(
    cover: np.ndarray, flows: np.ndarray, odds: LogOdds, rules: Constraints, grid: Grid, *, seed: int, year: int
) -> np.ndarray:
    """`cover` after `flows`. Scores are ranked to a tenth, within ±12.7 of that of the cell's own class."""

    def lay(band: slice) -> list[Strip]:
        score = odds(band)

        def points(cells: np.ndarray) -> np.ndarray:
            return to_points(score(cells), cover.ravel()[cells])

        return lay_strips(cover.shape, lambda rows: in_batches(points, valid_cells(cover, rows)), part=band)

    no_table = np.zeros((rules.classes, rules.classes, NEIGHBOURS + 1))
    land = scored_land(cover, list(chain(*in_threads(lay, grid.strips))), rules, grid.areas)
    place_flows(land, flows, Surface(no_table, Texture(0.0)), rules, seed=seed, year=year)
    return land.granted.applied_to(cover)


def finish(
    move: Move, after: np.ndarray, left: np.ndarray, odds: LogOdds, rules: Constraints, grid: Grid, seed: int
) -> np.ndarray:
    """`after` with the flows that are `left` placed by rank, on cells that the step has not changed."""
    if not planned_change(left, rules):
        return after
    free = np.where(after == move.before, after, np.uint8(OUTSIDE))
    placed = place_by_rank(free, left, odds, rules, grid, seed=seed, year=move.year)
    np.copyto(placed, after, where=free == OUTSIDE)
    return placed
