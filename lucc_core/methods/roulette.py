"""The roulette wheel of `bcs` and `ann-ca`, and the ranked finish that makes their totals exact."""

import numpy as np

from ..allocation.constraints import Constraints
from ..allocation.placement import place_by_suitability
from ..kernels.parallel import kernel
from ..simulation.run import Move
from ..study.areas import CellAreas
from ..study.legend import OUTSIDE
from .published import LogOdds
from .samples import valid_cells


@kernel
def spin(
    weights: np.ndarray, allowed: np.ndarray, strata: np.ndarray, current: np.ndarray, chance: np.ndarray, best: int
) -> np.ndarray:
    """For each cell, a class drawn in proportion to its `weights`, among the `best` that its stratum allows.

    `chance` is uniform from 0 to 1. A cell without any weight keeps its `current` class.
    """
    classes = weights.shape[1]
    drawn, wheel = current.copy(), np.empty(classes)
    for cell in range(current.size):
        for land in range(classes):
            wheel[land] = weights[cell, land] * allowed[strata[cell], land]
        if best < classes:
            # The largest are marked by their sign.
            for _ in range(best):
                top = 0
                for land in range(1, classes):
                    top = land if wheel[land] > wheel[top] else top
                wheel[top] = -abs(wheel[top])
            for land in range(classes):
                wheel[land] = max(-wheel[land], 0)
        left = chance[cell] * wheel.sum()
        for land in range(classes):
            left -= wheel[land]
            if left <= 0 and wheel[land] > 0:
                drawn[cell] = land
                break
    return drawn


def openness(rules: Constraints) -> np.ndarray:
    """(stratum, class): what `spin` multiplies a weight by. It is 0 where barred, and above 1 where favoured."""
    return rules.allowed * np.exp(rules.bonus)


def shuffled(draws: list[tuple[np.ndarray, np.ndarray]], seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The (cells, targets) of all strips in a random order, so that no part of the map is served first."""
    cells, targets = map(np.concatenate, zip(*draws, strict=True))
    order = np.random.default_rng(seed).permutation(cells.size)
    return cells[order], targets[order]


def strata_of(cells: np.ndarray, before: np.ndarray, constraints: Constraints) -> np.ndarray:
    return constraints.zones_of(cells).astype(np.int32) * constraints.classes + before.ravel()[cells]


def units_of(cells: np.ndarray, areas: CellAreas, width: int) -> np.ndarray:
    return np.ones(cells.size, np.int64) if areas.uniform else areas.of_cells(cells, width).units[0]


def planned_change(flows: np.ndarray, constraints: Constraints) -> int:
    """The area that (stratum, class) `flows` move."""
    return int(flows.sum() - flows[np.arange(len(flows)), constraints.class_of_stratum].sum())


@kernel
def grant(rows: np.ndarray, columns: np.ndarray, units: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Which draws, in order, fit in what is left of `quotas[row, column]`. The quotas are used up in place."""
    granted = np.zeros(rows.size, np.bool_)
    for draw in range(rows.size):
        if units[draw] <= quotas[rows[draw], columns[draw]]:
            quotas[rows[draw], columns[draw]] -= units[draw]
            granted[draw] = True
    return granted


def finish(
    move: Move, after: np.ndarray, left: np.ndarray, odds: LogOdds, rules: Constraints, areas: CellAreas, seed: int
) -> np.ndarray:
    """`after` with the flows that are `left` placed by rank, on cells that the step has not changed."""
    if not planned_change(left, rules):
        return after
    free = np.where(after == move.before, after, np.uint8(OUTSIDE))
    placed = place_by_suitability(
        free, left, lambda rows: odds(rows, valid_cells(free, rows)), rules, areas, seed=seed, year=move.year
    )
    return np.where(free == OUTSIDE, after, placed)
