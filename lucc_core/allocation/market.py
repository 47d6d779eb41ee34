"""One step's market: estimate prices on a sample, sweep the map for bids, and grant the best."""

import math
from dataclasses import dataclass

import numpy as np

from ..potential.surface import Surface
from .bids import CLOSED, NEVER, UNITS_PER_LOGIT, Scene
from .constraints import Constraints
from .land import Land
from .noise import noise_tile
from .prices import estimate_prices

_SAMPLE_CELLS = 24_000
_WIDEST_STRIDE = 32


@dataclass(frozen=True)
class Market:
    """`scene` is that of the sample: without prices, and with a bid from every visited cell for every class."""

    land: Land
    constraints: Constraints
    scene: Scene

    @classmethod
    def open(cls, land: Land, surface: Surface, constraints: Constraints, offsets: np.ndarray) -> "Market":
        classes, source = constraints.classes, constraints.class_of_stratum
        table = np.rint(surface.table * UNITS_PER_LOGIT).astype(np.int32)
        bonus = np.rint(constraints.bonus * UNITS_PER_LOGIT).astype(np.int32)[..., None]
        by_target = np.ascontiguousarray((table[source] + bonus).transpose(1, 0, 2)).reshape(classes, -1)
        staying = table[source, source].ravel()
        noise, drift = noise_tile(surface.texture), surface.drift
        stride = min(max(math.isqrt(land.cells // _SAMPLE_CELLS), 1), _WIDEST_STRIDE)
        free = _by_target(np.zeros(constraints.allowed.shape, np.int32))
        scene = Scene(by_target, staying, noise, offsets, drift.points, drift.shift, free, free + CLOSED, stride)
        return cls(land, constraints, scene)

    def clear(self, flows: np.ndarray, pool_of_stratum: np.ndarray, *, by_area: bool = True) -> bool:
        """Grant `flows`, in area units or cells, with one quota for each pool of strata. Returns whether all fitted."""
        quotas = np.zeros((pool_of_stratum.max() + 1, flows.shape[1]), np.int64)
        np.add.at(quotas, pool_of_stratum, flows)
        free = quotas.sum(axis=1)
        quotas[pool_of_stratum, self.constraints.class_of_stratum] = 0
        staying = free - quotas.sum(axis=1)
        half_cell, caution = (self.land.areas.units.max() if by_area else 1) / 2, 1.0
        # Nearly always one round. Another, with more candidates, follows if the sample misled.
        while (unmet := np.where(quotas > half_cell, quotas, 0)).any():
            prices, cutoffs = self._price(unmet, staying + unmet.sum(axis=1), pool_of_stratum, caution)
            open_cutoffs = np.where(self.constraints.allowed, cutoffs[pool_of_stratum], np.int32(NEVER))
            priced = self.scene._replace(prices=_by_target(prices[pool_of_stratum]), cutoffs=_by_target(open_cutoffs))
            self.land.grant(priced._replace(stride=1), pool_of_stratum, quotas, by_area=by_area)
            if (cutoffs[quotas > half_cell] == CLOSED + 1).all():
                break
            caution *= 8
        return bool((quotas <= half_cell).all())

    def _price(
        self, quotas: np.ndarray, free: np.ndarray, pool_of_stratum: np.ndarray, caution: float
    ) -> tuple[np.ndarray, np.ndarray]:
        prices, cutoffs = np.zeros(quotas.shape, np.int32), np.full(quotas.shape, NEVER, np.int32)
        strata, scores = self.land.sample(self.scene)
        scores[~self.constraints.allowed[strata].T] = CLOSED
        pools = pool_of_stratum[strata]
        for pool in np.flatnonzero(quotas.any(axis=1)):
            targets = np.flatnonzero(quotas[pool])
            sample = scores.take(np.flatnonzero(pools == pool), axis=1)[targets]
            wanted = quotas[pool, targets] / free[pool] * sample.shape[1]
            prices[pool, targets], cutoffs[pool, targets] = estimate_prices(sample, wanted, caution=caution)
        return prices, cutoffs


def _by_target(by_stratum: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(by_stratum.T)
