"""The way that water takes from every cell of a surface to an outlet."""

import numpy as np

from ..kernels.parallel import kernel

_LEVELS = 1 << 15


class Drainage:
    """A tree of flow over a square `surface`. Hollows spill over their lowest rim. Border cells must be `outlets`.

    Attributes
    ----------
    receivers
        The flat index of the neighbour that each cell drains into. An outlet drains into itself.
    cells_drained
        The size of each cell's catchment.
    """

    def __init__(self, surface: np.ndarray, outlets: np.ndarray) -> None:
        size = len(surface)
        levels = (np.sqrt((surface - surface.min()) / np.ptp(surface)) * (_LEVELS - 1)).astype(np.int16).ravel()
        offsets = np.array([-1, 1, -size, size, -size - 1, -size + 1, size - 1, size + 1])
        self._outlets = outlets
        self.receivers = np.where(outlets.ravel(), np.arange(surface.size, dtype=np.int32), -1)
        self._order = np.empty(surface.size - np.count_nonzero(outlets), np.int32)
        self.cells_drained = np.ones(surface.shape, np.float32)
        queue = np.full(_LEVELS, -1, np.int32), np.full(surface.size, -2, np.int32)
        shore = np.flatnonzero(outlets & np.any([np.roll(~outlets, offset) for offset in offsets], axis=0))
        _flood(levels, shore, offsets, *queue, self.receivers, self._order, self.cells_drained.ravel())

    def upstream(self, starts: np.ndarray, values: np.ndarray, *, rise: np.ndarray | float = 0) -> np.ndarray:
        """Carry `values` up the tree from `starts` and the outlets, adding each cell's `rise`."""
        starts = starts | self._outlets
        carried = np.where(starts, values, rise).astype(np.float32, copy=False)
        _carry(self._order, self.receivers, starts.ravel(), carried.ravel())
        return carried

    def step_cells(self) -> np.ndarray:
        """The distance from each cell to its receiver."""
        offsets = np.abs(self.receivers - np.arange(self.receivers.size, dtype=np.int32)).reshape(self._outlets.shape)
        return np.where((offsets == 1) | (offsets == len(offsets)), np.float32(1), np.float32(2**0.5))


@kernel
def _flood(
    levels: np.ndarray,
    shore: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,
    following: np.ndarray,
    receivers: np.ndarray,
    order: np.ndarray,
    drained: np.ndarray,
) -> None:
    """Always take the lowest cell beside those already drained. Each level's queue is a linked list."""
    for cell in shore:
        following[cell], first[levels[cell]] = first[levels[cell]], cell
    level, done = 0, 0
    while level < first.size:
        cell = first[level]
        if cell < 0:
            level += 1
            continue
        first[level] = following[cell]
        steepest, receiver = -np.inf, cell
        for side in range(8):
            beside = cell + offsets[side]
            if not 0 <= beside < levels.size:
                continue
            if receivers[beside] >= 0:
                fall = (levels[cell] - levels[beside]) * (1.0 if side < 4 else 0.7071)
                if fall > steepest:
                    steepest, receiver = fall, beside
            elif following[beside] == -2:
                following[beside], first[levels[beside]] = first[levels[beside]], beside
                if levels[beside] < level:
                    level = levels[beside]
        if receivers[cell] < 0:
            receivers[cell], order[done] = receiver, cell
            done += 1
    for position in range(done - 1, -1, -1):
        drained[receivers[order[position]]] += drained[order[position]]


@kernel
def _carry(order: np.ndarray, receivers: np.ndarray, starts: np.ndarray, values: np.ndarray) -> None:
    for cell in order:
        if not starts[cell]:
            values[cell] += values[receivers[cell]]
