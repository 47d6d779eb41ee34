"""One pass over all layers of a study: exact counts of holes, and a regular sample of cells."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..kernels.parallel import in_threads
from ..study.filling import Filled
from ..study.findings import Findings
from ..study.layers import Layer
from ..study.legend import OUTSIDE
from ..study.study import Study

_SAMPLE_CELLS = 200_000
_MOST_LATTICE_CELLS = 1_000_000


@dataclass(frozen=True)
class Sampled:
    """
    Attributes
    ----------
    values
        The layer at the cells of the sample, before any filling.
    holes, unfilled
        How many of all the cells in the last map have no value, before and after filling.
    """

    values: np.ndarray
    holes: int
    unfilled: int


@dataclass(frozen=True)
class Survey:
    """`covers` is by year, and `layers` by key, such as `drivers.slope`. All share one lattice of cells."""

    covers: Mapping[int, np.ndarray]
    layers: Mapping[str, Sampled]


def survey_study(study: Study, findings: Findings) -> Survey:
    """A layer that cannot be read to its end is recorded as an error, and left out."""
    cells, start = int(study.history.start.cells.sum()), study.start_cover
    stride = math.ceil(math.sqrt(max(cells / _SAMPLE_CELLS, start.size / _MOST_LATTICE_CELLS)))

    def lattice(values: np.ndarray, rows: slice) -> np.ndarray:
        return values[-rows.start % stride :: stride, ::stride].copy()

    def cover(year: int) -> np.ndarray:
        return np.concatenate(in_threads(lambda rows: lattice(study.cover(year, rows), rows), study.grid.strips))

    def sample(layer: Layer, key: str) -> Sampled:
        def read(rows: slice) -> tuple[np.ndarray, int, int]:
            values = (layer.unfilled if isinstance(layer, Filled) else layer).read(rows)
            sampled, holes = lattice(values, rows), np.isnan(values) & (start[rows] != OUTSIDE)
            count = left = int(np.count_nonzero(holes))
            if count and isinstance(layer, Filled):
                left = int(np.isnan(layer.fillings(values, holes, rows)).sum())
            return sampled, count, left

        values, holes, unfilled = zip(*in_threads(read, study.grid.strips, task=f"Checking {key}"), strict=True)
        return Sampled(np.concatenate(values), sum(holes), sum(unfilled))

    layers = {f"drivers.{name}": driver.layer for name, driver in study.drivers.items()}
    layers |= {f"zones.{name}": zones.layer for name, zones in study.zones.items()}
    layers |= {f"restrictions.{area.name}": area.layer for area in study.rules.restrictions}
    sampled = {}
    for key, layer in layers.items():
        with findings.catching(key):
            sampled[key] = sample(layer, key)
    return Survey({year: cover(year) for year in study.years}, sampled)
