"""Measures of two maps: accuracy, kappa, the components of their difference, and the error of class totals."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from .maps import Map, Nodata
from .tables import PAIR, Table, class_labels, ratio, tabulate

CONFUSION = ("observed", "simulated")


def accuracy(*source: Map | Table, nodata: Nodata = None) -> pd.Series:
    """Overall accuracy and Cohen's kappa, of a confusion matrix or of the observed and the simulated map.

    kappa = (po − pe) / (1 − pe), where po is the share that agrees, and pe the share that would if the classes
    were shuffled. Both mostly measure land that never changed: see `figure_of_merit` for the skill of a model.

    Examples
    --------
    >>> accuracy([[40, 10], [10, 40]]).round(2).to_dict()
    {'overall_accuracy': 0.8, 'kappa': 0.6}
    """
    return pd.Series(accuracy_of(tabulate(source, CONFUSION, nodata)[0]))


def accuracy_of(confusion: np.ndarray) -> dict[str, float]:
    shares = confusion / confusion.sum()
    agreed = float(np.trace(confusion) / confusion.sum())
    return {"overall_accuracy": agreed, "kappa": beyond_chance(agreed, shares.sum(0) @ shares.sum(1))}


def beyond_chance(agreed: float, expected: float) -> float:
    """The kappa of two shares. It is undefined where chance alone agrees everywhere, rounding aside."""
    return float((agreed - expected) / (1 - expected)) if expected < 1 - 1e-13 else np.nan


def class_accuracy(
    *source: Map | Table, rows: Literal["observed", "simulated"] | None = None, nodata: Nodata = None
) -> pd.DataFrame:
    """Each class's size in both maps, and its producer's and user's accuracy.

    Producer's accuracy is the share of the observed class that was simulated so, and user's accuracy the share of
    the simulated class that was observed so.

    Parameters
    ----------
    *source
        The observed and the simulated map, or their confusion matrix.
    rows
        Which map a matrix has in its rows. Tools differ, so it is needed unless the matrix's index is named so.

    Examples
    --------
    >>> class_accuracy([[6, 2], [0, 2]], rows="observed").producers_accuracy.tolist()
    [0.75, 1.0]
    """
    confusion, classes = tabulate(source, CONFUSION, nodata)
    if len(source) == 1:
        side = rows or getattr(getattr(source[0], "index", None), "name", None)
        if side not in CONFUSION:
            raise InputError("Say which map the matrix has in its rows: rows='observed' or rows='simulated'.")
        confusion = confusion if side == "observed" else confusion.T
    observed, simulated, agreed = confusion.sum(1), confusion.sum(0), np.diag(confusion)
    columns = {
        "observed": observed,
        "simulated": simulated,
        "agreed": agreed,
        "producers_accuracy": ratio(agreed, observed),
        "users_accuracy": ratio(agreed, simulated),
    }
    return pd.DataFrame(columns, classes.rename("class"))


def quantity_exchange_shift(*source: Map | Table, nodata: Nodata = None) -> pd.DataFrame:
    """Split the difference between two maps, for each class and in a last row, "Overall". Units are the table's.

    Quantity is the difference in a class's size. Exchange is land that two classes swap, 2·Σ min(C[i,j], C[j,i]).
    Shift is the rest, which passes among three or more. Overall values are half the sums over the classes.

    Examples
    --------
    >>> quantity_exchange_shift([[3, 1, 2], [2, 3, 0], [1, 3, 1]]).iloc[-1].to_dict()
    {'difference': 9.0, 'quantity': 2.0, 'exchange': 4.0, 'shift': 3.0}
    """
    table, classes = tabulate(source, PAIR, nodata)
    moved = table - np.diag(np.diag(table))
    swapped = np.minimum(moved, moved.T)
    lost, gained = (moved - swapped).sum(1), (moved - swapped).sum(0)
    parts = np.column_stack([np.abs(lost - gained), 2 * swapped.sum(1), 2 * np.minimum(lost, gained)])
    parts = np.vstack([parts, parts.sum(0) / 2])
    frame = pd.DataFrame(parts, pd.Index([*classes, "Overall"], name="class"), ["quantity", "exchange", "shift"])
    frame.insert(0, "difference", parts.sum(1))
    return frame


def demand_error(observed: pd.Series | Mapping | Any, predicted: pd.Series | Mapping | Any) -> pd.Series:
    """R² and RMSE of class totals, which are matched by label. A class that one side lacks has none of its land.

    RMSE = sqrt(mean((predicted − observed)²)) and R² = 1 − Σ(predicted − observed)² / Σ(observed − mean)².
    Classes differ so much in size that R² is nearly always close to 1; compare the RMSE with that of no change.

    Examples
    --------
    >>> demand_error([10, 30], [13, 27]).round(2).to_dict()
    {'r_squared': 0.91, 'rmse': 3.0}
    """
    sides = [pd.Series(side, dtype=float) for side in (observed, predicted)]
    if not all(side.size and np.isfinite(side).all() for side in sides):
        raise InputError("A class total is missing. Give a number for every class, and 0 for none.")
    actual, forecast = (side.set_axis(class_labels(side.index)) for side in sides)
    if set(actual.index).isdisjoint(forecast.index):
        raise InputError("The observed and the predicted totals name different classes. Label both alike.")
    actual, forecast = actual.align(forecast, fill_value=0)
    mean_square = np.mean((forecast - actual) ** 2)
    return pd.Series({"r_squared": 1 - ratio(mean_square, actual.var(ddof=0)), "rmse": np.sqrt(mean_square)})
