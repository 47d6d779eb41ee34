"""The default method with its scores spread over a cluster's workers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..allocation.bids import Scene
from ..allocation.sweep import Bidders
from ..allocation.texture import busiest_window
from ..errors import InputError
from ..kernels.parallel import strips
from ..methods.default import Follower, NetworkModel, plain_network
from ..potential.drift import block_shift, spread
from ..potential.scores import Scorer
from ..potential.surface import Drift, Texture
from ..potential.surroundings import BLOCK, with_halo
from ..progress import track
from ..simulation.conditions import changed_drivers
from ..simulation.model import Model
from ..simulation.plan import Plan
from ..simulation.run import Move
from .client import send, submit

if TYPE_CHECKING:
    from distributed import Client, Future

TILE_CELLS = 1 << 24


def on_cluster(model: Model, client: "Client", *, tile_cells: int = TILE_CELLS) -> Model:
    """The model with its map cut into tiles of about `tile_cells`, which the workers of `client` read and score.

    They must find the study's files under the same paths. This process keeps the land cover, a byte a cell, and
    gathers only the bids of cells that come near changing.
    """
    if tile_cells < 1:
        raise InputError(f"A tile cannot have {tile_cells!r} cells. Give 1 or more.")
    return _TiledModel(plain_network(model, "in tiles on a cluster"), client, tile_cells)


@dataclass(frozen=True)
class _Tile:
    rows: slice
    seen: slice
    scorer: "Future"
    static: "Future"


@dataclass(frozen=True)
class _RemoteBidders:
    cells: int
    bid: Callable[[Scene], np.ndarray]


class _TiledModel(NetworkModel):
    def __init__(self, model: NetworkModel, client: "Client", tile_cells: int) -> None:
        super().__init__(model.study, model.weights)
        self.settings, self._client, self._tile_cells = model.settings, client, tile_cells

    def __reduce__(self) -> tuple[Any, ...]:
        """Elsewhere it is the plain model, since a client cannot travel."""
        return NetworkModel, (self.study, self.weights), {"settings": self.settings}

    def __copy__(self) -> "_TiledModel":
        return _TiledModel(self, self._client, self._tile_cells)

    @cached_property
    def _sent(self) -> tuple["Future", "Future"]:
        return send(self._client, self.study), send(self._client, self.weights)

    @cached_property
    def _tiles(self) -> list[_Tile]:
        from . import tiles

        (height, width), laid = self.study.grid.shape, []
        for blocks in strips(-(-height // BLOCK), width * BLOCK, cells=self._tile_cells):
            rows = slice(blocks.start * BLOCK, min(blocks.stop * BLOCK, height))
            scorer = submit(self._client, Scorer.read, *self._sent, rows)
            laid.append(_Tile(rows, with_halo(rows, height), scorer, submit(self._client, tiles.score, scorer, rows)))
        return laid

    def _calibrate_texture(self) -> Texture:
        from . import tiles

        parts = [submit(self._client, tiles.activity, tile.scorer, tile.rows) for tile in self._tiles]
        activity = np.concatenate([part.result() for part in track(parts, "Preparing the tiles")])
        window = busiest_window(activity, self.study.grid.shape)
        return submit(self._client, tiles.texture, *self._sent, *window).result()

    def prepare(self) -> Model:
        """Without trial steps, which on a map that needs a cluster cost more than they save."""
        _ = self.texture
        self._client.gather([submit(self._client, len, tile.static) for tile in self._tiles])
        return self

    def follower(self, plan: Plan) -> Follower:
        from . import tiles

        client, study, laid, zone_map = self._client, self.study, self._tiles, plan.constraints.zone_map
        valid = int(study.history.start.cells.sum())
        shift = block_shift(valid, len(study.legend))
        zones = [send(client, zone_map[tile.seen] if len(zone_map) > 1 else zone_map) for tile in laid]
        states = [submit(client, tiles.begin, tile.scorer, tile.static) for tile in laid]

        def bid(scene: Scene) -> np.ndarray:
            sent = send(client, scene)
            parts = zip(laid, states, zones, strict=True)
            return np.concatenate(
                client.gather([submit(client, tiles.bid, tile.static, *own, sent) for tile, *own in parts])
            )

        def follow(move: Move) -> tuple[Bidders, Drift]:
            drifting, witnessed = changed_drivers(study, plan.scenario, move.from_year), []
            for place, tile in enumerate(laid):
                ends = np.array([tile.seen.start, tile.seen.stop]) * study.grid.width
                if (cells := move.just_changed[slice(*move.just_changed.searchsorted(ends))]).size:
                    change = (cells - ends[0]).astype(np.uint32), move.before.ravel()[cells]
                    states[place] = submit(client, tiles.follow, tile.scorer, states[place], *change)
                if drifting:
                    where, when = (self._sent[0], tile.scorer, tile.rows, shift), (plan.scenario, move.from_year)
                    witnessed.append(submit(client, tiles.witness, *where, *when))
            return _RemoteBidders(valid, bid), spread(client.gather(witnessed), shift) if drifting else Drift()

        return follow
