"""A run's folder, opened again. It needs none of the study's files."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..cache import digest, file_digest
from ..errors import InputError, as_path
from ..kernels.counting import Crosstab, cross_tabulate
from ..scenario import Scenario
from ..simulation.run import Run
from ..study.categories import read_indices
from ..study.layers import RasterFile
from ..study.legend import Legend, hex_color
from ..study.rules import Rules
from ..study.study import Study
from ..study.zarr_store import ZarrMap, store_digest
from .files import check_version
from .maps import STORE, geotiff_names

FORMAT_VERSION = 1
RECORD = "run.json"


def run_id(run: Run) -> str:
    """A hash that ties an analysis to its run."""
    return digest(run.model.digest, run.plan.scenario.digest, run.seed, run.transitions.to_numpy())[:16]


def result_digest(path: Path) -> str:
    return store_digest(path) if path.is_dir() else file_digest(path)


class SavedRun:
    """Made by `open_run`. It reads like a finished `Run`.

    Attributes
    ----------
    record
        All of `run.json`.
    study
        The start map, grid, legend and carbon densities, without earlier maps, drivers, zones or rules.
    """

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self.folder, self.record = folder, record
        self.years, self.seed = [int(year) for year in record["years"]], int(record["seed"])
        self.scenario, self.limits = Scenario(**record["scenario"]), tuple(record["limits"])
        maps = [STORE] if STORE in record["files"] else geotiff_names(self.years)
        for name in (*maps, "areas.csv", "transitions.csv"):
            if not (folder / name).exists() or result_digest(folder / name) != record["files"][name]:
                fault = "is damaged, or was changed after the run" if (folder / name).exists() else "is missing"
                raise InputError(f"{folder / name} {fault}. Restore it, or make the run again.")
        self._maps = {
            year: ZarrMap(folder / STORE, band=place + 1) if STORE in maps else RasterFile(folder / maps[place])
            for place, year in enumerate(self.years)
        }
        classes = {int(land["code"]): {**land, "color": hex_color(land["color"])} for land in record["classes"]}
        start, legend = self._maps[self.years[0]], Legend.describe([], classes)
        study = Study(record["study"], start.grid, legend, {self.years[0]: start}, Rules.none(len(legend)))
        carbon = record["carbon_t_per_ha"] and pd.DataFrame(
            record["carbon_t_per_ha"], pd.Index(legend.codes, name="code")
        )
        self.study = replace(study, synthetic=record["synthetic"], credit=record["credit"], carbon_t_per_ha=carbon)

    def cover(self, year: int, rows: slice | None = None) -> np.ndarray:
        """The map of `year`, or a band of its rows, as indices into the legend."""
        if year not in self._maps:
            raise InputError(f"This run has no map of {year}. Its years are {', '.join(map(str, self.years))}.")
        return read_indices(self._maps[year], self.study.legend.codes, rows)

    @property
    def landcover(self) -> xr.DataArray:
        """(year, y, x) in the study's own codes, with its CRS. Maps are read when they are asked for."""
        return self.study.as_landcover(self.years, self.cover)

    @property
    def areas(self) -> pd.DataFrame:
        """`year, code, name, cells, area_km2`, start year included."""
        table, legend = self._read("areas.csv"), self.study.legend
        # In the file, a name that looks like a formula has an apostrophe in front.
        return table.assign(name=table.code.map(dict(zip(legend.codes, legend.names, strict=True))))

    @property
    def transitions(self) -> pd.DataFrame:
        """`from_year, to_year, from_code, to_code, cells, area_km2`: each step, and the start against each year."""
        return self._transitions.copy()

    def crosstab(self, from_year: int, to_year: int) -> Crosstab:
        """The from-to table between the maps of two years."""
        table, codes, areas = self._transitions, self.study.legend.codes, self.study.grid.areas
        if (rows := table[(table.from_year == from_year) & (table.to_year == to_year)]).empty:
            return cross_tabulate([self.cover(from_year), self.cover(to_year)], [len(codes)] * 2, areas)
        cells, units = np.zeros((2, len(codes), len(codes)), np.int64)
        pairs = np.searchsorted(codes, rows.from_code), np.searchsorted(codes, rows.to_code)
        cells[pairs], units[pairs] = rows.cells, np.rint(rows.area_km2 / areas.unit_km2)
        return Crosstab(cells, units, areas.unit_km2)

    @cached_property
    def _transitions(self) -> pd.DataFrame:
        return self._read("transitions.csv")

    def _read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / name, usecols=lambda column: column != "note")

    def __repr__(self) -> str:
        heading = f"Saved run of {self.study.name!r}, {self.years[0]}–{self.years[-1]}, seed {self.seed}"
        return "\n  ".join(filter(None, [heading, repr(self.scenario), self.study.notice, *self.limits]))


def open_run(folder: str | Path) -> SavedRun:
    """The run that `write_run` or `lucc run` wrote into `folder`. Opening it runs no code."""
    path = as_path(folder) / RECORD
    if not path.is_file():
        raise InputError(f"{folder} holds no finished run: it has no {RECORD}. Give the folder that a run wrote.")
    try:
        record = json.loads(path.read_bytes())
        check_version(record["format"], FORMAT_VERSION, path)
        return SavedRun(path.parent, record)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not the record of a run. Restore it, or run again.") from error
