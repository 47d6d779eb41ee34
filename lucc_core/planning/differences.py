"""Runs side by side: where two differ, where change was displaced to, and one table of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from ..display import summary_html
from ..errors import InputError, require
from ..kernels.counting import cross_tabulate
from ..kernels.parallel import in_threads
from ..simulation.changes import AnyRun, require_run
from ..simulation.maps import lazy_map
from ..study.legend import OUTSIDE
from ..study.regions import zones_named
from ..study.study import Study
from .consequences import consequences

_DIFFERENCE = ("The same in both", "Changes only in the first", "Changes only in the second", "Changes differently")
_DISPLACEMENT = ("As without the plan", "Change moved here", "Change prevented", "Changes differently")


@dataclass(frozen=True, eq=False)
class Difference:
    """Made by `difference` or `displacement`.

    Attributes
    ----------
    kinds
        Each cell's index into `labels`, and `OUTSIDE` where it has no class.
    table
        By class, in km²: the land that it gains in the first run only, and in the second only.
    notes
        What, other than the scenarios, makes the runs differ.
    """

    study: Study = field(repr=False)
    year: int
    kinds: np.ndarray = field(repr=False)
    labels: tuple[str, ...] = field(repr=False)
    table: pd.DataFrame
    notes: tuple[str, ...]

    def _repr_html_(self) -> str:
        tables = [self.areas_km2.to_frame("km²").round(1), self.table.round(1)]
        return summary_html(
            f"Two runs of {self.study.name!r} in {self.year}", [self.study.notice, *self.notes, *tables]
        )

    @property
    def map(self) -> xr.DataArray:
        """`kinds` with the CRS; NaN outside the study."""
        return lazy_map(self.study, "difference", self.kinds.__getitem__, labels=list(self.labels))

    @property
    def areas_km2(self) -> pd.Series:
        """The area of each of the `labels`."""
        return pd.Series(cross_tabulate([self.kinds], [len(self.labels)], self.study.grid.areas).km2, self.labels)

    def by_zone(self, zones: str) -> pd.DataFrame:
        """`areas_km2` with a row for each zone."""
        layout, areas = zones_named(self.study, zones), self.study.grid.areas
        km2 = cross_tabulate([layout.indices(), self.kinds], [len(layout.names), len(self.labels)], areas).km2
        return pd.DataFrame(km2, pd.Index(list(layout.names.values()), name="zone"), self.labels)


def difference(first: AnyRun, second: AnyRun, year: int | None = None) -> Difference:
    """Where two runs differ in `year`, by default their last in common. Columns: `only_first_km2, only_second_km2`."""
    return _contrast(first, second, year, _DIFFERENCE, ["only_first_km2", "only_second_km2"])


def displacement(run: AnyRun, run_without: AnyRun, year: int | None = None) -> Difference:
    """Where a plan's drawings moved change from and to. Columns: `displaced_km2, prevented_km2`.

    `run_without` is that of ``scenario.changed(drawings=None)``, with the same model and seed.
    """
    return _contrast(run, run_without, year, _DISPLACEMENT, ["displaced_km2", "prevented_km2"])


def compare_runs(runs: Mapping[str, AnyRun], year: int | None = None, *, patches: bool = True) -> pd.DataFrame:
    """A row for each named run: its `consequences` and class areas in `year`, by default their last in common."""
    require(runs, Mapping, 'Give each run a name, as in {"Slow": slow, "Fast": fast}.')
    year, rows = _common_year(list(runs.values()), year), []
    for run in runs.values():
        areas = zip(run.study.legend.names, run.crosstab(run.years[0], year).sum(0).km2, strict=True)
        rows.append(consequences(run, year, patches=patches).assign(**{f"{name} (km²)": km2 for name, km2 in areas}))
    return pd.concat(rows).reset_index().set_axis(pd.Index(list(runs), name="scenario"))


def _contrast(
    first: AnyRun, second: AnyRun, year: int | None, labels: tuple[str, ...], columns: list[str]
) -> Difference:
    year, study = _common_year([first, second], year), first.study
    kinds, classes = np.empty(study.grid.shape, np.uint8), len(study.legend)

    def compare(rows: slice) -> np.ndarray:
        start, one, other = study.start_cover[rows], first.cover(year, rows), second.cover(year, rows)
        differs = one != other
        gains = [differs & (cover != start) for cover in (one, other)]
        kinds[rows] = gains[0] + np.uint8(2) * gains[1] + np.uint8(OUTSIDE) * (start == OUTSIDE)
        counted = [[gain.view(np.uint8), cover] for gain, cover in zip(gains, (one, other), strict=True)]
        return np.array([cross_tabulate(maps, [2, classes], study.grid.areas.rows(rows)).km2[1] for maps in counted])

    km2 = np.sum(in_threads(compare, study.grid.strips), axis=0)
    notes = () if first.seed == second.seed else ("The runs have different seeds, so they also differ by chance.",)
    return Difference(
        study, year, kinds, labels, pd.DataFrame(km2.T, pd.Index(study.legend.names, name="class"), columns), notes
    )


def _common_year(runs: Sequence[AnyRun], year: int | None) -> int:
    if not runs:
        raise InputError("There are no runs to compare. Give at least one.")
    for run in runs:
        require_run(run)
    own = runs[0].study
    for study in (run.study for run in runs if run.study is not own):
        alike = study.grid.matches(own.grid) and study.legend.codes == own.legend.codes
        if not (alike and study.start_year == own.start_year and np.array_equal(study.start_cover, own.start_cover)):
            raise InputError(f"The runs of {own.name} and {study.name} start from different maps. Use one study.")
    shared = sorted(set.intersection(*(set(run.years) for run in runs)))
    if year is None and len(shared) == 1 and all(len(run.years) > 1 for run in runs):
        raise InputError("The runs have no simulated year in common. Give them the same step, or the same last year.")
    if year is not None and year not in shared:
        raise InputError(f"Not all runs have a map of {year}. They share {', '.join(map(str, shared))}.")
    return shared[-1] if year is None else year
