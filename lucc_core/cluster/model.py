"""The default method with its scores spread over a cluster's workers."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..allocation.changes import Changes
from ..allocation.land import Land
from ..allocation.texture import busiest_window
from ..kernels.parallel import strips
from ..methods.default import Follower, NetworkModel
from ..potential.drift import block_shift, spread
from ..potential.scores import Scorer
from ..potential.surface import Drift, Texture
from ..potential.surroundings import BLOCK, with_halo
from ..progress import track
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.course import Course, Move
from ..simulation.model import Model
from ..simulation.plan import Plan
from . import tiles
from .client import send, submit
from .land import Tile, TiledCourse, TiledLand

if TYPE_CHECKING:
    from distributed import Client, Future


class TiledModel(NetworkModel):
    def __init__(self, model: NetworkModel, client: "Client", tile_cells: int) -> None:
        super().__init__(model.study, model.weights, model.settings)
        self._client, self._tile_cells = client, tile_cells

    def __reduce__(self) -> tuple[Any, ...]:
        """Elsewhere it is the plain model, since a client cannot travel."""
        return NetworkModel, (self.study, self.weights, self.settings)

    def __copy__(self) -> "TiledModel":
        return TiledModel(self, self._client, self._tile_cells)

    @cached_property
    def _sent(self) -> tuple["Future", "Future"]:
        return send(self._client, self.study), send(self._client, self.weights)

    @cached_property
    def _tiles(self) -> list[Tile]:
        (height, width), laid = self.study.grid.shape, []
        for blocks in strips(-(-height // BLOCK), width * BLOCK, cells=self._tile_cells):
            rows = slice(blocks.start * BLOCK, min(blocks.stop * BLOCK, height))
            scorer = submit(self._client, Scorer.read, *self._sent, rows)
            static = submit(self._client, tiles.score, scorer, rows)
            origin = submit(self._client, tiles.begin, scorer, static)
            laid.append(Tile(rows, with_halo(rows, height), scorer, static, origin))
        return laid

    def _calibrate_texture(self) -> Texture:
        parts = [submit(self._client, tiles.activity, tile.scorer, tile.rows) for tile in self._tiles]
        activity = np.concatenate([part.result() for part in track(parts, "Preparing the tiles")])
        window = busiest_window(activity, self.study.grid.shape)
        return submit(self._client, tiles.texture, *self._sent, *window).result()

    def prepare(self) -> Model:
        """Without trial steps, which on a map that needs a cluster cost more than they save."""
        _ = self.texture
        self._client.gather([submit(self._client, len, tile.static) for tile in self._tiles])
        return self

    def drift(self, scenario: Scenario, year: int) -> Drift:
        if not changed_drivers(self.study, scenario, year):
            return Drift()
        shift = block_shift(int(self.study.history.start.cells.sum()), len(self.study.legend))
        witnessed = [
            submit(self._client, tiles.witness, self._sent[0], tile.scorer, tile.rows, shift, scenario, year)
            for tile in self._tiles
        ]
        return spread(self._client.gather(witnessed), shift)

    def course(self, plan: Plan, seed: int) -> Course:
        if plan.constraints.regions:
            return super().course(plan, seed)
        return TiledCourse(self._land(plan), lambda land, *step: self.place(land, plan, seed, *step))

    def follower(self, plan: Plan) -> Follower:
        """For one zone of a demand by zone, whose changes pass through this process to its neighbours."""
        land = self._land(plan)

        def follow(move: Move) -> Land:
            land.follow(Changes(move.just_changed.astype(np.uint32), move.before.take(move.just_changed)))
            return land

        return follow

    def _land(self, plan: Plan) -> TiledLand:
        return TiledLand(self._client, self.study, self._sent[0], self._tiles, plan.constraints)
