"""One cell: its history, and what pushed it to change or held it."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..display import summary_html
from ..errors import InputError, require
from ..potential.neighbourhood import NEIGHBOURS
from ..simulation.run import Run
from ..study.legend import OUTSIDE
from ..study.study import Study
from .adapter import NEIGHBOURHOOD, Features, Lens, StepLens, lens_of
from .drivers import why_closed

_TYPICAL_CELLS = 400
_COLUMNS = ["from_year", "year", "from", "to", "happened", "factor", "here", "log_odds"]


@dataclass(frozen=True, repr=False, eq=False)
class CellStory:
    """Made by `explain`.

    Attributes
    ----------
    history
        `year, code, name, kind`, where the kind is "observed" or "simulated".
    pushes
        `from_year, year, from, to, happened, factor, here, log_odds`: for each simulated change, or else for the
        likeliest one, each factor's value here and its part in the log odds. The parts add up to the cell's score
        less the mean score of its class.
    sentences
        The same in words, with any rule that holds the cell and anything that cannot be told.
    """

    study: Study
    row: int
    column: int
    history: pd.DataFrame
    pushes: pd.DataFrame
    sentences: tuple[str, ...]

    def __repr__(self) -> str:
        tables = [table.to_string(index=False) for table in (self.history, self.pushes.round(2)) if len(table)]
        return "\n".join([*self._heading(), *tables])

    def _repr_html_(self) -> str:
        title, *lines = self._heading()
        return summary_html(title, [*lines, self.history, self.pushes.round(2)])

    def _heading(self) -> list[str]:
        place = f"{self.study.name}, row {self.row}, column {self.column}"
        return list(filter(None, [place, self.study.notice, *self.sentences]))


def explain(run: Run, x: float, y: float) -> CellStory:
    """The story of the cell at `x`, `y`, in the study's CRS, as far as `run` has come."""
    require(run, Run, "Make one with model.run(). A saved run holds no model to explain.")
    study, years = run.study, run.years
    row, column = _locate(study, x, y)
    band, names = slice(row, row + 1), study.legend.names
    lands = {year: int(study.cover(year, band)[0, column]) for year in study.years}
    lands |= {year: int(run.cover(year, band)[0, column]) for year in years[1:]}
    history = pd.DataFrame(
        [
            (year, study.legend[land].code, names[land], "observed" if year <= study.start_year else "simulated")
            for year, land in lands.items()
            if land != OUTSIDE
        ],
        columns=["year", "code", "name", "kind"],
    )
    changes = [step for step in pairwise(years) if lands[step[0]] != lands[step[1]]]
    place, sentences, pushes = _Place(run, row, column), [], []
    for step in changes or [(years[-2], years[-1]) if years[1:] else (run.plan.years[0], run.plan.years[1])]:
        source = lands[step[0]]
        scored = place.scored(step, source)
        if changes:
            target = lands[step[1]]
            flows = run.crosstab(*step).km2[source]
            sentence = (
                f"In {step[0]}–{step[1]} it went from {names[source]} to {names[target]}, "
                f"as did {100 * flows[target] / flows.sum():.2g} % of that class."
            )
        elif len(names) == 1:
            break
        else:
            odds = _usual_odds(run, years[-1], source)
            if scored:
                odds += [scored.total(target) for target in range(len(names))]
            target = int(odds.argmax())
            which = "Its likeliest change" if scored else "The commonest change of its class"
            sentence = f"It is still {names[source]} in {years[-1]}."
            # Below 0, no cell of its class has made the change.
            sentence += f" {which} is to {names[target]}." if scored or odds[target] > 0 else ""
        sentences.append(sentence)
        if scored:
            parts = scored.parts(target)
            sentences.append(_in_words(parts, names[source]))
            here = place.values(scored, target)
            event = (*step, names[source], names[target], bool(changes))
            pushes += [(*event, factor, here.get(str(factor), ""), part) for factor, part in parts.items()]
    sentences += _rules(run, row * study.grid.width + column, lands[years[-1]])
    if place.lens is None:
        sentences.append(why_closed(place.model))
    table = pd.DataFrame(pushes, columns=_COLUMNS)
    history.attrs = table.attrs = {"notice": study.notice}
    return CellStory(study, row, column, history, table, tuple(sentences))


class _Scored:
    """One cell, at `position` among typical cells of its class."""

    def __init__(self, step: StepLens, position: int, typical: np.ndarray) -> None:
        self.step, self.position, self._typical = step, position, typical

    def total(self, target: int) -> float:
        step, at = self.step, self.position
        own = step.lens.log_odds(step.features[:, [at]], step.source, target)[0]
        return float(own + sum(term[at] for term in step.added(target).values()))

    def parts(self, target: int) -> pd.Series:
        """Sampled Shapley values, largest first.

        Each typical cell takes on this cell's factors one by one, in a random order and in its reverse. A factor's
        part is the mean move that it causes, so the parts add up to the whole difference.
        """
        step, groups = self.step, self.step.lens.features.groups
        walkers, own = np.tile(step.features[:, self._typical], 2), step.features[:, [self.position]]
        order = np.random.default_rng(0).random((len(groups), self._typical.size)).argsort(axis=0)
        order, moves = np.hstack([order, order[::-1]]), np.zeros(len(groups))
        odds = step.lens.log_odds(walkers, step.source, target)
        for taking in order:
            for group, rows in enumerate(groups.values()):
                walkers[np.ix_(rows, taking == group)] = own[rows]
            former, odds = odds, step.lens.log_odds(walkers, step.source, target)
            moves += np.bincount(taking, odds - former, len(groups)) / odds.size
        added = {name: term[self.position] - term[self._typical].mean() for name, term in step.added(target).items()}
        return pd.concat([pd.Series(moves, list(groups)), pd.Series(added)]).sort_values(ascending=False)


class _Place:
    """A cell as the model that allocated it saw it: in a run by zone, that is in the window of its zone."""

    def __init__(self, run: Run, row: int, column: int) -> None:
        self._run, self.model, self._window = run, run.model, (slice(0, run.study.grid.height), slice(0, None))
        rules = self._rules = run.plan.constraints
        if rules.regions:
            zone = rules.zones_of(np.array([row * run.study.grid.width + column]))[0]
            region = rules.regions[rules.region_of_zone[zone]]
            self.model, self._window = run.model.within(region), (region.rows, region.columns)
            self._rules = replace(rules, zoning=np.ascontiguousarray(rules.zone_map[self._window]))
        self._row, self._column = row - self._window[0].start, column - self._window[1].start
        self.lens: Lens | None = lens_of(self.model)

    def scored(self, years: tuple[int, int], source: int) -> _Scored | None:
        if self.lens is None:
            return None
        run, (rows, columns) = self._run, self._window
        cover = np.ascontiguousarray(run.cover(years[0], rows)[:, columns])
        cell = self._row * cover.shape[1] + self._column
        typical = _typical_cells(cover, source)
        cells = np.union1d(typical, [cell])
        step = StepLens(self.lens, cover, cells, run.plan.scenario, years, run.seed, self._rules)
        return _Scored(step, int(cells.searchsorted(cell)), cells.searchsorted(typical))

    def values(self, scored: _Scored, target: int) -> dict[str, str]:
        """What each driver was here at the last map, and its neighbours of the target class in that step."""
        layout: Features = scored.step.lens.features
        study, window = self.model.study, (slice(self._row, self._row + 1), slice(self._column, self._column + 1))
        count = scored.step.features[layout.neighbours[target], scored.position]
        values = {NEIGHBOURHOOD: f"{count:.0f} of {NEIGHBOURS}"}
        for name, parts in layout.drivers.items():
            first, *east = (study.drivers[part].layer.read(*window).item() for part in parts)
            if math.isnan(first):
                values[name] = "no value"
            elif east:
                values[name] = f"{math.degrees(math.atan2(east[0], first)) % 360:.0f}°" if first or east[0] else "flat"
            else:
                values[name] = f"{first:.0f}" if abs(first) >= 1000 else f"{first:.4g}"
        return values


def _locate(study: Study, x: float, y: float) -> tuple[int, int]:
    grid = study.grid
    column, row = ~grid.transform @ (x, y)
    if not (0 <= row < grid.height and 0 <= column < grid.width):
        left, bottom, right, top = grid.bounds
        raise InputError(
            f"The point ({x:.10g}, {y:.10g}) lies off the map. Give x from {left:.10g} to {right:.10g} "
            f"and y from {bottom:.10g} to {top:.10g}, in the study's CRS."
        )
    if study.start_cover[int(row), int(column)] == OUTSIDE:
        raise InputError(f"The point ({x:.10g}, {y:.10g}) has no land cover. Choose one inside the study area.")
    return int(row), int(column)


def _typical_cells(cover: np.ndarray, land: int) -> np.ndarray:
    """A seeded, sorted sample of a class. Where it is common, random probes spare a search of the whole map."""
    rng, flat = np.random.default_rng(0), cover.ravel()
    probes = np.unique(rng.integers(flat.size, size=100 * _TYPICAL_CELLS))
    cells = probes[flat[probes] == land]
    cells = cells if cells.size >= _TYPICAL_CELLS else np.flatnonzero(flat == land)
    return np.sort(rng.permutation(cells)[:_TYPICAL_CELLS])


def _usual_odds(run: Run, year: int, source: int) -> np.ndarray:
    """The log of how many cells of a class went to each other one, in the last interval and in the run."""
    history = run.study.history
    moved = history.changes[history.intervals[-1]].cells + run.crosstab(run.study.start_year, year).cells
    odds = np.log(moved[source] + 0.5)
    odds[source] = -np.inf
    return odds


def _in_words(parts: pd.Series, land: str) -> str:
    total = parts.sum()
    odds = f"Its odds were {math.exp(total):,.{0 if total > 2.3 else 1}f} times"
    odds = odds if total > -2.3 else "Its odds were under a tenth of"
    pushed = f" Most for it: {parts.index[0]}." if parts.iloc[0] >= 0.1 else ""
    held = f" Most against: {parts.index[-1]}." if parts.iloc[-1] <= -0.1 else ""
    return f"{odds} those of a typical cell of {land}.{pushed}{held}"


def _rules(run: Run, cell: int, land: int) -> list[str]:
    rules, names = run.plan.constraints, np.array(run.study.legend.names)
    stratum, sentences = int(rules.zones_of(np.array([cell]))[0]) * rules.classes + land, []
    for barrier in rules.barriers:
        if (barred := ~rules.allowed_under([barrier])[stratum]).any():
            what = "change" if barred.sum() == rules.classes - 1 else f"become {' or '.join(names[barred])}"
            sentences.append(f"It cannot {what}, because of {barrier.rule}.")
    return sentences
