"""The default method with its scores on a GPU."""

from functools import cached_property
from typing import Any

import numpy as np
from numba import cuda

from ..allocation.sweep import Bidders
from ..kernels.parallel import in_threads, strips
from ..methods.default import Follower, NetworkModel
from ..potential.surface import Drift
from ..simulation.plan import Plan
from ..simulation.run import Move
from ..study.legend import OUTSIDE
from .sweep import CudaBidders, set_points


class CudaModel(NetworkModel):
    """The network stays on the CPU, whose rounding thus decides the scores on either device."""

    def __init__(self, model: NetworkModel) -> None:
        super().__init__(model.study, model.weights)
        self.settings = model.settings

    @cached_property
    def _start_points(self) -> Any:
        start = self.study.start_cover
        points = cuda.device_array((len(self.study.legend), start.size), np.int8)
        for strip in self.surface.strips:
            cells = np.flatnonzero(start[strip.rows] != OUTSIDE) + strip.rows.start * start.shape[1]
            set_points(points, cells, strip.static)
        return points

    def follower(self, plan: Plan) -> Follower:
        points = cuda.device_array(self._start_points.shape, np.int8)
        points.copy_to_device(self._start_points)
        scorer, zone_map = self.scorer, cuda.to_device(plan.constraints.zone_map)

        def follow(move: Move) -> tuple[Bidders, Drift]:
            if (cells := move.just_changed).size:
                parts = strips(cells.size, 1, cells=1 << 14)
                scores = in_threads(lambda part: scorer.score_changed(cells[part], move.before), parts)
                set_points(points, cells, np.concatenate(scores, axis=1))
            bidders = CudaBidders(cuda.to_device(move.before), zone_map, points, int(scorer.first_of_row[-1]))
            return bidders, self.drift(plan.scenario, move.from_year)

        return follow
