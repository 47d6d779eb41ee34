"""One step's market: estimate prices on a sample, sweep the map for bids, and grant the best."""

import math
from dataclasses import dataclass

import numpy as np

from ..potential.surface import Surface
from ..study.areas import CellAreas
from .bids import CLOSED, NEVER, UNITS_PER_LOGIT, Scene, read_bids
from .constraints import Constraints
from .noise import noise_tile
from .prices import estimate_prices
from .sweep import Bidders, LocalBidders, settle

_SAMPLE_CELLS = 24_000
_WIDEST_STRIDE = 32


@dataclass(frozen=True)
class Market:
    """`sample_scores` is by (target, sampled cell), and `CLOSED` where the rules bar the move."""

    before: np.ndarray
    bidders: Bidders
    constraints: Constraints
    scene: Scene
    sample_cells: np.ndarray
    sample_strata: np.ndarray
    sample_scores: np.ndarray

    @classmethod
    def open(
        cls,
        before: np.ndarray,
        surface: Surface,
        constraints: Constraints,
        offsets: np.ndarray,
        bidders: Bidders | None = None,
    ) -> "Market":
        """`bidders` stand in for the surface's strips, where the scores are not in this process."""
        bidders = bidders or LocalBidders(before, constraints.zone_map, surface.strips)
        classes, land = constraints.classes, constraints.class_of_stratum
        table = np.rint(surface.table * UNITS_PER_LOGIT).astype(np.int32)
        bonus = np.rint(constraints.bonus * UNITS_PER_LOGIT).astype(np.int32)[..., None]
        by_target = np.ascontiguousarray((table[land] + bonus).transpose(1, 0, 2)).reshape(classes, -1)
        staying = table[land, land].ravel()
        noise, drift = noise_tile(surface.texture), surface.drift
        stride = min(max(math.isqrt(bidders.cells // _SAMPLE_CELLS), 1), _WIDEST_STRIDE)
        free = _by_target(np.zeros(constraints.allowed.shape, np.int32))
        scene = Scene(by_target, staying, noise, offsets, drift.points, drift.shift, free, free + CLOSED, stride)
        scores, cells, targets = read_bids(bidders.bid(scene))
        # Each row's bids come target by target, for the same cells in the same order.
        sample = np.stack([scores[targets == target] for target in range(classes)]).astype(np.int32)
        cells = cells[targets == 0]
        strata = constraints.zones_of(cells).astype(int) * classes + before.ravel()[cells]
        sample[~constraints.allowed[strata].T] = CLOSED
        return cls(before, bidders, constraints, scene, cells, strata, sample)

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
            bids = self.bidders.bid(
                self.scene._replace(
                    prices=_by_target(prices[pool_of_stratum]), cutoffs=_by_target(open_cutoffs), stride=1
                )
            )
            bids.sort()
            zone_map = np.ascontiguousarray(self.constraints.zone_map)
            before = np.ascontiguousarray(self.before)
            settle(bids, before, after, zone_map, pool_of_stratum, quotas, areas.units, areas.column_shift)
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


def _by_target(by_stratum: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(by_stratum.T)
