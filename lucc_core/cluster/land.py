"""One run's map on the workers. This process sees counts, the price sample and the marginal cells."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..allocation.bids import Scene
from ..allocation.changes import Changes
from ..allocation.constraints import Constraints
from ..allocation.land import Land
from ..allocation.zoning import Zoning
from ..kernels.counting import Crosstab
from ..kernels.parallel import clipped
from ..progress import track
from ..simulation.course import Course, Effect, Spread
from ..study.study import Study
from . import tiles
from .client import cluster_map, send, submit
from .margin import settle_apart
from .replay import StoredReplay

if TYPE_CHECKING:
    from distributed import Client, Future


@dataclass(frozen=True)
class Tile:
    """Its rows, without and with the halo, and what all runs share of it."""

    rows: slice
    seen: slice
    scorer: "Future"
    static: "Future"
    origin: "Future"


class TiledLand:
    def __init__(self, client: "Client", study: Study, sent: "Future", laid: list[Tile], rules: Constraints) -> None:
        self.client, self.study, self.tiles, self._sent_study, self._zones = client, study, laid, sent, rules.zones
        self.cells, self.areas = int(study.history.start.cells.sum()), study.grid.areas
        if isinstance(rules.zoning, Zoning):
            zoning = send(client, rules.zoning)
            self._zone_maps = [submit(client, Zoning.of_rows, zoning, tile.seen) for tile in laid]
        else:
            self._zone_maps = [
                send(client, rules.zoning[tile.seen] if rules.zones > 1 else rules.zoning) for tile in laid
            ]
        self._now = [tile.origin for tile in laid]
        self.revoke()

    @property
    def granted(self) -> Changes:
        return Changes.joined(self.client.gather(self._granted))

    def revoke(self) -> None:
        self._granted: list[Any] = [Changes()] * len(self.tiles)

    def sample(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        strata, scores = zip(*self.client.gather(self._each(tiles.sample, send(self.client, scene))), strict=True)
        return np.concatenate(strata), np.concatenate(scores, axis=1)

    def grant(self, scene: Scene, pool_of_stratum: np.ndarray, quotas: np.ndarray, *, by_area: bool) -> None:
        client, units = self.client, self.areas.units
        offers = self._each(tiles.offers, send(client, scene), pool_of_stratum, by_area)

        def ask(work: Callable[..., Any], *arguments: Any) -> list[Any]:
            return client.gather([submit(client, work, own, *arguments) for own in offers])

        margin, winners = settle_apart(ask, quotas, (int(units.min()), int(units.max())) if by_area else (1, 1))
        self._granted = [
            submit(client, tiles.accept, granted, own, margin, winners.within(tile.rows, self.study.grid.width))
            for tile, granted, own in zip(self.tiles, self._granted, offers, strict=True)
        ]

    def census(self, zones: int, classes: int) -> Crosstab:
        return reduce(add, self.client.gather(self._each(tiles.census, zones, classes)))

    def record(self, paths: Sequence[Path]) -> Effect:
        """Have each tile's grants written to its path."""
        parts = zip(self.tiles, self._states(), paths, strict=True)
        effects = [submit(self.client, tiles.record, *now, tile.origin, self._zones, path) for tile, now, path in parts]
        return reduce(add, self.client.gather(effects))

    def follow(self, changes: Changes | None = None) -> None:
        """Begin the next step, on the map with these changes, or else with the grants."""
        for place, tile in enumerate(self.tiles):
            if changes is None:
                pairs = zip(self.tiles, self._granted, strict=True)
                nearby = [granted for other, granted in pairs if clipped([other.rows], tile.seen)]
            else:
                nearby = [changes.within(tile.seen, self.study.grid.width)]
            self._now[place] = submit(self.client, tiles.follow, tile.scorer, self._now[place], *nearby)
        self.revoke()

    def _states(self) -> list[tuple[Any, ...]]:
        return [(self._sent_study, *own) for own in zip(self._now, self._zone_maps, self._granted, strict=True)]

    def _each(self, work: Callable[..., Any], *arguments: Any) -> list["Future"]:
        pairs = zip(self.tiles, self._states(), strict=True)
        return [submit(self.client, work, (*state, tile.static), *arguments) for tile, state in pairs]


class TiledCourse(Course):
    """`place(land, from_year, year, flows)` grants a step's flows."""

    replay: StoredReplay

    def __init__(self, land: TiledLand, place: Callable[[Land, int, int, np.ndarray], None]) -> None:
        self._land, self._place, self._client, self._steps = land, place, land.client, 0
        self.replay = StoredReplay.create(land.study, [tile.rows for tile in land.tiles])

    def advance(self, from_year: int, year: int, flows: np.ndarray) -> Effect:
        self._land.revoke()  # what an interrupted step had granted
        self._place(self._land, from_year, year, flows)
        effect = self._land.record([self.replay.path(self._steps, rows) for rows in self.replay.tiles])
        self._land.follow()
        self._steps += 1
        return effect

    def end(self) -> None:
        del self._land, self._place

    @contextmanager
    def writing(self, folder: Path) -> Iterator[tuple[Path, Spread]]:
        """The workers write, as long as the cluster is there. They need not see `folder`."""
        if self._client.status != "running":
            with super().writing(folder) as here:
                yield here
            return

        def spread(write: Callable[[Any], Any], items: Sequence[Any]) -> object:
            return list(track(cluster_map(self._client)(write, items), "Writing maps", total=len(items)))

        with tempfile.TemporaryDirectory(dir=self.replay.folder) as shared:
            shutil.copymode(self.replay.folder, shared)
            yield Path(shared), spread
            for path in Path(shared).iterdir():
                shutil.move(path, folder)
