"""The record of past change: all that demand models and flows need to know of the maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from operator import add

import numpy as np
import pandas as pd

from ..cache import cached_arrays, digest
from ..kernels.counting import Crosstab, cross_tabulate
from ..kernels.parallel import in_threads
from .categories import read_indices
from .grid import Grid
from .layers import Layer
from .legend import Legend


@dataclass(frozen=True)
class History:
    """Class totals at each date, and the change between every two dates.

    Attributes
    ----------
    totals
        By year: the classes' sizes over all cells valid in that map.
    changes
        By (earlier, later) year: rows are the earlier class and columns the later, over the cells valid in both.
        Trends must come from these, since the mapped area can differ between dates.
    """

    legend: Legend
    totals: Mapping[int, Crosstab]
    changes: Mapping[tuple[int, int], Crosstab]

    @property
    def years(self) -> list[int]:
        return sorted(self.totals)

    @property
    def start_year(self) -> int:
        """The year of the last map, from which runs start."""
        return self.years[-1]

    @property
    def start(self) -> Crosstab:
        return self.totals[self.start_year]

    @property
    def intervals(self) -> list[tuple[int, int]]:
        """Each date with the next."""
        return list(pairwise(self.years))

    @property
    def areas_km2(self) -> pd.DataFrame:
        """A row for each date and a column for each class."""
        areas = [self.totals[year].km2 for year in self.years]
        return pd.DataFrame(areas, index=pd.Index(self.years, name="year"), columns=self.legend.names)


def count_history(landcover: Mapping[int, Layer], legend: Legend, grid: Grid) -> History:
    years = sorted(landcover)
    # A map against itself gives its totals on the diagonal.
    pairs = [*((year, year) for year in years), *combinations(years, 2)]

    def count_strip(rows: slice) -> Crosstab:
        maps = {year: read_indices(landcover[year], legend.codes, rows) for year in years}
        tables = [cross_tabulate([maps[a], maps[b]], [len(legend)] * 2, grid.areas.rows(rows)) for a, b in pairs]
        return Crosstab(np.stack([t.cells for t in tables]), np.stack([t.units for t in tables]), grid.areas.unit_km2)

    def count() -> dict[str, np.ndarray]:
        total = reduce(add, in_threads(count_strip, grid.strips, task="Counting past change"))
        return {"cells": total.cells, "units": total.units}

    key = digest([landcover[year].digest for year in years], legend.codes, grid, grid.areas.units)
    counted = cached_arrays("history", key, count)
    tables = {
        pair: Crosstab(cells, units, grid.areas.unit_km2)
        for pair, cells, units in zip(pairs, counted["cells"], counted["units"], strict=True)
    }
    totals = {year: tables.pop((year, year)).sum(0) for year in years}
    return History(legend, totals, tables)
