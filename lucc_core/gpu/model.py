"""The default method with its map and its scores on a GPU."""

from functools import cached_property

import torch

from ..allocation.land import Land, LocalLand
from ..methods.default import Follower, NetworkModel
from ..potential.scores import Scorer
from ..simulation.course import Move
from ..simulation.plan import Plan
from .memory import uploaded, within_memory
from .scores import TorchScorer
from .sweep import CudaBidders


class CudaModel(NetworkModel):
    device = "cuda"

    @cached_property
    def scorer(self) -> Scorer:
        """Without scoring the map on the CPU."""
        return Scorer.read(self.study, self.weights)

    @cached_property
    def _at_start(self) -> tuple[TorchScorer, torch.Tensor]:
        scorer = TorchScorer(self.scorer)
        points = scorer.start.new_zeros((len(self.study.legend), scorer.start.numel()), dtype=torch.int8)
        scorer.score(scorer.valid_cells, scorer.start, points)
        return scorer, points

    @within_memory()
    def follower(self, plan: Plan) -> Follower:
        (scorer, points), zone_map = self._at_start, plan.constraints.zone_map
        bidders = CudaBidders(scorer.start.clone(), uploaded(zone_map), points.clone(), len(scorer.valid_cells))

        @within_memory()
        def follow(move: Move) -> Land:
            cells = uploaded(move.just_changed)
            bidders.cover.view(-1)[cells] = uploaded(move.before.take(move.just_changed))
            scorer.score(cells, bidders.cover, bidders.points)
            return LocalLand(move.before, zone_map, self.study.grid.areas, bidders)

        return follow
