"""The GPU's sweep: a thread for each cell, which bids by the same function as on the CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numba import cuda

from ..allocation.bids import (
    CLOSED,
    COUNTS,
    MOVE_MASK,
    NEVER,
    NO_BID,
    UNITS_PER_POINT,
    Scene,
    bid_of,
    signed,
)
from ..potential.neighbourhood import RADIUS
from .memory import for_kernel, uploaded, within_memory

_THREADS = 256
_bid_of = cuda.jit(device=True)(bid_of)


@dataclass(frozen=True)
class CudaBidders:
    """`points` is by (class, flat index), for valid cells and others alike."""

    cover: torch.Tensor
    zone_map: torch.Tensor
    points: torch.Tensor
    cells: int

    @within_memory()
    def bid(self, scene: Scene) -> np.ndarray:
        there = Scene._make(cuda.to_device(part) if isinstance(part, np.ndarray) else part for part in scene)
        launch, room, size = _sweep[-(-self.cover.numel() // _THREADS), _THREADS], 0, self.cells // 16 + 1
        while size > room:
            room, count = size, uploaded(np.zeros(1, np.int64))
            bids = count.new_empty(room)
            launch(there, *map(for_kernel, (self.cover, self.zone_map, self.points, bids, count)))
            cuda.synchronize()
            size = int(count)
        # Threads finish in any order.
        found, is_sample = bids[:size], (scene.cutoffs == CLOSED).all()
        return (found[(found & MOVE_MASK).argsort()] if is_sample else found).cpu().numpy()


@cuda.jit(device=True)
def _neighbours(cover: Any, row: int, column: int, land: int) -> int:
    count = 0
    for y in range(max(row - RADIUS, 0), min(row + RADIUS + 1, cover.shape[0])):
        for x in range(max(column - RADIUS, 0), min(column + RADIUS + 1, cover.shape[1])):
            if cover[y, x] == land and (y != row or x != column):
                count += 1
    return count


@cuda.jit
def _sweep(scene: Scene, cover: Any, zone_map: Any, points: Any, bids: Any, count: Any) -> None:
    cell, width, classes, stride = signed(cuda.grid(1)), cover.shape[1], points.shape[0], scene.stride
    row, column = cell // width, cell % width
    if row >= cover.shape[0] or row % stride != stride // 2 or (column + row // stride) % stride:
        return
    land = signed(cover[row, column])
    if land >= classes:
        return
    stratum = signed(zone_map[min(row, zone_map.shape[0] - 1), column]) * classes + land
    staying = scene.staying[stratum * COUNTS + _neighbours(cover, row, column, land)]
    for target in range(classes):
        if scene.cutoffs[target, stratum] < NEVER:
            own, neighbours = (
                signed(points[target, cell]) * UNITS_PER_POINT - staying,
                _neighbours(cover, row, column, target),
            )
            bid = _bid_of(scene, row, column, width, land, stratum, target, own, neighbours)
            if bid != NO_BID:
                place = cuda.atomic.add(count, 0, 1)
                if place < bids.size:
                    bids[place] = bid
