"""How well a potential ranks the cells that changed: the total and the relative operating characteristic."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from ..study.areas import CellAreas
from .maps import Map, Nodata, common_grid, open_map
from .tables import Unit, ratio

_THRESHOLDS = 200


@dataclass(frozen=True, eq=False)
class OperatingCharacteristic:
    """The area under the curve, from every cell, and the curve itself at a few hundred thresholds at most.

    Attributes
    ----------
    auc
        The chance that a changed cell outranks an unchanged one, with ties as a half. NaN if either kind is absent.
    curve
        A row for each `threshold`, from the top down. TOC is `hits` against `flagged`, between `minimum` and
        `maximum` and beside `random`. ROC is `true_positive_rate` against `false_positive_rate`.
    candidates, changed
        The land that was ranked, and how much of it changed, in `unit`.
    """

    auc: float
    curve: pd.DataFrame
    candidates: float
    changed: float
    unit: Unit


def operating_characteristic(
    potential: Map, changed: Map, *, exclude: Map | None = None, nodata: Nodata = None
) -> OperatingCharacteristic:
    """TOC, ROC and AUC of a map of potential against a map that is 1 where land changed and 0 where it did not.

    Parameters
    ----------
    potential
        Higher where change is likelier. Cells without a value are left out.
    exclude
        1 for the cells that trained the potential, and those that cannot change because they are in the class already.
    nodata
        Values that mean none in `potential` and `changed`, besides those that they declare.

    Examples
    --------
    >>> operating_characteristic([[0.9, 0.6, 0.6, 0.1]], [[1, 1, 0, 0]]).auc
    0.875
    """
    sources = [open_map(changed, "the map of change", nodata), open_map(potential, "the potential", nodata)]
    grid, areas = common_grid(sources)
    outcome = sources[0].on(grid)
    if others := set(outcome.codes(limit=255)) - {0, 1}:
        raise InputError(f"{outcome.name} holds {min(others)}. It must be 1 where land changed and 0 where it did not.")
    outcomes = outcome.indices([0, 1])
    scores = sources[1].on(grid, categorical=False).layer().read(slice(None))
    candidates = outcomes <= 1
    if exclude is not None:
        candidates &= ~(np.abs(open_map(exclude, "`exclude`").on(grid).layer().read(slice(None))) > 0)
    return rank_cells(scores, outcomes == 1, candidates, areas)


def rank_cells(
    scores: np.ndarray, changed: np.ndarray, candidates: np.ndarray, areas: CellAreas
) -> OperatingCharacteristic:
    candidates = candidates & ~np.isnan(scores)
    positive, negative = (_Ranking(scores, candidates & side, areas) for side in (changed, ~changed))
    beaten = (negative.below(positive.scores, "left") + negative.below(positive.scores, "right")) / 2
    auc = ratio(beaten @ np.diff(positive.cumulative), positive.total * negative.total)

    unit: Unit = "cells" if np.isnan(areas.unit_km2) else "km2"
    scale = 1 if unit == "cells" else areas.unit_km2
    thresholds = np.unique(np.concatenate([positive.quantiles(), negative.quantiles()]))[::-1]
    hits, false_alarms = (
        np.r_[0, side.total - side.below(thresholds, "left")] * scale for side in (positive, negative)
    )
    gained, kept, flagged = positive.total * scale, negative.total * scale, hits + false_alarms
    curve = {
        "threshold": np.r_[np.inf, thresholds],
        "flagged": flagged,
        "hits": hits,
        "false_alarms": false_alarms,
        "misses": gained - hits,
        "correct_rejections": kept - false_alarms,
        "minimum": np.maximum(flagged - kept, 0),
        "maximum": np.minimum(flagged, gained),
        "random": flagged * ratio(gained, gained + kept),
        "true_positive_rate": ratio(hits, gained),
        "false_positive_rate": ratio(false_alarms, kept),
    }
    return OperatingCharacteristic(float(auc), pd.DataFrame(curve), gained + kept, gained, unit)


class _Ranking:
    """Some cells' scores in rising order, and the area that comes before each."""

    def __init__(self, scores: np.ndarray, chosen: np.ndarray, areas: CellAreas) -> None:
        self.scores = scores[chosen]
        if areas.uniform:
            self.scores.sort()
            self.cumulative = np.arange(self.scores.size + 1)
        else:
            order = np.argsort(self.scores)
            self.scores = self.scores[order]
            self.cumulative = np.r_[0, areas.of_cells(np.flatnonzero(chosen)[order], scores.shape[1]).units.cumsum()]
        self.total = float(self.cumulative[-1])

    def below(self, thresholds: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """The area that scores less than each threshold; with side "right", no more than it."""
        return self.cumulative[np.searchsorted(self.scores, thresholds, side)]

    def quantiles(self) -> np.ndarray:
        count = self.scores.size
        return self.scores[np.linspace(0, count - 1, min(count, _THRESHOLDS)).round().astype(np.int64)]
