"""Place one step's flows on the map."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..counting import cross_tabulate
from ..parallel import in_threads
from ..potential.neighbourhood import NEIGHBOURS, count_neighbours
from ..potential.surface import Strip, Surface, lay_strips, to_points
from ..study.areas import CellAreas
from ..study.legend import OUTSIDE
from .constraints import Constraints, count_strata
from .flows import no_change, reroute, whole_numbers
from .prices import estimate_prices
from .sweep import CLOSED, NEVER, UNITS_PER_LOGIT, collect_bids, gumbel_noise, score_cells, settle

_CORRECTIONS = 4


def place_flows(
    before: np.ndarray,
    flows: np.ndarray,
    surface: Surface,
    constraints: Constraints,
    areas: CellAreas,
    *,
    seed: int,
    year: int,
) -> np.ndarray:
    """The map after `flows`, a (stratum, class) table in area units, with each transition on its best cells."""
    key = np.random.SeedSequence([seed, year]).generate_state(1, np.uint64)[0]
    market = _Market.open(before, surface, constraints, key)
    # The strata of a class compete for its flows. That can use up cells that alone could have met another flow;
    # then each stratum keeps to its own share, which always fits.
    after = before.copy()
    if not market.clear(after, flows, constraints.class_of_stratum, areas) and constraints.zones > 1:
        after = before.copy()
        market.clear(after, flows, np.arange(len(flows)), areas)
    if not areas.uniform:
        _correct_totals(market, after, flows.sum(axis=0), areas)
    return after


def place_by_suitability(
    before: np.ndarray,
    flows: np.ndarray,
    suitability: Callable[[slice], np.ndarray],
    constraints: Constraints,
    areas: CellAreas,
    *,
    seed: int,
    year: int,
    temperature: float = 0.0,
) -> np.ndarray:
    """`place_flows` on the finite (cell, class) log odds that `suitability(rows)` gives for those rows' valid cells.

    They are ranked to a tenth of a logit, within ±12.7 of the score of the cell's own class.
    """

    def score(rows: slice) -> np.ndarray:
        return to_points(np.ascontiguousarray(suitability(rows).T, np.float32), before[rows][before[rows] != OUTSIDE])

    no_table = np.zeros((constraints.classes, constraints.classes, NEIGHBOURS + 1))
    surface = Surface(lay_strips(before, score), no_table, temperature)
    return place_flows(before, flows, surface, constraints, areas, seed=seed, year=year)


def _correct_totals(market: "_Market", after: np.ndarray, totals: np.ndarray, areas: CellAreas) -> None:
    """Each flow is met to half a cell, but a class has many flows. Move single cells to mend its total."""
    constraints, classes = market.constraints, totals.size
    whole_cells = CellAreas.equal(after.shape[0], 1)
    for _ in range(_CORRECTIONS):
        gap = totals - cross_tabulate([after], [classes], areas).units
        if np.abs(gap).max() <= areas.mean_cell_units:
            return
        unchanged = np.where(after == market.before, after, OUTSIDE)
        free = count_strata(constraints.zone_map, unchanged, constraints.start_strata.shape, whole_cells)
        wanted = free.sum(axis=0) + whole_numbers(gap / areas.mean_cell_units, 0)
        flows = reroute(no_change(free.ravel(), classes), constraints.allowed, wanted)
        market.clear(after, flows, np.arange(len(flows)), whole_cells)


@dataclass(frozen=True)
class _Market:
    """One step's scores, for which transitions bid."""

    before: np.ndarray
    surface: Surface
    constraints: Constraints
    table: np.ndarray
    noise: np.ndarray
    key: np.uint64
    sample_cells: np.ndarray
    sample_strata: np.ndarray
    sample_scores: np.ndarray

    @classmethod
    def open(cls, before: np.ndarray, surface: Surface, constraints: Constraints, key: np.uint64) -> "_Market":
        table = np.rint(surface.table * UNITS_PER_LOGIT).astype(np.int32)
        noise = gumbel_noise(surface.temperature)

        def score_sample(strip: Strip) -> np.ndarray:
            cells = strip.sample_cells
            neighbours = count_neighbours(before, cells, constraints.classes)
            return score_cells(cells, before.ravel()[cells], strip.sample_scores(), neighbours, table, noise, key)

        cells = np.concatenate([strip.sample_cells for strip in surface.strips])
        strata = constraints.zones_of(cells).astype(int) * constraints.classes + before.ravel()[cells]
        sample = np.concatenate(in_threads(score_sample, surface.strips), axis=1)
        sample[~constraints.allowed[strata].T] = CLOSED
        return cls(before, surface, constraints, table, noise, key, cells, strata, sample)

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
            bids = self._collect(prices[pool_of_stratum], cutoffs[pool_of_stratum])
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

    def _collect(self, prices: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        cutoffs = np.where(self.constraints.allowed, cutoffs, np.int32(NEVER))

        def sweep(strip: Strip) -> np.ndarray:
            return collect_bids(
                self.before,
                self.constraints.zone_map,
                strip.rows.start,
                strip.rows.stop,
                strip.static,
                strip.overlay_ranks,
                strip.overlay,
                self.table,
                self.noise,
                self.key,
                prices,
                cutoffs,
            )

        bids = np.concatenate(in_threads(sweep, self.surface.strips))
        bids.sort()
        return bids
