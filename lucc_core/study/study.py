"""A study: dated land cover, drivers, zones and rules on one grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from .categories import read_indices
from .drivers import Driver
from .filling import Footprint
from .findings import Finding
from .grid import Grid
from .history import History, count_history
from .layers import Layer
from .lazy import lazy_variable
from .legend import Legend
from .rules import Rules

SYNTHETIC_NOTICE = "Synthetic land cover: generated for demonstration, not observed"


@dataclass(frozen=True)
class Zones:
    """A map of districts or planning zones. `names` is by code, in order of code."""

    layer: Layer
    names: Mapping[int, str]

    def indices(self, rows: slice | None = None) -> np.ndarray:
        """Each cell's position in `names`; larger outside every zone."""
        return read_indices(self.layer, list(self.names), rows)


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """Everything known about one area. Make one with `open_study`; maps are read when they are needed.

    Attributes
    ----------
    notes
        What was aligned or assumed while opening it.
    demand_preset
        The name of the demand model's coefficients, if they are not to be fitted to the maps.
    statistics
        Population, GDP and yields by year, which set the demand model's base rates.
    carbon_t_per_ha
        Carbon densities, with a row for each class code and a column for each pool.
    findings
        The notes, each with its level and the entry that it concerns.
    """

    name: str
    grid: Grid
    legend: Legend
    landcover: Mapping[int, Layer]
    rules: Rules
    drivers: Mapping[str, Driver] = field(default_factory=dict)
    zones: Mapping[str, Zones] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    credit: str = ""
    demand_preset: str | None = None
    statistics: pd.DataFrame | None = None
    carbon_t_per_ha: pd.DataFrame | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def years(self) -> list[int]:
        return sorted(self.landcover)

    @property
    def start_year(self) -> int:
        """The year of the last map, from which runs start."""
        return self.years[-1]

    @property
    def notice(self) -> str:
        """What every view and export of this study must say; empty for observed data."""
        return SYNTHETIC_NOTICE if self.synthetic else ""

    def cover(self, year: int, rows: slice | None = None) -> np.ndarray:
        """Read the map of `year` as uint8 indices into the legend, with `OUTSIDE` where it has no class."""
        if year not in self.landcover:
            raise InputError(f"{self.name} has no map of {year}. Its maps are of {', '.join(map(str, self.years))}.")
        return read_indices(self.landcover[year], self.legend.codes, rows)

    @cached_property
    def start_cover(self) -> np.ndarray:
        """The last map. Runs share it, so it must never be written to."""
        return self.cover(self.start_year)

    def __getstate__(self) -> dict[str, object]:
        """Another process reads the map for itself, if it needs all of it."""
        return {name: value for name, value in vars(self).items() if name not in ("start_cover", "dataset")}

    @cached_property
    def history(self) -> History:
        return count_history(self.landcover, self.legend, self.grid)

    def until(self, year: int) -> "Study":
        """The study without its maps after `year`."""
        earlier = {date: layer for date, layer in self.landcover.items() if date <= year}
        if year not in earlier or len(earlier) < 2:
            choices = ", ".join(map(str, self.years[1:]))
            raise InputError(f"A study cannot end in {year}: it needs a map then, and one before. Choose {choices}.")
        footprint = Footprint(earlier[year])
        drivers = {name: driver.until(year).filled_within(footprint) for name, driver in self.drivers.items()}
        return replace(self, landcover=earlier, drivers=drivers)

    def as_landcover(self, years: list[int], cover: Callable[[int, slice], np.ndarray]) -> xr.DataArray:
        """Maps given by `cover(year, rows)` as a lazy (year, y, x) array in the user's codes, with the CRS."""
        maps = lazy_variable(
            lambda date, rows: self.legend.decode(cover(years[date], rows)),
            {"year": len(years), "y": self.grid.height, "x": self.grid.width},
            self.legend.nodata.dtype,
            _FillValue=self.legend.nodata,
            **({"comment": self.notice} if self.notice else {}),
        )
        return self.grid.georeference(xr.Dataset({"landcover": maps}, {"year": years})).landcover

    @cached_property
    def dataset(self) -> xr.Dataset:
        """Land cover in the user's codes, drivers, zones and cell areas: aligned, and read lazily."""
        plane = {"y": self.grid.height, "x": self.grid.width}
        variables = {
            "landcover": self.as_landcover(self.years, self.cover).variable,
            "cell_area": lazy_variable(
                lambda rows: self.grid.areas.km2(rows, self.grid.width), plane, np.float64, units="km2"
            ),
        }
        for name, driver in self.drivers.items():
            variables[name] = lazy_variable(driver.layer.read, plane, np.float32, kind="driver")
        for name, zones in self.zones.items():
            variables[name] = lazy_variable(zones.layer.read, plane, np.float64, kind="zones")
        legend = {key: ("code", list(column)) for key, column in self.legend.to_frame().add_prefix("class_").items()}
        coords = {"year": self.years, "code": self.legend.codes, **legend}
        attrs = {"title": self.name, "comment": self.notice, "credit": self.credit}
        return self.grid.georeference(xr.Dataset(variables, coords, {key: text for key, text in attrs.items() if text}))

    def __repr__(self) -> str:
        lines = [
            f"Study {self.name!r}: {self.grid.height} × {self.grid.width} cells, {len(self.legend)} classes",
            f"Maps: {', '.join(map(str, self.years))}",
            f"Drivers: {', '.join(self.drivers) or 'none'}",
            self.notice,
            *self.notes,
        ]
        return "\n  ".join(filter(None, lines))

    def _repr_html_(self) -> str:
        from ..checking import check_study

        return check_study(self)._repr_html_()
