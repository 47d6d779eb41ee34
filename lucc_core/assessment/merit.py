"""Measures of three maps. Throughout, `triple[i, j, k]` is the land that starts as i, ends as j, and is simulated k."""

from typing import Any

import numpy as np
import pandas as pd

from ..kernels.parallel import in_threads, kernel, strips
from ..study.legend import OUTSIDE
from .confusion import accuracy_of, beyond_chance
from .maps import Map, Nodata
from .tables import TRIPLE, Table, ratio, tabulate

COMPONENTS = ("misses", "hits", "wrong_hits", "false_alarms", "correct_rejections")
"""The outcomes of a cell. Their positions are the values in a map of agreement."""
COMPONENT_LABELS = ("Miss", "Hit", "Wrong hit", "False alarm", "Correct rejection")
MISS, HIT, WRONG_HIT, FALSE_ALARM, CORRECT_REJECTION = range(5)


def figure_of_merit(*source: Map | Table, nodata: Nodata = None) -> pd.Series:
    """The five components and the figure of merit, of the start, observed and simulated map or of their cross-table.

    figure of merit = hits / (misses + hits + wrong hits + false alarms). It is undefined if neither map changes.
    The error splits into `quantity_of_change` = |misses − false alarms|, `allocation_of_change` =
    2·min(misses, false alarms), and the wrong hits. Amounts are in the unit of `crosstab`.

    Examples
    --------
    >>> float(figure_of_merit([[1, 1, 1, 1]], [[2, 2, 1, 1]], [[2, 1, 1, 1]]).figure_of_merit)
    0.5
    """
    return pd.Series(merit_of(components_by_start(tabulate(source, TRIPLE, nodata)[0]).sum(0)))


def merit_by_class(*source: Map | Table, nodata: Nodata = None) -> pd.DataFrame:
    """`figure_of_merit` within each class of the start map."""
    return merit_by_start(*tabulate(source, TRIPLE, nodata))


def merit_by_transition(*source: Map | Table, nodata: Nodata = None) -> pd.DataFrame:
    """The figure of merit of each transition that was observed or simulated: hits / (observed + simulated − hits).

    A cell that turned into one class and was simulated as another is a wrong hit of both transitions.
    """
    return merit_by_pair(*tabulate(source, TRIPLE, nodata))


def kappa_simulation(*source: Map | Table, nodata: Nodata = None) -> float:
    """Kappa against the same transitions placed at random within each start class. Predicting no change scores 0.

    Examples
    --------
    >>> kappa_simulation([[1, 1, 1, 1]], [[2, 2, 1, 1]], [[2, 1, 1, 1]])
    0.5
    """
    return scores_of(tabulate(source, TRIPLE, nodata)[0])["kappa_simulation"]


def baselines(*source: Map | Table, nodata: Nodata = None) -> pd.DataFrame:
    """The scores of the "model", of "no change", and of its own transitions placed at "random" (their expectation)."""
    return baselines_of(tabulate(source, TRIPLE, nodata)[0])


def merit_of(components: np.ndarray) -> dict[str, Any]:
    """The measures that follow from the five components, which are along the first axis."""
    misses, hits, wrong_hits, false_alarms, _ = components
    return {
        **dict(zip(COMPONENTS, components, strict=True)),
        "figure_of_merit": ratio(hits, misses + hits + wrong_hits + false_alarms),
        "quantity_of_change": np.abs(misses - false_alarms),
        "allocation_of_change": 2 * np.minimum(misses, false_alarms),
    }


def components_by_start(triple: np.ndarray) -> np.ndarray:
    """A row for each start class and a column for each of `COMPONENTS`."""
    outcomes = _outcomes(len(triple))
    return np.column_stack([triple.sum((1, 2), where=outcomes == outcome) for outcome in range(len(COMPONENTS))])


def merit_by_start(triple: np.ndarray, classes: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(merit_of(components_by_start(triple).T), classes.rename("class"))


def merit_by_pair(triple: np.ndarray, classes: pd.Index) -> pd.DataFrame:
    observed, simulated = triple.sum(2), triple.sum(1)
    wrong = np.where(_outcomes(len(triple)) == WRONG_HIT, triple, 0)
    hits = np.einsum("ijj->ij", triple)
    columns = {
        "observed": observed,
        "simulated": simulated,
        "misses": np.einsum("iji->ij", triple),
        "hits": hits,
        "wrong_hits": wrong.sum(2) + wrong.sum(1),
        "false_alarms": np.einsum("iij->ij", triple),
        "figure_of_merit": ratio(hits, observed + simulated - hits),
    }
    left, entered = np.nonzero((observed + simulated > 0) & ~np.eye(len(triple), dtype=bool))
    index = pd.MultiIndex.from_arrays([classes[left], classes[entered]], names=["from", "to"])
    return pd.DataFrame({name: values[left, entered] for name, values in columns.items()}, index)


def scores_of(triple: np.ndarray) -> dict[str, float]:
    scores = {**merit_of(components_by_start(triple).sum(0)), **accuracy_of(triple.sum(0))}
    expected = np.einsum("ijj->", at_random(triple)) / triple.sum()
    scores["kappa_simulation"] = beyond_chance(scores["overall_accuracy"], expected)
    return {name: float(value) for name, value in scores.items()}


def at_random(triple: np.ndarray) -> np.ndarray:
    """What to expect of the simulated transitions if they fell anywhere in their start class."""
    simulated_shares = np.nan_to_num(ratio(triple.sum(1), triple.sum((1, 2))[:, None]))
    return triple.sum(2)[:, :, None] * simulated_shares[:, None, :]


def baselines_of(triple: np.ndarray) -> pd.DataFrame:
    unchanged = triple.sum(2)[:, :, None] * np.eye(len(triple))[:, None, :]
    rivals = {"model": triple, "no change": unchanged, "random": at_random(triple)}
    return pd.DataFrame(map(scores_of, rivals.values()), pd.Index(rivals, name="prediction"))


def exceeds_chance(cells: np.ndarray) -> bool:
    """Whether there are more hits than random placement gives, by over two of its standard deviations."""
    size = cells.sum((1, 2))[:, None].astype(float)
    observed, simulated = cells.sum(2), cells.sum(1)
    moved = ~np.eye(len(cells), dtype=bool) & (size > 1)
    share = ratio(observed, size)
    # Each transition's hits are hypergeometric.
    variance = simulated * share * (1 - share) * ratio(size - simulated, size - 1)
    excess = np.einsum("ijj->ij", cells) - simulated * share
    return bool(excess[moved].sum() > 2 * np.sqrt(variance[moved].sum()) + 1e-6)


def agreement_map(start: np.ndarray, observed: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Each cell's position in `COMPONENTS`, or `OUTSIDE`, from three maps of class indices."""
    outcomes = np.empty(start.shape, np.uint8)

    def fill(rows: slice) -> None:
        _classify(start[rows].ravel(), observed[rows].ravel(), simulated[rows].ravel(), outcomes[rows].ravel())

    in_threads(fill, strips(*start.shape))
    return outcomes


def _outcomes(classes: int) -> np.ndarray:
    """The outcome of each entry of a three-way table."""
    start, observed, simulated = np.indices((classes,) * 3, np.uint8).reshape(3, 1, -1)
    return agreement_map(start, observed, simulated).reshape((classes,) * 3)


@kernel
def _classify(start: np.ndarray, observed: np.ndarray, simulated: np.ndarray, out: np.ndarray) -> None:
    for cell in range(out.size):
        was, became, guess = start[cell], observed[cell], simulated[cell]
        if_kept = CORRECT_REJECTION if guess == was else FALSE_ALARM
        if_changed = MISS if guess == was else (HIT if guess == became else WRONG_HIT)
        out[cell] = OUTSIDE if max(was, became, guess) == OUTSIDE else (if_kept if became == was else if_changed)
