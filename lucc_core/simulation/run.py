"""One simulation: its steps, and the maps and tables that come of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import add
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ..display import summary_html, thumbnails
from ..errors import InputError
from ..kernels.counting import Crosstab, cross_tabulate
from ..kernels.parallel import in_threads
from ..progress import track
from ..study.study import Study
from .plan import Plan, Planner

if TYPE_CHECKING:
    from .model import Model

_OVERVIEW_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Step:
    """A step of a run, with its from-to table."""

    study: Study
    from_year: int
    year: int
    flows: Crosstab
    _rebuild: Callable[[], np.ndarray]

    @cached_property
    def cover(self) -> np.ndarray:
        """The map at its end, as indices into the legend."""
        return self._rebuild()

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
class _Tables:
    in_step: Crosstab
    since_start: Crosstab


class Run:
    """Made by `Model.run` or `Model.start`. One thread may advance it while others read the years so far."""

    def __init__(self, model: "Model", plan: Plan, seed: int) -> None:
        self.model, self.study, self.plan, self.seed = model, model.study, plan, seed
        self._planner = Planner(model.study, plan.constraints, plan.demand, plan.scenario)
        self.course, self._strata = model.course(plan, seed), plan.constraints.start_strata
        self._steps: list[_Tables] = []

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
        if self.finished:
            raise InputError(f"This run has reached its last year, {self.years[-1]}. Start one that ends later.")
        from_year, year = self.plan.years[len(self._steps) : len(self._steps) + 2]
        effect = self.course.advance(from_year, year, self._planner.flows(self._strata, from_year, year))
        since_start = self.crosstab(self.years[0], from_year)
        in_step = since_start.sum(0).on_diagonal() + effect.by_last_class
        self._strata = self._strata + effect.by_zone.units
        self._steps.append(_Tables(in_step, since_start + effect.by_start_class))
        if self.finished:
            self.course.end()
        return Step(self.study, from_year, year, in_step, partial(self.course.replay.cover, len(self._steps)))

    def finish(self) -> "Run":
        """Simulate the remaining steps."""
        for _ in track(self.plan.years[len(self.years) :], "Simulating"):
            self.advance()
        return self

    def _steps_until(self, year: int) -> list[_Tables]:
        if year not in self.years:
            raise InputError(f"This run has no map of {year}. Its years are {', '.join(map(str, self.years))}.")
        return self._steps[: self.years.index(year)]

    def cover(self, year: int, rows: slice | None = None) -> np.ndarray:
        """The map of `year`, or a band of its rows, as indices into the legend."""
        return self.course.replay.cover(len(self._steps_until(year)), rows)

    def crosstab(self, from_year: int, to_year: int) -> Crosstab:
        """The from-to table between the maps of two years."""
        earlier, later = self._steps_until(from_year), self._steps_until(to_year)
        if not earlier:
            return later[-1].since_start if later else self.study.history.start.on_diagonal()
        if len(later) == len(earlier) + 1:
            return later[-1].in_step

        def count(rows: slice) -> Crosstab:
            maps = [self.cover(from_year, rows), self.cover(to_year, rows)]
            return cross_tabulate(maps, [len(self.study.legend)] * 2, self.study.grid.areas.rows(rows))

        return reduce(add, in_threads(count, self.study.grid.strips))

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

    def _overview(self, year: int) -> np.ndarray:
        """Every so-manyth cell, a band at a time, since a tiled run's map may not fit in memory."""
        grid = self.study.grid
        stride = 1 + max(grid.shape) // _OVERVIEW_CELLS
        return np.concatenate(
            in_threads(
                lambda rows: self.cover(year, rows)[-rows.start % stride :: stride, ::stride].copy(), grid.strips
            )
        )

    def _repr_html_(self) -> str:
        title, *lines = self._description()
        first, last = self.years[0], self.years[-1]
        moved = self.crosstab(first, last).km2
        columns = {f"km² in {first}": moved.sum(1), f"km² in {last}": moved.sum(0), "kept": moved.diagonal()}
        areas = pd.DataFrame(columns, index=self.study.legend.names).round(1)
        pictures = thumbnails(self.study, {year: self._overview(year) for year in (first, last)})
        return summary_html(title, [*lines, areas], pictures=pictures)
