"""One simulation: its steps, and the maps and tables that come of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ..allocation.constraints import Constraints
from ..display import summary_html, thumbnails
from ..errors import InputError
from ..kernels.counting import Crosstab, cross_tabulate
from ..kernels.parallel import STRIP_CELLS, in_threads, kernel, strips
from ..progress import track
from ..study.study import Study
from .plan import Plan, Planner

if TYPE_CHECKING:
    from .model import Automaton, Model


@dataclass(frozen=True, eq=False)
class Step:
    """The map at the end of a step, as indices into the legend, and the from-to table of that step."""

    study: Study
    from_year: int
    year: int
    cover: np.ndarray
    flows: Crosstab

    @property
    def landcover(self) -> xr.DataArray:
        """The map in the study's own codes, with its CRS."""
        return self.study.as_landcover([self.year], lambda year, rows: self.cover[rows]).isel(year=0)

    @property
    def areas_km2(self) -> pd.Series:
        return pd.Series(self.flows.sum(0).km2, index=self.study.legend.names, name=self.year)

    def __repr__(self) -> str:
        changed = self.flows.km2.sum() - self.flows.km2.trace()
        return f"Step {self.from_year}–{self.year}: {changed:,.1f} km² changed"


@dataclass(frozen=True)
class Move:
    """What an allocation rule is asked to do in one step.

    Attributes
    ----------
    before
        The map at `from_year`, which must not be written to.
    flows
        The area units to go from each stratum to each class. Its column sums are the class totals to reach.
    just_changed
        The sorted flat indices of the cells that the previous step changed.
    foreign
        By class: the area units on this map that belong to other zones, and are only there to be seen.
    """

    from_year: int
    year: int
    before: np.ndarray
    flows: np.ndarray
    just_changed: np.ndarray
    foreign: np.ndarray | int = 0

    @property
    def sizes(self) -> np.ndarray:
        """By class: the area units, at `from_year`, of the land that this move is for."""
        return self.flows.sum(axis=1).reshape(-1, self.flows.shape[1]).sum(axis=0) - self.foreign


@dataclass(frozen=True)
class _Changes:
    """All that a run keeps of a step."""

    cells: np.ndarray
    classes: np.ndarray
    in_step: Crosstab
    since_start: Crosstab


class Run:
    """Made by `Model.run` or `Model.start`. One thread may advance it while others read the years so far."""

    def __init__(self, model: "Model", plan: Plan, seed: int) -> None:
        self.model, self.study, self.plan, self.seed = model, model.study, plan, seed
        self._planner = Planner(model.study, plan.constraints, plan.demand, plan.scenario)
        self._strata, self._cover = plan.constraints.start_strata, model.study.start_cover
        begin = model.automaton_by_zone if plan.constraints.regions else model.automaton
        self._automaton: Automaton | None = begin(plan, seed)
        self._steps: list[_Changes] = []

    @property
    def years(self) -> list[int]:
        """The start year and the years simulated so far."""
        return self.plan.years[: len(self._steps) + 1]

    @property
    def finished(self) -> bool:
        return self.years == self.plan.years

    @property
    def limits(self) -> tuple[str, ...]:
        """What has stopped a lever from getting all that it asked for."""
        return self._planner.limits

    def advance(self) -> Step:
        """Simulate the next step."""
        if self._automaton is None:
            raise InputError(f"This run has reached its last year, {self.years[-1]}. Start one that ends later.")
        from_year, year = self.plan.years[len(self._steps) : len(self._steps) + 2]
        before, constraints, grid = self._cover, self.plan.constraints, self.study.grid
        just_changed = np.array(self._steps[-1].cells if self._steps else [], np.int64)
        flows = self._planner.flows(self._strata, from_year, year)
        after = self._automaton(Move(from_year, year, before, flows, just_changed))

        cells, left, entered, origins, zones = _differences(before, after, self.study.start_cover, constraints)
        areas, classes = grid.areas.of_cells(cells, grid.width), constraints.classes

        def moved(rows: np.ndarray, size: int) -> Crosstab:
            """How the step alters the table of the changed cells' `rows` against their class."""
            gained, lost = (
                cross_tabulate([rows[None], land[None]], [size, classes], areas) for land in (entered, left)
            )
            return gained - lost

        since_start = self.crosstab(self.years[0], from_year)
        in_step = since_start.sum(0).on_diagonal() + moved(left, classes)
        self._strata = self._strata + moved(zones, constraints.zones).units
        self._cover = after
        self._steps.append(_Changes(cells, entered, in_step, since_start + moved(origins, classes)))
        if self.finished:
            self._automaton, self._cover = None, self.study.start_cover
        # The next step reads this map, so callers get a view that they cannot write to.
        shown = after.view()
        shown.flags.writeable = False
        return Step(self.study, from_year, year, shown, in_step)

    def finish(self) -> "Run":
        """Simulate the remaining steps."""
        for _ in track(self.plan.years[len(self.years) :], "Simulating"):
            self.advance()
        return self

    def _steps_until(self, year: int) -> list[_Changes]:
        if year not in self.years:
            raise InputError(f"This run has no map of {year}. Its years are {', '.join(map(str, self.years))}.")
        return self._steps[: self.years.index(year)]

    def cover(self, year: int, rows: slice | None = None) -> np.ndarray:
        """The map of `year`, or a band of its rows, as indices into the legend."""
        start, steps, width = self.study.start_cover, self._steps_until(year), self.study.grid.width
        rows = rows or slice(0, len(start))
        cover = np.empty(start[rows].shape, np.uint8)

        def replay(band: slice) -> None:
            cover[band] = start[rows][band]
            first, last = np.uint32((rows.start + band.start) * width), np.uint32((rows.start + band.stop) * width - 1)
            for step in steps:
                inside = slice(step.cells.searchsorted(first), step.cells.searchsorted(last, side="right"))
                _paint(cover[band].ravel(), step.cells[inside], first, step.classes[inside])

        in_threads(replay, strips(len(cover), width, cells=4 * STRIP_CELLS))
        return cover

    def crosstab(self, from_year: int, to_year: int) -> Crosstab:
        """The from-to table between the maps of two years."""
        earlier, later = self._steps_until(from_year), self._steps_until(to_year)
        if not earlier:
            return later[-1].since_start if later else self.study.history.start.on_diagonal()
        if len(later) == len(earlier) + 1:
            return later[-1].in_step
        maps = [self.cover(from_year), self.cover(to_year)]
        return cross_tabulate(maps, [len(self.study.legend)] * 2, self.study.grid.areas)

    @property
    def landcover(self) -> xr.DataArray:
        """(year, y, x) in the study's own codes, with its CRS. Maps are rebuilt from the changes when read."""
        return self.study.as_landcover(self.years, self.cover)

    @property
    def areas(self) -> pd.DataFrame:
        """`year, code, name, cells, area_km2`, start year included."""
        legend, tables = self.study.legend, []
        for year in self.years:
            sizes = self.crosstab(self.years[0], year).sum(0)
            columns = {"code": legend.codes, "name": legend.names, "cells": sizes.cells, "area_km2": sizes.km2}
            tables.append(pd.DataFrame({"year": year, **columns}))
        return pd.concat(tables, ignore_index=True)

    @property
    def transitions(self) -> pd.DataFrame:
        """`from_year, to_year, from_code, to_code, cells, area_km2`: each step, and the start against each year."""
        years, codes = self.years, np.array(self.study.legend.codes)
        rows: list[tuple] = []
        for pair in sorted({*pairwise(years), *((years[0], year) for year in years[1:])}):
            table = self.crosstab(*pair)
            left, entered = np.nonzero(table.cells)
            columns = codes[left], codes[entered], table.cells[left, entered], table.km2[left, entered]
            rows += [(*pair, *row) for row in zip(*columns, strict=True)]
        return pd.DataFrame(rows, columns=["from_year", "to_year", "from_code", "to_code", "cells", "area_km2"])

    def _description(self) -> list[str]:
        heading = f"Run of {self.study.name!r}, {self.years[0]}–{self.years[-1]}, seed {self.seed}"
        return list(filter(None, [heading, repr(self.plan.scenario), self.study.notice, *self.limits]))

    def __repr__(self) -> str:
        return "\n  ".join(self._description())

    def _repr_html_(self) -> str:
        title, *lines = self._description()
        first, last = self.years[0], self.years[-1]
        moved = self.crosstab(first, last).km2
        columns = {f"km² in {first}": moved.sum(1), f"km² in {last}": moved.sum(0), "kept": moved.diagonal()}
        areas = pd.DataFrame(columns, index=self.study.legend.names).round(1)
        pictures = thumbnails(self.study, {year: self.cover(year) for year in (first, last)})
        return summary_html(title, [*lines, areas], pictures=pictures)


def _differences(before: np.ndarray, after: np.ndarray, start: np.ndarray, rules: Constraints) -> list[np.ndarray]:
    """The sorted cells that differ, with their class in each of the three maps, and their rule zone."""

    def differing(rows: slice) -> list[np.ndarray]:
        own = np.flatnonzero(before[rows] != after[rows])
        cells = own + rows.start * before.shape[1]
        classes = [cover[rows].ravel()[own] for cover in (before, after, start)]
        return [cells.astype(np.uint32), *classes, rules.zones_of(cells)]

    return [np.concatenate(parts) for parts in zip(*in_threads(differing, strips(*before.shape)), strict=True)]


@kernel
def _paint(cover: np.ndarray, cells: np.ndarray, first: np.uint32, classes: np.ndarray) -> None:
    for place in range(cells.size):
        cover[cells[place] - first] = classes[place]
