"""Drivers as a network's inputs, from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from ..cache import Arrays
from ..errors import InputError
from ..potential.encoding import MAX_CATEGORIES
from ..study.study import Study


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
