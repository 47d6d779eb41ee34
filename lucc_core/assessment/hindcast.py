"""Fit on the earlier maps, predict a later one, and score the prediction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..demand.base import Demand
from ..demand.table import TotalsTable
from ..errors import InputError, require, suggest
from ..methods.fitting import fit
from ..progress import track
from ..simulation.model import Model
from ..simulation.plan import Plan, step_years
from ..study.history import History
from ..study.legend import OUTSIDE, Legend
from ..study.regions import zones_named
from ..study.study import Study
from .confusion import demand_error
from .intensity import Intensity, past_changes, three_changes
from .maps import Maps
from .reporting import Report, figure, plain
from .scoring import Assessment, score_table
from .tables import ratio
from .toc import OperatingCharacteristic, rank_cells
from .verdict import percent

Totals = Literal["observed", "forecast"]


def validate(
    study: Study,
    *,
    method: str = "default",
    start: int | None = None,
    end: int | None = None,
    seed: int = 0,
    step: int = 1,
    zones: str | None = None,
    demand: Callable[[History], Demand] | None = None,
    **training: Any,
) -> "Hindcast":
    """Fit on the maps up to `start`, and predict the map of `end`.

    With only two maps there is none to hold back: the model learns the change that it is scored on, and the result is
    labelled a fit.

    Parameters
    ----------
    method
        "default", "bcs", "ann-ca" or "lcm".
    start, end
        Years of maps. By default `end` is the last, and `start` the one before `end`.
    step
        Years in a simulated step, and so between the frames of the replay.
    zones
        The name of the study's zones to score by; by default its first.
    demand
        Makes the forecast's demand from the history up to `start`, such as `Markov`. By default it is the method's own:
        system dynamics runs under the baseline scenario, without the study's preset or its later statistics.
    **training
        Passed on to `fit`, such as `settings` or `by`.
    """
    require(study, Study, "Open it with open_study first.")
    start, end = _interval(study, start, end)
    if zones is not None:
        zones_named(study, zones)
    if demand is not None and not callable(demand):
        raise InputError(
            "A hindcast makes its demand from the earlier maps alone. Give the class, as in demand=Markov."
        )
    step_years(start, end, step)  # refuses a bad step before the slow training
    if start == study.years[0]:
        model = fit(study.until(end), method, seed=seed, **training)
        model = model.on(_rewound(model.study))
    else:
        model = fit(_as_known_in(start, study), method, seed=seed, **training)
    return Hindcast(study, model, end, seed=seed, step=step, zones=zones, demand=demand)


def _as_known_in(year: int, study: Study) -> Study:
    """The study without what only later maps, layers and figures tell, and without the preset tuned to them."""
    drivers = {name: driver for name, driver in study.drivers.items() if min(driver.dated, default=year) <= year}
    statistics = None if study.statistics is None else study.statistics[study.statistics.index <= year]
    known = replace(study, drivers=drivers, statistics=statistics, demand_preset=None).until(year)
    seen = np.any([total.cells for total in known.history.totals.values()], axis=0)
    # A class that appears later keeps its index, so that it can be placed and scored. With a role of its own, the
    # demand model would give it land; as an empty member of the largest class's role it gets none.
    role = study.legend[int(known.history.start.cells.argmax())].role
    classes = (land if there else replace(land, role=role) for land, there in zip(study.legend, seen, strict=True))
    return known if seen.all() else replace(known, legend=Legend(tuple(classes)))


@dataclass(frozen=True, eq=False)
class Frame:
    """One year of a replay: the map so far, its change scored against the end map, and the three changes."""

    year: int
    cover: np.ndarray
    assessment: Assessment
    intensity: Intensity

    @property
    def provisional(self) -> bool:
        return self.assessment.provisional


class Hindcast(Report):
    """Made by `validate`. Each result is simulated or counted when it is first asked for.

    Attributes
    ----------
    model
        Fitted without the map of `end`, unless `is_fit`.
    plans
        The class totals by year: "observed" and, unless `is_fit`, "forecast".
    """

    def __init__(
        self,
        study: Study,
        model: Model,
        end: int,
        *,
        seed: int,
        step: int,
        zones: str | None,
        demand: Callable[[History], Demand] | None,
    ) -> None:
        self.study, self.model, self.seed, self.notice = study, model, seed, study.notice
        self.start, self.end = model.study.start_year, end
        self.is_fit = self.start == study.years[0]
        self._zones_name = zones or next(iter(study.zones), None)
        self._final: dict[Totals, Assessment] = {}

        history = model.study.history
        totals = pd.DataFrame([observed_totals(study.history, self.start, end)], columns=study.legend.codes)
        demands: dict[Totals, Demand] = {"observed": _ObservedTotals(totals.assign(year=end), history)}
        if not self.is_fit:
            demands["forecast"] = demand(history) if demand else model.demand
        self.plans: dict[Totals, Plan] = {
            name: model.plan(to=end, step=step, demand=source) for name, source in demands.items()
        }

    @property
    def placement(self) -> Assessment:
        """The score when the model is given the class totals of `end`: its skill in placing change."""
        return self._score("observed")

    @property
    def forecast(self) -> Assessment | None:
        """The score when it forecasts the totals too, knowing nothing after `start`. A fit has none."""
        return None if self.is_fit else self._score("forecast")

    def replay(self, totals: Totals = "observed") -> Iterator[Frame]:
        """A frame for each step, simulated when it is asked for. The last one's score is the reported one."""
        if totals not in self.plans:
            raise InputError(f"This {self.kind} has no {totals!r} totals. {suggest(totals, self.plans)}")
        run = self.model.start(self.plans[totals], seed=self.seed)

        def frames() -> Iterator[Frame]:
            while not run.finished:
                step = run.advance()
                scored = self._assess(step.cover, step.year)
                if run.finished:
                    scored = self._final.setdefault(totals, scored)
                yield Frame(step.year, step.cover, scored, self._three_changes(scored, step.year))

        return frames()

    @cached_property
    def intensity(self) -> Intensity:
        """The change observed in calibration, simulated with the observed totals, and observed in validation."""
        return self._three_changes(self.placement, self.end)

    @cached_property
    def demand_km2(self) -> pd.DataFrame:
        """Each class's area on the scored cells: at the `start`, `observed`, and, unless `is_fit`, `forecast`."""
        change = self.study.history.changes[self.start, self.end].km2
        table = pd.DataFrame({"start": change.sum(1), "observed": change.sum(0)}, self.study.legend.names)
        if self.forecast is not None:
            table["forecast"] = self.forecast.counts.km2.sum((0, 1))
        return table.rename_axis("class")

    @property
    def demand_error(self) -> pd.DataFrame:
        """`r_squared` and `rmse_km2` of the "forecast" totals, and of those of "no change"."""
        areas = self.demand_km2.loc[self.demand_km2.any(axis=1)].reset_index(drop=True)
        columns = {"no change": "start"} if self.is_fit else {"forecast": "forecast", "no change": "start"}
        errors = [demand_error(areas.observed, areas[column]) for column in columns.values()]
        return pd.DataFrame(errors, pd.Index(columns, name="prediction")).rename(columns={"rmse": "rmse_km2"})

    @cached_property
    def curves(self) -> dict[str, OperatingCharacteristic]:
        """By class: TOC and ROC of the potential to turn into it, on the cells that were not trained on."""
        start, observed = self._covers
        unseen = (start != OUTSIDE) & (observed != OUTSIDE)
        unseen.ravel()[self.model.trained_cells] = False
        return {
            name: rank_cells(self.model.potential(target), observed == target, unseen, self.study.grid.areas)
            for target, name in enumerate(track(self.study.legend.names, "Ranking the potentials"))
        }

    @property
    def auc(self) -> pd.DataFrame:
        """By class: `auc`, and the land that it rests on."""
        rows = [(curve.auc, curve.candidates, curve.changed) for curve in self.curves.values()]
        return pd.DataFrame(rows, pd.Index(self.curves, name="class"), ["auc", "candidates_km2", "gained_km2"])

    @property
    def kind(self) -> str:
        return "fit" if self.is_fit else "validation"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        history = self.study.history
        scored = history.changes[self.start, self.end].cells.sum()
        unscored = max(history.totals[year].cells.sum() for year in (self.start, self.end)) - scored
        extent = f"The two maps cover different areas. The scores are of the {scored:,} cells that both have."
        limits = [f"With {name} totals: {limit}" for name, plan in self.plans.items() for limit in plan.limits]
        late = ", ".join(name for name in self.study.drivers if name not in self.model.study.drivers)
        left_out = f"These drivers have no layer of {self.start} or before, and are left out: {late}."
        return (*([extent] if unscored else []), *([left_out] if late else []), *self.model.notes, *limits)

    @property
    def verdict(self) -> str:
        placed = self.placement.verdict
        if self.forecast is None:
            return placed
        return f"Given the class totals of {self.end}: {placed}\nForecasting the totals too: {self.forecast.verdict}"

    def to_dict(self) -> dict[str, Any]:
        """The keys of `Assessment.to_dict` for `placement`, the same under "forecast", and the demand and AUC."""
        return self.placement.to_dict() | plain(
            {
                "verdict": self.verdict,
                "kind": self.kind,
                "study": self.study.name,
                "start": self.start,
                "end": self.end,
                "seed": self.seed,
                "model": self.model.digest,
                "notes": self.notes,
                "forecast": None if self.forecast is None else self.forecast.to_dict(),
                "demand_km2": self.demand_km2,
                "demand_error": self.demand_error,
                "auc": self.auc,
            }
        )

    def _parts(self) -> list[str | pd.DataFrame]:
        learned = f"{self.study.years[0]}–{self.end if self.is_fit else self.start}"
        title = f"{self.kind.capitalize()} of {self.study.name}, {self.start}–{self.end}, trained on {learned}"
        baselines = self.placement.baselines
        scores = {"Observed totals": self.placement.scores, "Random": baselines.iloc[2], "No change": baselines.iloc[1]}
        demand = ""
        if self.forecast is not None:
            scores["Forecast totals"] = self.forecast.scores
            (r_squared, rmse), (_, unchanged) = self.demand_error.to_numpy()
            demand = (
                f"The forecast class totals have R² {figure(r_squared)} and an RMSE of {rmse:,.2f} km², "
                f"against {unchanged:,.2f} km² for no change."
            )
        producers = self.placement.class_accuracy.producers_accuracy
        classes = {"AUC of its gain": self.auc.auc.map(figure), "Producer's accuracy": producers.map(percent)}
        by_class = pd.DataFrame(classes).rename_axis(None)
        return [title, self.notice, *self.verdict.splitlines(), score_table(scores), demand, by_class, *self.notes]

    @cached_property
    def _covers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.model.study.start_cover, self.study.cover(self.end)

    @cached_property
    def _zones(self) -> tuple[np.ndarray, pd.Index] | None:
        if self._zones_name is None:
            return None
        return Maps.of_study(self.study, []).zone_indices(self.study.zones[self._zones_name])

    def _score(self, totals: Totals) -> Assessment:
        if totals not in self._final:
            run = self.model.start(self.plans[totals], seed=self.seed).finish()
            self._final.setdefault(totals, self._assess(run.cover(self.end), self.end))
        return self._final[totals]

    def _assess(self, cover: np.ndarray, year: int) -> Assessment:
        caveats = []
        if year < self.end:
            caveats.append(f"Provisional: this scores the change up to {year} against the map of {self.end}.")
        if self.is_fit:
            caveats.append(f"This is a fit, not a validation: the map of {self.end} trained the model.")
        maps = Maps.of_study(self.study, [*self._covers, cover])
        return Assessment(maps, zones=self._zones, provisional=year < self.end, caveat=" ".join(caveats))

    def _three_changes(self, scored: Assessment, year: int) -> Intensity:
        observed = {(self.start, self.end): scored.observed_change}
        changes = three_changes(
            calibration=observed if self.is_fit else past_changes(self.model.study.history),
            simulated={(self.start, year): scored.simulated_change},
            validation={} if self.is_fit else observed,
        )
        return replace(changes, notice=self.notice)


def observed_totals(history: History, start: int, end: int) -> np.ndarray:
    """The class areas of `end` in km², over the start map's extent. Only class totals are used, never flows.

    Land that the later map lacks is taken to change like the rest: a shrinking class loses the same share of it,
    and the growing classes divide that as they do elsewhere. Land that only the later map has is no change at all.
    """
    shared = history.changes[start, end]
    before, after = shared.units.sum(1), shared.units.sum(0)
    if not before.any():
        raise InputError(f"No cell has a class in both {start} and {end}. Check the maps' extents and `nodata`.")
    unseen = history.totals[start].units - before
    lost = unseen * np.nan_to_num(ratio(np.maximum(before - after, 0), before))
    growth = np.maximum(after - before, 0)
    return (after + unseen - lost + lost.sum() * growth / max(growth.sum(), 1)) * shared.unit_km2


class _ObservedTotals(TotalsTable):
    # What happened may break the study's rules. The score should show that, rather than the run be refused.
    binding = False


def hindcast_starts(study: Study, end: int) -> list[int]:
    """The years in which a hindcast to `end` can start. The first map's is one only if there is no other: a fit."""
    earlier = [year for year in study.years if year < end]
    return earlier[1:] or earlier


def _interval(study: Study, start: int | None, end: int | None) -> tuple[int, int]:
    years = study.years
    end = years[-1] if end is None else end
    if end not in years[1:]:
        raise InputError(f"A hindcast cannot end in {end}: it needs a map then, and one before. {_choose(years[1:])}")
    starts = hindcast_starts(study, end)
    if start is not None and start not in starts:
        raise InputError(
            f"A hindcast to {end} cannot start in {start}: it needs a map then, and an earlier one to learn from. "
            f"{_choose(starts)}"
        )
    return int(starts[-1] if start is None else start), int(end)


def _choose(years: list[int]) -> str:
    return f"Choose {' or '.join(map(str, years))}."


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _Rewound(Study):
    """A study that starts from its first map, with the change that followed presented as its past."""

    learned: History

    @cached_property
    def history(self) -> History:
        return self.learned


def _rewound(study: Study) -> Study:
    (start, end), history = study.years, study.history
    earlier, sizes = 2 * start - end, history.totals[start]
    past = History(study.legend, {earlier: sizes, start: sizes}, {(earlier, start): history.changes[start, end]})
    same: dict[str, Any] = {field.name: getattr(study, field.name) for field in fields(Study)}
    same["landcover"] = dict.fromkeys((earlier, start), study.landcover[start])
    same["drivers"] = {name: driver.until(start) for name, driver in study.drivers.items()}
    return _Rewound(**same, learned=past)
