"""What the three published methods share: a cached perceptron of the drivers."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..cache import Arrays, cached_arrays, digest, file_digest
from ..kernels.parallel import in_threads
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.model import Model
from ..study.layers import Layer
from ..study.study import Study
from .perceptron import Perceptron
from .samples import Scaling, drivers_in, valid_cells

LogOdds = Callable[[slice, np.ndarray], np.ndarray]
"""For a band of rows and some valid cells in it: finite (cell, class) scores, on a scale of log odds."""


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
            [(land.code, land.role) for land in study.legend],
            [study.grid, study.rules.forbidden, study.rules.costs, settings, seed],
            [file_digest(source) for source in sorted(Path(__file__).parent.glob("*.py"))],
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
        start, score = self.study.start_cover, self._start_odds
        odds = np.full(start.shape, np.nan, np.float32)

        def fill(rows: slice) -> None:
            cells = valid_cells(start, rows)
            scores, land = score(rows, cells), start.ravel()[cells]
            against_staying = scores[:, target] - scores[np.arange(cells.size), land]
            odds.ravel()[cells] = np.where(land == target, np.nan, against_staying)

        in_threads(fill, self.study.grid.strips)
        return odds

    @cached_property
    def _start_odds(self) -> LogOdds:
        return self.log_odds(self.study.start_cover, drivers_in(self.study, self.study.start_year))
