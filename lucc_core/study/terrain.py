"""Slope and aspect. They are worked out on the elevation model's own grid, and resampled afterwards."""

from functools import cached_property
from typing import Literal

import numpy as np

from ..cache import digest
from ..kernels.parallel import kernel
from .alignment import read_padded
from .ground import Ground
from .layers import Layer

Component = Literal["north", "east"]


class Terrain(Layer):
    """Slope in degrees, or how far a slope faces north or east, from −1 to 1 and 0 on flat ground.

    Gradients are Horn's: central differences, weighted 1, 2, 1 across. Beside an edge or a hole they are one-sided.
    """

    def __init__(self, elevation: Layer, measure: Literal["slope"] | Component) -> None:
        self._elevation, self._measure, self._ground = elevation, measure, Ground(elevation.grid)
        self.grid, self.source = elevation.grid, elevation.source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        rows, columns = self.grid.window(rows, columns)
        heights = read_padded(self._elevation, rows, columns, margin=1).astype(np.float64)
        width, height = self._ground.cell_metres(np.r_[rows], np.r_[columns])
        east = _rise_along_rows(heights) / width * np.sign(self.grid.transform.a)
        north = _rise_along_rows(np.ascontiguousarray(heights.T)).T / height * np.sign(self.grid.transform.e)
        steepness = np.hypot(east, north)
        if self._measure == "slope":
            return np.degrees(np.arctan(steepness)).astype(np.float32)
        return (-(north if self._measure == "north" else east) / np.maximum(steepness, 1e-12)).astype(np.float32)

    @cached_property
    def digest(self) -> str:
        return digest(self._elevation.digest, self.grid, self._measure)


class Bearing(Layer):
    """One component of a direction in degrees clockwise from north, so that 359° lies beside 1°.

    A negative value marks flat ground, as in ArcGIS, and gives 0.
    """

    def __init__(self, degrees: Layer, component: Component) -> None:
        self._degrees, self._component, self.grid, self.source = degrees, component, degrees.grid, degrees.source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        degrees = self._degrees.read(rows, columns)
        return np.where(degrees < 0, 0, (np.cos if self._component == "north" else np.sin)(np.radians(degrees)))

    @cached_property
    def digest(self) -> str:
        return digest(self._degrees.digest, self._component)


@kernel
def _rise_along_rows(heights: np.ndarray) -> np.ndarray:
    rise = np.empty((heights.shape[0] - 2, heights.shape[1] - 2))
    for row in range(rise.shape[0]):
        for column in range(rise.shape[1]):
            total = weights = 0.0
            for across in range(3):
                for side in range(2):
                    step = heights[row + across, column + side + 1] - heights[row + across, column + side]
                    if not np.isnan(step):
                        total += step * (1 + across % 2)
                        weights += 1 + across % 2
            rise[row, column] = np.nan if np.isnan(heights[row + 1, column + 1]) else total / max(weights, 1.0)
    return rise
