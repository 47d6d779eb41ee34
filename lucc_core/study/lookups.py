"""The small tables of a study: zone names, conversion costs and statistics."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .legend import Legend


def read_zone_names(path: Path, codes: Sequence[int]) -> dict[int, str]:
    """The name of each of `codes`, from a table of codes and names."""
    table = pd.read_csv(path, index_col=0)
    return {code: str(table.iloc[:, 0][code]) for code in codes}


def read_costs(path: Path, legend: Legend) -> np.ndarray:
    """Costs from 0 to 1, from a table with a row for each class left and a column for each class entered."""
    table = pd.read_csv(path, index_col=0)
    costs = np.zeros((len(legend), len(legend)))
    costs[np.ix_([legend.index(key) for key in table.index], [legend.index(key) for key in table.columns])] = table
    return costs


def read_statistics(path: Path) -> pd.DataFrame:
    """Population, GDP and yields, indexed by year."""
    return pd.read_csv(path, index_col="year")
