"""The map as a step's market deals with it: in counts, a sample, and grants."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..kernels.counting import Crosstab, cross_tabulate
from ..kernels.parallel import in_threads, strips
from ..study.areas import CellAreas
from .bids import Scene, cells_of, read_bids
from .changes import Changes
from .settling import Offers, settle
from .sweep import Bidders

_LOOKED_UP_AT_ONCE = 1 << 15


class Land(Protocol):
    """The cells at the start of a step, with their scores and what they have been granted since, wherever those are."""

    @property
    def cells(self) -> int:
        """How many are valid."""

    @property
    def areas(self) -> CellAreas: ...

    @property
    def granted(self) -> Changes: ...

    def sample(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """The strata and the (target, cell) scores of the free cells that `scene` visits."""

    def grant(self, scene: Scene, pool_of_stratum: np.ndarray, quotas: np.ndarray, *, by_area: bool) -> None:
        """Grant the free cells' bids, best first, and take their area, or else their number, off `quotas`."""

    def revoke(self) -> None:
        """Undo all grants."""

    def census(self, zones: int, classes: int) -> Crosstab:
        """By (stratum, class with the grants)."""


@dataclass
class LocalLand:
    """`cover` and `zone_map` hold the map's rows from `top` on. Of these, `rows` are the land and the rest its halo."""

    cover: np.ndarray
    zone_map: np.ndarray
    areas: CellAreas
    bidders: Bidders
    top: int = 0
    rows: slice = field(default_factory=lambda: slice(None))
    granted: Changes = field(default_factory=Changes)

    @property
    def cells(self) -> int:
        return self.bidders.cells

    def sample(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        scores, cells, targets = read_bids(self.free_bids(scene))
        # Each row's bids come target by target, for the same cells in the same order.
        by_target = np.stack([scores[targets == target] for target in range(len(scene.table))]).astype(np.int32)
        return self._strata(cells[targets == 0], len(scene.table)), by_target

    def offers(self, bids: np.ndarray, pool_of_stratum: np.ndarray, classes: int, *, by_area: bool) -> Offers:
        pools, sizes = np.empty(bids.size, np.int32), np.ones(bids.size, np.int64)

        def look_up(part: slice) -> None:
            cells = cells_of(bids[part])
            pools[part] = pool_of_stratum.take(self._strata(cells, classes))
            if by_area and not self.areas.uniform:
                sizes[part] = self._sizes(cells)

        in_threads(look_up, strips(bids.size, 1, cells=_LOOKED_UP_AT_ONCE))
        return Offers(bids, pools, sizes)

    def grant(self, scene: Scene, pool_of_stratum: np.ndarray, quotas: np.ndarray, *, by_area: bool) -> None:
        bids = self.free_bids(scene)
        bids.sort()
        offers = self.offers(bids, pool_of_stratum, len(scene.table), by_area=by_area)
        self.granted |= offers.as_changes(settle(offers, quotas))

    def revoke(self) -> None:
        self.granted = Changes()

    def census(self, zones: int, classes: int) -> Crosstab:
        first, end, _ = self.rows.indices(len(self.cover))
        maps = [np.broadcast_to(self.zone_map, self.cover.shape)[self.rows], self.cover[self.rows]]
        before = cross_tabulate(maps, [zones, classes], self.areas.rows(slice(self.top + first, self.top + end)))
        cells = self.granted.cells.astype(np.int64)
        strata, staying = self._strata(cells, classes), (np.arange(zones * classes), np.tile(range(classes), zones))
        tables = np.zeros((2, zones * classes, classes), np.int64)
        weights = np.ones_like(cells), self._sizes(cells)
        for table, start, sizes in zip(tables, (before.cells, before.units), weights, strict=True):
            np.add.at(table, (strata, self.granted.classes), sizes)
            table[staying] = start.ravel() - table.sum(axis=1)
        return Crosstab(tables[0], tables[1], self.areas.unit_km2)

    def free_bids(self, scene: Scene) -> np.ndarray:
        bids = self.bidders.bid(scene)
        return bids[~self.granted.holds(cells_of(bids))] if self.granted else bids

    def _strata(self, cells: np.ndarray, classes: int) -> np.ndarray:
        own = cells - self.top * self.cover.shape[1]
        land = self.cover.take(own).astype(np.int32)
        # A single row of zones stands for all.
        return land + self.zone_map.take(own, mode="clip").astype(np.int32) * classes

    def _sizes(self, cells: np.ndarray) -> np.ndarray:
        if self.areas.uniform:
            return np.ones(cells.size, np.int64)
        return self.areas.of_cells(cells, self.cover.shape[1]).units[0]
