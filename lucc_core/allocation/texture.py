"""Calibrate the noise, so that new patches resemble those of the last observed interval."""

from dataclasses import replace
from functools import cache, reduce
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter

from ..kernels.counting import cross_tabulate
from ..kernels.parallel import shifted
from ..potential.scores import Scorer
from ..potential.surface import Surface, Texture
from ..potential.surroundings import BLOCK
from ..study.areas import CellAreas
from ..study.legend import OUTSIDE
from ..study.study import Study
from .constraints import Constraints
from .flows import whole_numbers
from .pattern import Pattern
from .placement import place_flows, scored_land

TEMPERATURES = (0.1, 0.2, 0.3, 0.45, 0.7)
GRAINS = (0.6, 1.2)
SEEDINGS = (0.0, 0.003, 0.01, 0.03)
# Each of these counts as one unit of misfit: in edge density, in log patch size, and in the share of edge growth.
_EDGE_TOLERANCE, _SIZE_TOLERANCE, _SHARE_TOLERANCE = 0.1, 1.0, 0.15
# Chance lowers the figure of merit, so these count as one too: of temperature, and of change that seeds move.
_TEMPERATURE_COST, _SEEDING_COST = 0.07, 0.05
_WINDOW = 512
_STEPS = 2


def fit_texture(study: Study, scorer: Scorer, rows: slice, columns: slice) -> Texture:
    """Repeat the last interval's rates of change in a window, and keep the noise that looks most like it."""
    scorer, classes = scorer.window(shifted(rows, -scorer.top), columns), len(study.legend)
    start, former = scorer.start, study.cover(study.years[-2], rows)[:, columns]
    observed, moved = Pattern.measure(former, start), cross_tabulate([former, start], [classes] * 2).cells
    if np.isnan(observed.patch_cells):
        return Texture(TEMPERATURES[0], GRAINS[0])
    rates = moved / np.maximum(moved.sum(axis=1, keepdims=True), 1) / _STEPS
    rates += np.diag(1 - rates.sum(axis=1))
    start_strips, areas = scorer.score_strips(), CellAreas.equal(len(start), 1)

    @cache
    def simulate(texture: Texture) -> Pattern:
        strips, before, after = start_strips, start, start
        for _ in range(_STEPS):
            strips, before = scorer.after_change(strips, np.flatnonzero(before != after), after), after
            sizes = cross_tabulate([before], [classes]).cells
            no_rules, flows = Constraints(np.zeros_like(start[:1]), sizes[None], []), rates * sizes[:, None]
            land, surface = scored_land(before, strips, no_rules, areas), Surface(scorer.weights.table, texture)
            place_flows(land, whole_numbers(flows, sizes), surface, no_rules, seed=0, year=0)
            after = land.granted.applied_to(before)
        return Pattern.measure(start, after)

    def noise_cost(texture: Texture) -> float:
        return _misfit(simulate(texture), observed) + texture.temperature / _TEMPERATURE_COST

    unseeded = min((Texture(*pair) for pair in product(TEMPERATURES, GRAINS)), key=noise_cost)

    def seeding_cost(texture: Texture) -> float:
        moved_off_edges = max(simulate(unseeded).edge_share - simulate(texture).edge_share, 0)
        return noise_cost(texture) + moved_off_edges / _SEEDING_COST

    return min((replace(unseeded, seeding=share) for share in SEEDINGS), key=seeding_cost)


def _misfit(simulated: Pattern, observed: Pattern) -> float:
    # Edge density may hold steady or rise as it did. A fall, kept up for decades, would end in blobs.
    fitting_ratio = np.clip(simulated.edge_ratio, 1, max(observed.edge_ratio, 1))
    gaps = [
        (simulated.edge_ratio - fitting_ratio) / _EDGE_TOLERANCE,
        np.log(simulated.patch_cells / observed.patch_cells) / _SIZE_TOLERANCE,
        (simulated.edge_share - observed.edge_share) / _SHARE_TOLERANCE,
    ]
    return float(np.nansum(np.square(gaps)))


def recent_activity(scorer: Scorer) -> np.ndarray:
    """A byte for each block: how much changed near it in the last interval."""
    return reduce(np.maximum, scorer.momentum.nearby.transpose(2, 0, 1)) * (scorer.start[::BLOCK, ::BLOCK] != OUTSIDE)


def busiest_window(activity: np.ndarray, shape: tuple[int, int]) -> tuple[slice, slice]:
    middle = np.unravel_index(
        uniform_filter(activity, _WINDOW // BLOCK, np.float32, "constant").argmax(), activity.shape
    )
    window = []
    for block, size in zip(middle, shape, strict=True):
        first = max(min(int(block) * BLOCK - _WINDOW // 2, size - _WINDOW), 0) // BLOCK * BLOCK
        window.append(slice(first, min(first + _WINDOW, size)))
    return window[0], window[1]
