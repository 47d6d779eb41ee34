"""Arithmetic on class shares that keeps their sum. Rows are years, columns are classes and groups are masks."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from ..study.legend import Legend, Role


@dataclass(frozen=True)
class Roles:
    """Which classes have each role."""

    urban: np.ndarray
    water: np.ndarray
    cropland: np.ndarray
    forest: np.ndarray
    other: np.ndarray

    @classmethod
    def of(cls, legend: Legend) -> "Roles":
        return cls(**{role: legend.with_role(role) for role in get_args(Role)})

    @property
    def open(self) -> np.ndarray:
        return self.cropland | self.other

    @property
    def rural(self) -> np.ndarray:
        return self.open | self.forest


def ratio(part: np.ndarray, whole: np.ndarray, *, otherwise: float = 0) -> np.ndarray:
    """`part / whole` where `whole` is above zero."""
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), otherwise)


def total(shares: np.ndarray, group: np.ndarray) -> np.ndarray:
    return shares[..., group].sum(-1)


def resize(shares: np.ndarray, group: np.ndarray, size: np.ndarray) -> None:
    """Scale `group` in place to `size`. Where it is empty, its classes get equal parts."""
    if group.any():
        parts = ratio(shares[..., group], total(shares, group)[..., None], otherwise=1 / group.sum())
        shares[..., group] = parts * np.maximum(size, 0)[..., None]


def shift(shares: np.ndarray, group: np.ndarray, rival: np.ndarray, log_odds: np.ndarray) -> None:
    """Raise the log-odds of `group` against `rival` in place. Their sum stays, and so does a share of zero.

    >>> shares = np.array([0.2, 0.2, 0.6])
    >>> shift(shares, np.array([True, False, False]), np.array([False, True, False]), np.log(3))
    >>> shares.round(2).tolist()
    [0.3, 0.1, 0.6]
    """
    own, others = total(shares, group), total(shares, rival)
    weighted = own * np.exp(np.clip(log_odds, -20, 20))
    scale = ratio(own + others, weighted + others)
    resize(shares, group, weighted * scale)
    resize(shares, rival, others * scale)


def lagged(targets: np.ndarray, adjustment: float) -> np.ndarray:
    """A stock that starts at its target and closes the part `adjustment` of the gap each year."""
    stock = targets.copy()
    for year in range(1, len(stock)):
        stock[year] = stock[year - 1] + adjustment * (targets[year] - stock[year - 1])
    return stock


def settle(shares: np.ndarray, roles: Roles, *, urban: np.ndarray, forest: np.ndarray, due: int) -> None:
    """Give urban land and forest their paths in place, as far as the land allows. Open land takes the rest.

    Urban land never shrinks, so it must not grow onto land that forest will need in row `due`.
    """
    land, built = total(shares, ~roles.water), total(shares[0], roles.urban)
    if roles.urban.any() and not roles.open.any():
        urban = land - forest
    urban = np.maximum.accumulate(np.clip(urban, built, max(built, land[due] - forest[due])))
    land = np.maximum(land, urban)
    forest = np.clip(forest, 0, land - urban) if roles.open.any() else land - urban
    resize(shares, roles.water, 1 - land)
    resize(shares, roles.urban, urban)
    resize(shares, roles.forest, forest)
    resize(shares, roles.open, land - urban - forest)
