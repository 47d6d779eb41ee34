"""The roulette wheel of `bcs` and `ann-ca`, and the granting of its draws."""

import numpy as np

from ..allocation.constraints import Constraints
from ..kernels.parallel import kernel
from ..study.areas import CellAreas


@kernel
def spin(weights: np.ndarray, current: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """For each cell, a class drawn in proportion to its (class, cell) `weights`.

    `chance` is uniform from 0 to 1. A cell without any weight keeps its `current` class.
    """
    drawn, left = current.astype(np.int64), np.zeros(current.size)
    for land in range(len(weights)):
        for cell in range(current.size):
            left[cell] += weights[land, cell]
    left *= chance
    for land in range(len(weights)):
        for cell in range(current.size):
            drawn[cell] = land if (left[cell] >= 0) & (weights[land, cell] > 0) else drawn[cell]
            left[cell] -= weights[land, cell]
    return drawn.astype(np.uint8)


def openness(rules: Constraints) -> np.ndarray:
    """(class, stratum): what the rules multiply a weight by. It is 0 where barred, and above 1 where favoured."""
    return np.ascontiguousarray((rules.allowed * np.exp(rules.bonus)).T, np.float32)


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
