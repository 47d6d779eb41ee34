"""Cells to train and test on, and their drivers as inputs from 0 to 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..cache import Arrays
from ..errors import InputError
from ..kernels.parallel import in_threads
from ..potential import examples
from ..potential.encoding import MAX_CATEGORIES
from ..study.layers import Layer
from ..study.legend import OUTSIDE
from ..study.study import Study

_FEWEST_CELLS = 10


def valid_cells(cover: np.ndarray, rows: slice) -> np.ndarray:
    """The flat indices of the cells that have a class, in a band of rows."""
    return np.flatnonzero(cover[rows] != OUTSIDE) + rows.start * cover.shape[1]


def draw_cells(study: Study, first: np.ndarray, second: np.ndarray, rates: np.ndarray, seed: int) -> np.ndarray:
    """Sorted cells, each drawn with the chance `rates[class in first, class in second]`."""
    drawn = in_threads(
        lambda rows: examples.draw_cells(first, second, rates, rows, [seed, rows.start]), study.grid.strips
    )
    cells = np.concatenate(drawn)
    if cells.size < _FEWEST_CELLS:
        raise InputError(
            f"{study.name} gives only {cells.size} cells to train on, and at least {_FEWEST_CELLS} are needed. "
            "Check that its maps overlap, or take a larger sample."
        )
    return cells


def split(cells: int, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    """The positions from 0 to `cells`, dealt at random into parts of these `shares`.

    >>> [part.size for part in split(20, [0.7, 0.15, 0.15], seed=0)]
    [14, 3, 3]
    """
    return np.split(np.random.default_rng(seed).permutation(cells), np.rint(np.cumsum(shares)[:-1] * cells).astype(int))


def gather(
    study: Study, cells: np.ndarray, read: Callable[[slice, np.ndarray], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """The arrays that `read(rows, the cells in them)` gives for every band of rows, joined along their last axis."""

    def read_band(rows: slice) -> Sequence[np.ndarray]:
        first, last = np.searchsorted(cells, np.array([rows.start, rows.stop]) * study.grid.width)
        return read(rows, cells[first:last])

    bands = in_threads(read_band, study.grid.strips, task="Reading the sample")
    return [np.concatenate(parts, axis=-1) for parts in zip(*bands, strict=True)]


def driver_reader(layers: Mapping[str, Layer], rows: slice) -> Callable[[np.ndarray], np.ndarray]:
    """Reads `rows` once. Its result gives the (driver, cell) values of any cells in them."""
    bands = [(layer.read(rows).ravel(), rows.start * layer.grid.width) for layer in layers.values()]

    def read(cells: np.ndarray) -> np.ndarray:
        values = [band.take(cells - first) for band, first in bands]
        return np.array(values or np.empty((0, cells.size), np.float32))

    return read


def sample_drivers(study: Study, year: int, cells: np.ndarray) -> np.ndarray:
    """The (driver, cell) values of sorted `cells` in a past year."""
    layers = {name: driver.at(year) for name, driver in study.drivers.items()}
    return gather(study, cells, lambda rows, inside: [driver_reader(layers, rows)(inside)])[0]


def area_under_curve(scores: np.ndarray, present: np.ndarray) -> float:
    """The chance that a cell that is `present` outscores one that is not, with ties as half. NaN without both kinds.

    >>> area_under_curve(np.array([1, 2, 2, 3]), np.array([False, False, True, True]))
    0.875
    """
    found, others = np.sort(scores[present]), np.sort(scores[~present])
    beaten = others.searchsorted(found, "left").sum() + others.searchsorted(found, "right").sum()
    return float(beaten / (2 * found.size * others.size)) if found.size and others.size else np.nan


def evidence_likelihood(categories: np.ndarray, changed: np.ndarray, size: int) -> np.ndarray:
    """Each category's share of the `changed` weight.

    >>> evidence_likelihood(np.array([0, 0, 1, 2]), np.array([1, 2, 1, 0]), 3).tolist()
    [0.75, 0.25, 0.0]
    """
    return np.bincount(categories, changed, size) / (changed.sum() or 1)


@dataclass(frozen=True)
class Scaling:
    """How each driver enters a network.

    Attributes
    ----------
    keys, tables
        For a categorical driver: its sorted values, and the inputs of each, with a last row for any other value.
        For a continuous one: no keys, and the lowest value, the range, and the input that stands in for a hole.
    """

    keys: list[np.ndarray]
    tables: list[np.ndarray]

    @classmethod
    def learn(cls, study: Study, sample: np.ndarray, *, changed: np.ndarray | None = None) -> "Scaling":
        """Categories get an input each or, given each cell's `changed` weight, their evidence likelihood."""
        keys, tables = [], []
        for driver, values in zip(study.drivers.values(), sample, strict=True):
            known = values[seen := ~np.isnan(values)]
            if not known.size:
                raise InputError(f"{driver.layer.source} has no value inside {study.name}. Check its CRS and nodata.")
            found = np.empty(0)
            if not driver.categorical:
                low, span = known.min(), np.ptp(known) or 1
                table = np.array([low, span, (np.median(known) - low) / span])
            elif changed is None:
                found, counts = np.unique(known, return_counts=True)
                found = np.sort(found[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]])
                table = np.eye(found.size + 1, found.size)
            else:
                found, categories = np.unique(known, return_inverse=True)
                table = evidence_likelihood(categories, changed[seen], found.size + 1)[:, None]
            keys.append(found)
            tables.append(table.astype(np.float32))
        return cls(keys, tables)

    def inputs(self, drivers: np.ndarray) -> list[np.ndarray]:
        """Blocks of (input, cell) rows for (driver, cell) values."""
        blocks = []
        for values, keys, table in zip(drivers, self.keys, self.tables, strict=True):
            if keys.size:
                place = np.searchsorted(keys[:-1], values)
                blocks.append(table[np.where(keys[place] == values, place, keys.size)].T)
            else:
                low, span, hole = table
                blocks.append(np.where(np.isnan(values), hole, (values - low) / span)[None])
        return blocks

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scaling":
        drivers = range(sum(key.startswith("keys") for key in arrays))
        return cls([arrays[f"keys{at}"] for at in drivers], [arrays[f"table{at}"] for at in drivers])

    def to_arrays(self) -> Arrays:
        named = {"keys": self.keys, "table": self.tables}
        return {f"{name}{at}": array for name, arrays in named.items() for at, array in enumerate(arrays)}
