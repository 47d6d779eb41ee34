"""Build a `Study` from its settings, going on after each mistake so that all are found."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from affine import Affine

from ..errors import InputError, suggest
from ..progress import track
from ..tables import Table
from .alignment import align
from .categories import find_codes
from .derived import Masked
from .drivers import Driver
from .filling import Footprint
from .findings import Findings, listed
from .layers import Layer
from .legend import MAX_CLASSES, Legend
from .lookups import read_carbon, read_classes, read_costs, read_statistics
from .rules import Restriction, Rules
from .schema import MAX_DATES, AreaEntry, DriverEntry, LayerEntry, RestrictionEntry, understand
from .sources import COMMON_NODATA, Sources, grid_of_landcover
from .study import Study, Zones
from .zones import chosen_codes, grid_around, open_zones

_RESERVED_NAMES = ("landcover", "cell_area", "year", "code", "y", "x", "spatial_ref")
Read = TypeVar("Read")


class Builder:
    """After `build`, `findings` holds every error and note."""

    def __init__(
        self, settings: Mapping[str, Any], folder: Path, *, source: str, transform: Affine | None = None
    ) -> None:
        self.findings, self._settings, self._source, self._transform = Findings(), settings, source, transform
        self.file = understand(settings, source, self.findings)
        self.sources = Sources(folder, self.findings)
        self._boundary: tuple[Layer, list[int]] | None = None

    def build(self) -> Study | None:
        """The study as far as it is sound, or None if its land cover is not."""
        file, catching = self.file, self.findings.catching
        maps, statistics, study = self._open_maps(), None, None
        with catching("demand.statistics"):
            if file.demand.statistics is not None:
                statistics = read_statistics(self.sources.locate(file.demand.statistics))
        if not self._settle_grid(maps):
            self._look_for_other_files()
            self._tables(None)
            return None
        landcover, codes = self._landcover(maps)
        legend = self._legend(codes)
        zones, drivers = self._zones(), self._drivers()
        # With a map missing, its classes may be too, and tables that name them would be blamed wrongly.
        whole = legend if len(landcover) == len(file.landcover) or file.classes else None
        costs, carbon = self._tables(whole)
        restrictions = self._restrictions(whole, zones)
        forbidden = self._forbidden(whole) if whole else None
        if bare := self.sources.without_crs:
            self.findings.add("note", "crs", f"These have no CRS, and take the study's: {listed(bare)}.")
        if whole and forbidden is not None and len(landcover) > 1:
            footprint = Footprint(landcover[max(landcover)])
            study = Study(
                name=file.name or self.sources.folder.name,
                grid=self.sources.grid,
                legend=whole,
                landcover=landcover,
                drivers={name: driver.filled_within(footprint) for name, driver in drivers.items()},
                zones=zones,
                rules=Rules(forbidden, Rules.none(len(whole)).costs if costs is None else costs, restrictions),
                notes=tuple(dict.fromkeys(found.message for found in self.findings if found.level != "error")),
                synthetic=file.synthetic,
                credit=file.credit,
                demand_preset=file.demand.preset,
                statistics=statistics,
                carbon_t_per_ha=carbon,
                findings=tuple(self.findings),
            )
        return study

    def _open_maps(self) -> dict[int, Layer]:
        file, maps = self.file, dict[int, Layer]()
        given = self._settings.get("landcover")
        if not 2 <= (dates := len(given) if isinstance(given, Mapping) else 0) <= MAX_DATES:
            self.findings.add(
                "error",
                "landcover",
                f"{self._source} lists {dates} land-cover map(s), but a study needs from 2 to {MAX_DATES}, the limit. "
                'List them under [landcover], as in 2010 = "map.tif".',
            )
        nodata = [*file.nodata, *(value for value in COMMON_NODATA if value not in file.classes)]
        for year, entry in sorted(file.landcover.items()) if dates <= MAX_DATES else ():
            with self.findings.catching(f"landcover.{year}"):
                maps[year] = self.sources.raster(f"landcover.{year}", entry, nodata=nodata)
        return maps

    def _settle_grid(self, maps: Mapping[int, Layer]) -> bool:
        file, sources = self.file, self.sources
        with self.findings.catching("landcover"):
            if maps:
                self._own_grid = grid_of_landcover(
                    [*reversed(list(maps.values()))],
                    crs=file.crs,
                    cell_size=file.cell_size,
                    transform=self._transform,
                    findings=self.findings,
                )
                sources.grid = self._own_grid.north_up
                with self.findings.catching("boundary"):
                    if file.boundary:
                        self._cut_to(file.boundary)
                return True
        return False

    def _cut_to(self, entry: AreaEntry) -> None:
        sources = self.sources
        area = open_zones(sources, "boundary", entry, like=self._own_grid)
        codes = chosen_codes(area, entry.values, consequence="The boundary would hold nothing")
        if not (codes := codes or [code for code in area.names if code or sources.is_vector(entry)]):
            raise InputError(f"{area.layer.source} holds only 0, for outside. If 0 is inside, add values = [0].")
        sources.grid = grid_around(area, codes, sources.grid)
        self._boundary = align(area.layer, sources.grid, categorical=True), codes
        self.findings.add("note", "boundary", f"Land outside {sources.label('boundary', entry)} is left out.")

    def _look_for_other_files(self) -> None:
        """Without a grid nothing can be aligned, but missing and unreadable files can still be told."""
        for section in ("drivers", "zones", "restrictions"):
            for name, entry in getattr(self.file, section).items():
                with self.findings.catching(key := f"{section}.{name}"):
                    if entry.path is not None:
                        self.sources.try_opening(key, entry)

    def _landcover(self, maps: Mapping[int, Layer]) -> tuple[dict[int, Layer], set[int]]:
        landcover, codes, sources = {}, set[int](), self.sources
        for year, layer in track(maps.items(), "Reading the land cover"):
            key, entry = f"landcover.{year}", self.file.landcover[year]
            with self.findings.catching(key):
                layer = sources.located(key, entry, layer, like=self._own_grid)
                layer = sources.recoded(layer, self.file.reclassify if entry.reclassify is None else entry.reclassify)
                layer = sources.aligned(key, entry, layer, categorical=True)
                layer = Masked(layer, *self._boundary) if self._boundary else layer
                if not (found := find_codes(layer, limit=MAX_CLASSES)):
                    raise InputError(f"{layer.source} has no valid cell. Check it, `nodata` and any `boundary`.")
                landcover[year] = layer
                codes.update(found)
        return landcover, codes

    def _legend(self, codes: set[int]) -> Legend | None:
        declared = {code: entry.model_dump(exclude_none=True) for code, entry in self.file.classes.items()}
        with self.findings.catching("legend"):
            if self.file.legend is not None:
                table = read_classes(self.sources.table("legend", self.file.legend), {*codes, *declared})
                for warning in table.warnings:
                    self.findings.add("warning", "legend", warning)
                declared = {code: table.classes.get(code, {}) | declared.get(code, {}) for code in {*codes, *declared}}
                if missing := [code for code in sorted(codes) if "name" not in declared[code]]:
                    raise InputError(
                        f"{table.source} has no name for these codes of the land cover: {listed(missing)}. "
                        "Add a row for each, or list those that mean no data under `nodata`."
                    )
        with self.findings.catching("classes"):
            return Legend.describe(codes, declared) if codes else None
        return None

    def _check_name(self, name: str, taken: Mapping[str, object]) -> None:
        if name in _RESERVED_NAMES or name in taken:
            raise InputError(f"The layer name {name!r} is already taken. Rename it in {self._source}.")

    def _zones(self) -> dict[str, Zones]:
        zones = {}
        for name, entry in self.file.zones.items():
            with self.findings.catching(key := f"zones.{name}"):
                self._check_name(name, {})
                zones[name] = open_zones(self.sources, key, entry, like=self._own_grid)
        return zones

    def _drivers(self) -> dict[str, Driver]:
        drivers: dict[str, Driver] = {}
        for name, entry in self.file.drivers.items():
            with self.findings.catching(key := f"drivers.{name}"):
                for suffix, driver in self._driver(key, entry).items():
                    self._check_name(name + suffix, {**drivers, **self.file.zones})
                    drivers[name + suffix] = driver
        return drivers

    def _driver(self, key: str, entry: DriverEntry) -> dict[str, Driver]:
        layers_of = partial(self.sources.driver_layers, kind=entry, like=self._own_grid)

        def series(section: str, entries: Mapping[int, LayerEntry]) -> dict[int, dict[str, Layer]]:
            opened = {}
            for year, dated in entries.items():
                with self.findings.catching(dated_key := f"{key}.{section}.{year}"):
                    opened[year] = layers_of(dated_key, dated)
            return opened

        years = series("years", entry.years)
        futures = {pathway: series(f"futures.{pathway}", entries) for pathway, entries in entry.futures.items()}
        present = layers_of(key, entry)
        years = {max(self.file.landcover): present, **years} if years or futures else {}
        return {
            suffix: Driver(
                layer,
                entry.categorical,
                {year: layers[suffix] for year, layers in years.items()},
                {way: {year: layers[suffix] for year, layers in dated.items()} for way, dated in futures.items()},
                entry.warming,
                entry.fill,
            )
            for suffix, layer in present.items()
        }

    def _tables(self, legend: Legend | None) -> tuple[np.ndarray | None, pd.DataFrame | None]:
        """The costs and the carbon densities; None for one that is not given or not sound."""

        def by_class(key: str, source: Any, read: Callable[[Table, Legend], Read]) -> Read | None:
            with self.findings.catching(key):
                if source is not None:
                    table = self.sources.table(key, source)
                    return read(table, legend) if legend else None
            return None

        file = self.file
        return by_class("rules.costs", file.rules.costs, read_costs), by_class("carbon", file.carbon, read_carbon)

    def _forbidden(self, legend: Legend) -> np.ndarray:
        forbidden = Rules.none(len(legend)).forbidden
        for ends in self.file.rules.forbidden:
            with self.findings.catching("rules.forbidden"):
                left, entered = (slice(None) if end == "*" else legend.index(end) for end in ends)
                forbidden[left, entered] = True
        np.fill_diagonal(forbidden, False)
        return forbidden

    def _restrictions(self, legend: Legend | None, zones: Mapping[str, Zones]) -> tuple[Restriction, ...]:
        restrictions = []
        for name, entry in self.file.restrictions.items():
            if entry.zones in self.file.zones and entry.zones not in zones:
                continue  # those zones have an error of their own
            with self.findings.catching(f"restrictions.{name}"):
                layer, codes = self._restricted_area(name, entry, zones)
                if legend:
                    barred = range(len(legend)) if entry.bars is None else list(map(legend.index, entry.bars))
                    restrictions.append(Restriction(name, layer, codes, np.isin(range(len(legend)), barred)))
        return tuple(restrictions)

    def _restricted_area(
        self, name: str, entry: RestrictionEntry, zones: Mapping[str, Zones]
    ) -> tuple[Layer, list[int]]:
        if entry.zones is None:
            area = open_zones(self.sources, f"restrictions.{name}", entry, like=self._own_grid)
        elif entry.zones in zones:
            area = zones[entry.zones]
        else:
            raise InputError(f"Restriction {name!r}: there are no zones {entry.zones!r}. {suggest(entry.zones, zones)}")
        if not entry.values and len(area.names) > 1:
            # Tools disagree on whether 0 or 1 marks the protected land.
            raise InputError(
                f"Restriction {name!r}: {area.layer.source} holds {listed(area.names)}. "
                f"Say which are protected, as in values = [{min(area.names)}]."
            )
        consequence = f"Restriction {name!r} would protect nothing"
        return area.layer, chosen_codes(area, entry.values or list(area.names), consequence=consequence)
