"""One step's market: estimate prices on a sample, sweep the map for bids, and grant the best."""

import math
from dataclasses import dataclass

import numpy as np

from ..parallel import in_threads
from ..potential.surface import Strip, Surface
from ..study.areas import CellAreas
from .constraints import Constraints
from .noise import noise_tile
from .prices import estimate_prices
from .sweep import CLOSED, COUNTS, NEVER, UNITS_PER_LOGIT, Scene, read_bids, settle, sweep

_SAMPLE_CELLS = 24_000
_WIDEST_STRIDE = 32


@dataclass(frozen=True)
class Market:
    """`sample_scores` is by (target, sampled cell), and `CLOSED` where the rules bar the move."""

    before: np.ndarray
    surface: Surface
    constraints: Constraints
    scene: Scene
    sample_cells: np.ndarray
    sample_strata: np.ndarray
    sample_scores: np.ndarray

    @classmethod
    def open(cls, before: np.ndarray, surface: Surface, constraints: Constraints, offsets: np.ndarray) -> "Market":
        classes, land = constraints.classes, constraints.class_of_stratum
        table = np.rint(surface.table * UNITS_PER_LOGIT).astype(np.int32)
        by_target = np.pad(table[land].transpose(1, 0, 2).reshape(classes, -1), [(0, 0), (0, COUNTS)])
        staying = np.pad(table[land, land].ravel(), (0, COUNTS))
        noise, drift = noise_tile(surface.texture), surface.drift
        scene = Scene(before, constraints.zone_map, by_target, staying, noise, offsets, drift.points, drift.shift)

        valid = sum(strip.static.shape[1] for strip in surface.strips)
        stride = min(max(math.isqrt(valid // _SAMPLE_CELLS), 1), _WIDEST_STRIDE)
        free = np.zeros(constraints.allowed.shape, np.int32)
        scores, cells, targets = read_bids(_collect(scene, surface, free, free + CLOSED, stride))
        # Each row's bids come target by target, for the same cells in the same order.
        sample = np.stack([scores[targets == target] for target in range(classes)]).astype(np.int32)
        cells = cells[targets == 0]
        strata = constraints.zones_of(cells).astype(int) * classes + before.ravel()[cells]
        sample[~constraints.allowed[strata].T] = CLOSED
        return cls(before, surface, constraints, scene, cells, strata, sample)

    def clear(self, after: np.ndarray, flows: np.ndarray, pool_of_stratum: np.ndarray, areas: CellAreas) -> bool:
        """Write `flows` into `after`, with one quota for each pool of strata. Returns whether they all fitted."""
        quotas = np.zeros((pool_of_stratum.max() + 1, flows.shape[1]), np.int64)
        np.add.at(quotas, pool_of_stratum, flows)
        free = quotas.sum(axis=1)
        quotas[pool_of_stratum, self.constraints.class_of_stratum] = 0
        staying = free - quotas.sum(axis=1)
        half_cell, caution = areas.units.max() / 2, 1.0
        # Nearly always one round. Another, with more candidates, follows if the sample misled.
        while (unmet := np.where(quotas > half_cell, quotas, 0)).any():
            prices, cutoffs = self._price(after, unmet, staying + unmet.sum(axis=1), pool_of_stratum, caution)
            open_cutoffs = np.where(self.constraints.allowed, cutoffs[pool_of_stratum], np.int32(NEVER))
            bids = _collect(self.scene, self.surface, prices[pool_of_stratum], open_cutoffs, stride=1)
            bids.sort()
            zone_map = self.constraints.zone_map
            settle(bids, self.before, after, zone_map, pool_of_stratum, quotas, areas.units, areas.column_shift)
            if (cutoffs[quotas > half_cell] == CLOSED + 1).all():
                break
            caution *= 8
        return bool((quotas <= half_cell).all())

    def _price(
        self, after: np.ndarray, quotas: np.ndarray, free: np.ndarray, pool_of_stratum: np.ndarray, caution: float
    ) -> tuple[np.ndarray, np.ndarray]:
        prices, cutoffs = np.zeros(quotas.shape, np.int32), np.full(quotas.shape, NEVER, np.int32)
        unchanged = after.ravel()[self.sample_cells] == self.before.ravel()[self.sample_cells]
        pools = np.where(unchanged, pool_of_stratum[self.sample_strata], -1)
        for pool in np.flatnonzero(quotas.any(axis=1)):
            targets = np.flatnonzero(quotas[pool])
            sample = self.sample_scores.take(np.flatnonzero(pools == pool), axis=1)[targets]
            wanted = quotas[pool, targets] / free[pool] * sample.shape[1]
            prices[pool, targets], cutoffs[pool, targets] = estimate_prices(sample, wanted, caution=caution)
        return prices, cutoffs


def _collect(scene: Scene, surface: Surface, prices: np.ndarray, cutoffs: np.ndarray, stride: int) -> np.ndarray:
    """The bids of the whole map, for (stratum, target) `prices` and `cutoffs`."""
    prices, cutoffs = (
        np.ascontiguousarray(np.pad(table, [(0, 1), (0, 0)], constant_values=NEVER).T) for table in (prices, cutoffs)
    )

    def sweep_strip(strip: Strip) -> np.ndarray:
        rows, scores = (strip.rows.start, strip.rows.stop), (strip.static, strip.overlay_cells, strip.overlay)
        return sweep(scene, *rows, *scores, prices, cutoffs, stride)

    return np.concatenate(in_threads(sweep_strip, surface.strips))
