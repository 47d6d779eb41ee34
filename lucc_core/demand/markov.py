"""Class totals from a Markov chain."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd
from numpy.linalg import matrix_power

from ..errors import InputError
from ..scenario import Scenario
from ..study.history import History
from ..study.legend import Legend
from ..tables import read_table
from .base import Demand, Projection, Request, checked_history
from .shares import ratio
from .trend import change_shares

_ROW_SUM_TOLERANCE = 0.005
_CLOSE_ROOT = 0.001


class Markov(Demand):
    """The last interval's transitions, repeated.

    With P the transition matrix of the last d years and A its annual root, the areas q·d + r years after the start
    are ``start @ P**q @ A**r``. So whole multiples of d are exact, and the length of the steps does not matter.

    Parameters
    ----------
    matrix
        Your own annual matrix: a row for each class left and a column for each class entered, every row summing
        to 1. An array is in the legend's order; a DataFrame is labelled by class code or name. So is a CSV or Excel
        file, whose first column names the class left. `matrix` gives a table to edit.
    transitions
        (from, to): the transitions to carry on. Land that took any other stays as it is.

    Attributes
    ----------
    annual
        The matrix A.
    root_error
        The largest entry of ``abs(A**d - P)``.
    """

    name = "a Markov chain"

    def __init__(
        self,
        history: History,
        *,
        matrix: npt.ArrayLike | pd.DataFrame | Path | str | None = None,
        transitions: np.ndarray | None = None,
    ) -> None:
        self.history = checked_history(history)
        if isinstance(matrix, Path | str):
            matrix = _read_matrix(Path(matrix), history.legend)
        if matrix is not None:
            self.annual = self._whole = _checked(matrix, history.legend)
            self._years, self.root_error = 1, 0.0
            return
        if not history.intervals:
            raise InputError("A Markov chain needs maps of two dates. Add one, or give an annual matrix.")
        first, last = history.intervals[-1]
        self._years, self._whole = last - first, _row_shares(change_shares(history, (first, last)))
        if transitions is not None:
            carried = self._whole * (transitions & ~np.eye(len(transitions), dtype=bool))
            self._whole = carried + np.diag((1 - carried.sum(axis=1)).clip(0))
        self.annual = annual_root(self._whole, self._years)
        self.root_error = _root_error(self.annual, self._whole, self._years)
        self.notes = (
            f"The Markov chain repeats the change of {first}–{last}. Whole multiples of {self._years} years are exact; "
            f"the annual matrix for other years reproduces each probability within {self.root_error:.2g}.",
        )

    @property
    def matrix(self) -> pd.DataFrame:
        """A copy of the annual matrix, labelled by class. Edit it, and pass it to a new `Markov`."""
        names = self.history.legend.names
        return pd.DataFrame(self.annual, pd.Index(names, name="from"), names, copy=True)

    def project(self, scenario: Scenario) -> Projection:
        def request(from_year: int, to_year: int, areas_km2: np.ndarray) -> Request:
            intervals, years = divmod(to_year - self.history.start_year, self._years)
            chain = matrix_power(self._whole, intervals) @ matrix_power(self.annual, years)
            return Request(self.history.start.km2 @ chain)

        return request


class DominantMarkov(Markov):
    """The demand of `lcm`: a chain of the modelled transitions, which gives way to the study's rules."""

    name = "a Markov chain of the modelled transitions"
    binding = False


class PastPace(Markov):
    """The demand of `ann-ca`: as much change a year as in the last interval, into whichever classes the cells draw.

    Its totals, those of the Markov chain, are an estimate for the plan. Other methods meet them.
    """

    name = "the pace of past change"
    binding = False

    def __init__(self, history: History) -> None:
        super().__init__(history)
        first, last = history.intervals[-1]
        change = history.changes[first, last].units
        self._share = float(1 - change.trace() / change.sum()) if change.any() else 0.0
        self.notes = (
            f"Each step changes {100 * self.changing_share(1):.3g} % of the land for each of its years, "
            f"as in {first}–{last}.",
        )

    def changing_share(self, years: int) -> float:
        """The share of the land that changes in a step of this length."""
        return min(self._share * years / self._years, 1)

    def project(self, scenario: Scenario) -> Projection:
        return lambda from_year, to_year, areas_km2: Request(areas_km2 @ matrix_power(self.annual, to_year - from_year))


def _read_matrix(path: Path, legend: Legend) -> pd.DataFrame:
    table = read_table(path)
    columns, left, entered = table.transitions(legend)
    values = table.numbers(columns, percent=0.01, plausible=lambda chances: not (chances > 1).any())
    codes = np.array(legend.codes)
    return pd.DataFrame(values, codes[left], codes[entered])


def annual_root(matrix: np.ndarray, years: int) -> np.ndarray:
    """The transition matrix that comes closest to `matrix` when applied `years` times.

    This is the principal root without its imaginary and negative parts, refined by least squares if that is far off.

    >>> annual_root(np.array([[0.81, 0.19], [0, 1]]), 2).round(6).tolist()
    [[0.9, 0.1], [0.0, 1.0]]
    """
    from scipy.linalg import fractional_matrix_power  # slow to import, and other demand sources do without

    identity = np.eye(len(matrix))
    # A singular matrix may have no root; a trace of the identity gives it one.
    principal = fractional_matrix_power(matrix + 1e-12 * (identity - matrix), 1 / years)
    clipped = _row_shares(np.nan_to_num(principal.real, posinf=0).clip(0))
    if _root_error(clipped, matrix, years) <= _CLOSE_ROOT:
        return clipped
    linear = identity + (matrix - identity) / years
    guess = min(clipped, linear, key=lambda root: _root_error(root, matrix, years))
    return min(guess, _refined(guess, matrix, years), key=lambda root: _root_error(root, matrix, years))


def _refined(guess: np.ndarray, matrix: np.ndarray, years: int) -> np.ndarray:
    from scipy.optimize import minimize

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(matrix.shape)
        root = _row_shares(weights)
        powers = [matrix_power(root, power).T for power in range(years + 1)]
        miss = powers[-1].T - matrix
        by_root = 2 * sum(powers[power] @ miss @ powers[years - 1 - power] for power in range(years))
        by_weight = ratio(by_root - (by_root * root).sum(1, keepdims=True), weights.sum(1, keepdims=True))
        return (miss**2).sum(), by_weight.ravel()

    # A transition that was never seen must not be made up to improve the fit.
    bounds = [(0, None if seen else 0) for seen in ((matrix > 0) | (guess > 0)).ravel()]
    best = minimize(loss_and_gradient, guess.ravel(), jac=True, bounds=bounds, options={"maxiter": 200})
    return _row_shares(best.x.reshape(matrix.shape))


def _root_error(root: np.ndarray, matrix: np.ndarray, years: int) -> float:
    return float(np.abs(matrix_power(root, years) - matrix).max())


def _row_shares(table: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. A class with an empty row stays as it is."""
    sums = table.sum(1, keepdims=True)
    return np.where(sums > 0, ratio(table, sums), np.eye(len(table)))


def _checked(matrix: npt.ArrayLike | pd.DataFrame, legend: Legend) -> np.ndarray:
    try:
        values = np.array(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The Markov matrix must hold only numbers, in rows of one length: {error}") from error
    if values.shape != (len(legend), len(legend)):
        raise InputError(
            f"The Markov matrix has the shape {values.shape}. It needs a row and a column for each of the "
            f"{len(legend)} classes."
        )
    if isinstance(matrix, pd.DataFrame):
        rows, columns = ([legend.index(label) for label in labels] for labels in matrix.axes)
        if len(set(rows)) < len(legend) or len(set(columns)) < len(legend):
            raise InputError("The Markov matrix names a class twice. Give each class one row and one column.")
        values = values[np.ix_(np.argsort(rows), np.argsort(columns))]
    for row, column in np.argwhere(~((values >= 0) & (values <= 1)))[:1]:
        raise InputError(
            f"The Markov matrix has {values[row, column]:g} from {legend[row].name} to {legend[column].name}. "
            "Use probabilities from 0 to 1."
        )
    for row in np.flatnonzero(np.abs(values.sum(1) - 1) > _ROW_SUM_TOLERANCE)[:1]:
        transposed = np.abs(values.sum(0) - 1).max() <= _ROW_SUM_TOLERANCE
        remedy = "Its columns sum to 1, so transpose it." if transposed else "Each row must sum to 1."
        raise InputError(f"The Markov matrix's row for {legend[row].name} sums to {values[row].sum():g}. {remedy}")
    return _row_shares(values)
