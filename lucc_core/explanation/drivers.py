"""What a fitted model makes of each driver: its importance, its response curve, and the potential that results."""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, require, suggest
from ..methods.samples import area_under_curve
from ..methods.zoned import ZonedModel
from ..simulation.maps import as_map
from ..simulation.model import Model
from .adapter import Lens, lens_of
from .evidence import Evidence

ClassKey = int | str

MAIN_SHARE, MOST_MAIN = 0.9, 12
REPEATS = 5
_CURVE_CELLS = 600
_CURVE_QUANTILES = np.linspace(0.01, 0.99, 33)
_BEARINGS = np.arange(0.0, 361, 15)


class Explanation:
    """Questions to a fitted model. Classes are given by name or code, and tables carry the study's notice in `attrs`.

    Attributes
    ----------
    limit
        Why this model has no `importance` and no `response`; empty if it has them.
    """

    def __init__(self, model: Model) -> None:
        require(model, Model, "Fit one with fit(study), or give run.model.")
        self.model, self.study = model, model.study
        self._lens = lens_of(model)
        self.limit = "" if self._lens else why_closed(model)

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """The main ones, largest first: `from, to, area_km2, share` of all observed change.

        They are the fewest that make up 90 % of it, and at most 12.
        """
        history, names = self.study.history, np.array(self.study.legend.names)
        moved = np.sum([history.changes[years].km2 for years in history.intervals], axis=0)
        np.fill_diagonal(moved, 0)
        left, entered = np.nonzero(moved)
        table = pd.DataFrame({"from": names[left], "to": names[entered], "area_km2": moved[left, entered]})
        table = table.sort_values("area_km2", ascending=False, ignore_index=True)
        table["share"] = table.area_km2 / table.area_km2.sum()
        return self._labelled(table[table.share.cumsum() - table.share < MAIN_SHARE].head(MOST_MAIN))

    @property
    def drivers(self) -> list[str]:
        """Those that have a response curve. The two components of a direction are one driver."""
        return list(self._lens.features.drivers) if self._lens else []

    def importance(self, source: ClassKey | None = None, target: ClassKey | None = None) -> pd.DataFrame:
        """Rank the drivers of one transition, or of each main one, by permutation importance.

        ``auc_loss = AUC − AUC with the driver shuffled among the cells``, for telling cells that made the change from
        cells that stayed. The neighbourhood and the wide surroundings have rows too, for comparison.

        Returns
        -------
        DataFrame
            `from, to, factor, is_driver, auc_loss`, its standard deviation `spread` over five shuffles, the `auc`
            before shuffling, the `changed_cells` that it rests on, and `held_out`: whether none was trained on.
        """
        lens = self._open_lens()
        if source is None and target is None:
            if self.transitions.empty:
                raise InputError(f"No cell of {self.study.name} changed, so there is no transition to explain.")
            # By code, since a name may look like another class's code.
            codes = dict(zip(self.study.legend.names, self.study.legend.codes, strict=True))
            tables = [self.importance(codes[left], codes[entered]) for left, entered, *_ in self.transitions.to_numpy()]
            return self._labelled(pd.concat(tables, ignore_index=True))
        left, entered = self._observed(source, target)
        evidence, rng = self._evidence, np.random.default_rng(0)
        columns = evidence.of(left, left, entered)
        features, changed = evidence.features.take(columns, axis=1), evidence.after[columns] == entered
        intact = area_under_curve(lens.log_odds(features, left, entered), changed)

        def loss(rows: np.ndarray) -> float:
            shuffled = features.copy()
            shuffled[rows] = features[rows][:, rng.permutation(columns.size)]
            return intact - area_under_curve(lens.log_odds(shuffled, left, entered), changed)

        groups, names = lens.features.groups, self.study.legend.names
        losses = np.array([[loss(rows) for _ in range(REPEATS)] for rows in groups.values()])
        table = {
            "from": names[left],
            "to": names[entered],
            "factor": list(groups),
            "is_driver": [name in lens.features.drivers for name in groups],
            "auc_loss": losses.mean(axis=1),
            "spread": losses.std(axis=1, ddof=1),
            "auc": intact,
            "changed_cells": changed.sum(),
            "held_out": evidence.unseen[left, [left, entered]].all(),
        }
        return self._labelled(pd.DataFrame(table).sort_values("auc_loss", ascending=False, ignore_index=True))

    def response(self, driver: str, source: ClassKey, target: ClassKey) -> pd.DataFrame:
        """How the log odds of a transition move when cells of its class are given each value of `driver`.

        Returns
        -------
        DataFrame
            `driver`, its `value` in its own units (a direction's in degrees from north), the mean change in `log_odds`,
            and `low` and `high`, between which 80 % of the cells lie. `attrs["categorical"]` tells the kind of value.
        """
        lens = self._open_lens()
        layout = lens.features
        if driver not in layout.drivers:
            raise InputError(f"{self.study.name} has no driver {driver!r}. {suggest(driver, layout.drivers)}")
        left, entered = self._observed(source, target)
        evidence, parts = self._evidence, layout.drivers[driver]
        stayed = np.random.default_rng(0).permutation(evidence.of(left, left))[:_CURVE_CELLS]
        features = evidence.features.take(stayed, axis=1)
        seen = evidence.values[list(self.study.drivers).index(parts[0]), evidence.of(left, left, entered)]
        seen, categorical = seen[~np.isnan(seen)], self.study.drivers[parts[0]].categorical
        if len(parts) > 1:
            values, settings = _BEARINGS, [np.cos(np.radians(_BEARINGS)), np.sin(np.radians(_BEARINGS))]
        else:
            spanning = seen if categorical or not seen.size else np.quantile(seen, _CURVE_QUANTILES, method="nearest")
            values = np.intersect1d(seen, layout.categories(driver)) if categorical else np.unique(spanning)
            settings = [values]
        as_they_are, moves = lens.log_odds(features, left, entered), np.empty((values.size, stayed.size))
        for place in range(values.size):
            for part, setting in zip(parts, settings, strict=True):
                features[layout.rows[part]] = layout.of_value(part, setting[place])[:, None]
            moves[place] = lens.log_odds(features, left, entered) - as_they_are
        low, high = np.quantile(moves, [0.1, 0.9], axis=1)
        table = {"driver": driver, "value": values, "log_odds": moves.mean(axis=1), "low": low, "high": high}
        return self._labelled(pd.DataFrame(table), categorical=categorical, direction=len(parts) > 1)

    def potential(self, source: ClassKey, target: ClassKey) -> xr.DataArray:
        """The log odds of a transition on the start map, with its CRS. It is NaN where the class is not `source`."""
        left, entered = self._pair(source, target)
        odds, names = self.model.potential(entered), self.study.legend.names
        odds[self.study.start_cover != left] = np.nan
        return as_map(self.study, "potential", odds, long_name=f"Log odds of {names[left]} → {names[entered]}")

    def __repr__(self) -> str:
        return "\n".join(filter(None, [f"Explanation of {self.model!r}", self.study.notice, self.limit]))

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.draw(self._open_lens().features, self.model.trained_cells)

    def _open_lens(self) -> Lens:
        if self._lens is None:
            raise InputError(self.limit)
        return self._lens

    def _pair(self, source: ClassKey | None, target: ClassKey | None) -> tuple[int, int]:
        legend = self.study.legend
        if source is None or target is None or legend.index(source) == legend.index(target):
            raise InputError(f"From {source!r} to {target!r} is no transition. Give two different classes.")
        return legend.index(source), legend.index(target)

    def _observed(self, source: ClassKey | None, target: ClassKey | None) -> tuple[int, int]:
        (left, entered), names = self._pair(source, target), self.study.legend.names
        for outcome, what in ((entered, f"became {names[entered]}"), (left, "stayed")):
            if not self._evidence.of(left, outcome).size:
                raise InputError(
                    f"No cell of {names[left]} {what} in the observed maps, so there is nothing to compare. "
                    "Choose another transition."
                )
        return left, entered

    def _labelled(self, table: pd.DataFrame, **attrs: bool) -> pd.DataFrame:
        table.attrs.update(notice=self.study.notice, **attrs)
        return table


def why_closed(model: Model) -> str:
    """Why a model's drivers cannot be ranked, and what to do."""
    if isinstance(model, ZonedModel):
        return (
            "Each zone has its own model, and so its own ranking. Explain one of `model.models`, or fit without zones."
        )
    if model.method == "potentials":
        return "Supplied potentials do not say which drivers made them. Fit the default method to rank the drivers."
    return f"The score of the method {model.method!r} is not split by driver. Fit the default method for that."
