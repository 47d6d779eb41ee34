"""What the three published methods share: a cached perceptron of the drivers."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from ..cache import Arrays, cached_arrays, code_digest, digest
from ..kernels.parallel import in_threads
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.maps import as_map
from ..simulation.model import Model
from ..study.layers import Layer
from ..study.study import Study
from .perceptron import Perceptron, in_batches
from .samples import valid_cells
from .scaling import Scaling

# Log odds beyond these would overflow, and mean the same.
_CERTAIN = 80

Score = Callable[[np.ndarray], np.ndarray]
"""For a batch of valid cells: finite (class, cell) log odds, up to a constant for each cell."""
LogOdds = Callable[[slice], Score]
"""For one of the grid's strips: reads what it needs, and gives the score of the cells in it."""


class PublishedModel(Model):
    def __init__(self, study: Study, settings: Any, arrays: Arrays) -> None:
        super().__init__(study)
        self.settings, self.arrays = settings, arrays
        self.network, self.scaling = Perceptron.from_arrays(arrays), Scaling.from_arrays(arrays)

    @classmethod
    def fit(cls, study: Study, settings: Any, seed: int) -> Self:
        key = digest(
            cls.method,
            {year: layer.digest for year, layer in study.landcover.items()},
            [driver.digest for driver in study.drivers.values()],
            [(land.code, land.name, land.role) for land in study.legend],
            [study.grid, study.rules.forbidden, study.rules.costs, settings, seed],
            code_digest(Path(__file__).parent),
        )
        return cls(study, settings, cached_arrays("models", key, lambda: cls.learn(study, settings, seed)))

    @classmethod
    @abstractmethod
    def learn(cls, study: Study, settings: Any, seed: int) -> Arrays:
        """The arrays of a `Perceptron` and a `Scaling`, `trained_cells`, `epochs`, and what else the method needs."""

    @abstractmethod
    def log_odds(self, cover: np.ndarray, drivers: dict[str, Layer]) -> LogOdds:
        """How strongly the cells of `cover` tend to each class."""

    @cached_property
    def digest(self) -> str:
        return digest(self.settings, sorted(self.arrays.items()))

    @property
    def trained_cells(self) -> np.ndarray:
        return self.arrays["trained_cells"]

    @property
    def epochs(self) -> int:
        """How many passes over the sample the training took."""
        return int(self.arrays["epochs"])

    @property
    def start_drivers(self) -> dict[str, Layer]:
        return {name: driver.layer for name, driver in self.study.drivers.items()}

    def drivers(self, scenario: Scenario, year: int) -> dict[str, Layer]:
        """The drivers of a simulated year."""
        return self.start_drivers | changed_drivers(self.study, scenario, year)

    def prepare(self) -> Self:
        """A trial run would cost as much as the run itself."""
        return self

    def potential(self, target: int) -> np.ndarray:
        def of_target(odds: np.ndarray, staying: np.ndarray, land: np.ndarray) -> np.ndarray:
            return np.where(land == target, np.nan, odds[target] - staying)

        return self._map_of(of_target)

    def soft_potential(self) -> xr.DataArray:
        """The network gives all classes at once, so one pass does."""

        def of_any(odds: np.ndarray, staying: np.ndarray, land: np.ndarray) -> np.ndarray:
            ratios = np.exp(np.minimum(odds - staying, _CERTAIN))
            ratios[land, np.arange(land.size)] = 0
            return -np.expm1(-np.log1p(ratios).sum(axis=0))

        return as_map(self.study, "potential", self._map_of(of_any))

    def _map_of(self, value: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """`value(log odds, those of staying, class)` for the cells of the start map."""
        start, log_odds = self.study.start_cover, self._start_odds
        values = np.full(start.shape, np.nan, np.float32)

        def fill(rows: slice) -> None:
            def of_batch(cells: np.ndarray) -> np.ndarray:
                odds, land = score(cells), start.ravel()[cells]
                return value(odds, odds[land, np.arange(land.size)], land)

            score, cells = log_odds(rows), valid_cells(start, rows)
            values.ravel()[cells] = in_batches(of_batch, cells)

        in_threads(fill, self.study.grid.strips)
        return values

    @cached_property
    def _start_odds(self) -> LogOdds:
        return self.log_odds(self.study.start_cover, self.start_drivers)
