"""Build a `Study` from its file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.errors import CRSError

from ..errors import InputError, suggest
from ..progress import track
from .categories import find_codes
from .drivers import Driver
from .grid import Grid
from .layers import Layer, RasterFile, Resampled, align
from .legend import MAX_CLASSES, Legend
from .lookups import read_costs, read_statistics, read_zone_names
from .rules import Restriction, Rules
from .schema import DriverEntry, RasterEntry, RestrictionEntry, StudyFile, ZonesEntry, read_study_file
from .study import Study, Zones

BUILT_IN_CELL_METRES = {"zhejiang": 150, "zhejiang-30m": 30}
MAX_CELLS = 4_000_000_000
MAX_ZONES = 10_000


def open_study(study: str | Path = "zhejiang") -> Study:
    """Open a `study.toml`, the folder that holds one, or a built-in study by name.

    Every layer is aligned to the grid of the last land-cover map.
    """
    if isinstance(study, str) and study in BUILT_IN_CELL_METRES:
        from ..demo import demo_study_file

        study = demo_study_file(BUILT_IN_CELL_METRES[study])
    path = Path(study).expanduser().absolute()
    if path.is_dir():
        path /= "study.toml"
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a study.toml, or one of: {', '.join(BUILT_IN_CELL_METRES)}.")
    return _Opener(read_study_file(path), path.parent).study()


class _Opener:
    def __init__(self, file: StudyFile, folder: Path) -> None:
        self.file, self.folder = file, folder
        self.notes: list[str] = []
        self.grid = self._grid()

    def study(self) -> Study:
        file = self.file
        landcover = {
            year: self._layer(entry, categorical=True, nodata=file.nodata)
            for year, entry in sorted(file.landcover.items())
        }
        legend = self._legend(landcover)
        zones = {name: self._zones(entry) for name, entry in file.zones.items()}
        drivers = {name: self._driver(entry) for name, entry in file.drivers.items()}
        return Study(
            name=file.name or self.folder.name,
            grid=self.grid,
            legend=legend,
            landcover=landcover,
            drivers=drivers,
            zones=zones,
            rules=self._rules(legend, zones),
            notes=tuple(self.notes),
            synthetic=file.synthetic,
            credit=file.credit,
            demand_preset=file.demand.preset,
            statistics=read_statistics(self.folder / file.demand.statistics) if file.demand.statistics else None,
        )

    def _grid(self) -> Grid:
        latest_first = sorted(self.file.landcover.items(), reverse=True)
        maps = [RasterFile(self.folder / entry.path, band=entry.band) for _, entry in latest_first]
        grid = maps[0].grid
        if grid.height * grid.width > MAX_CELLS:
            raise InputError(f"{maps[0].source} has more than {MAX_CELLS:,} cells, the limit. Crop or coarsen it.")
        if grid.transform.b or grid.transform.d:
            raise InputError(f"{maps[0].source} is rotated. Warp it to a north-up grid, with gdalwarp for example.")
        try:
            stated = CRS.from_user_input(self.file.crs) if self.file.crs else None
        except CRSError as error:
            raise InputError(f"crs = {self.file.crs!r} is not a known CRS. Write it like 'EPSG:32649'.") from error
        crs = stated or next((other.grid.crs for other in maps if other.grid.crs and grid.matches(other.grid)), None)
        if grid.crs is None and crs is None:
            if abs(grid.transform.a) < 1 and max(map(abs, grid.bounds)) <= 360:
                raise InputError(
                    f"{maps[0].source} has no CRS, and its coordinates look like degrees. "
                    'State the CRS in the study file, such as crs = "EPSG:4326".'
                )
            self.notes.append("The land cover has no CRS, so its units are taken as metres.")
        return replace(grid, crs=grid.crs or crs)

    def _layer(self, entry: RasterEntry, *, categorical: bool, nodata: list[float] | None = None) -> Layer:
        raster = RasterFile(self.folder / entry.path, band=entry.band, nodata=[*entry.nodata, *(nodata or [])])
        layer = align(raster, self.grid, categorical=categorical)
        if isinstance(layer, Resampled):
            self.notes.append(f"{entry.path} lies on another grid and is resampled ({layer.resampling.name}).")
        return layer

    def _driver(self, entry: DriverEntry) -> Driver:
        def series(entries: Mapping[int, RasterEntry]) -> dict[int, Layer]:
            return {year: self._layer(raster, categorical=entry.categorical) for year, raster in entries.items()}

        layer = self._layer(entry, categorical=entry.categorical)
        dated = {max(self.file.landcover): layer, **series(entry.years)} if entry.years or entry.futures else {}
        futures = {pathway: series(entries) for pathway, entries in entry.futures.items()}
        return Driver(layer, entry.categorical, dated, futures, entry.warming)

    def _legend(self, landcover: Mapping[int, Layer]) -> Legend:
        codes: set[int] = set()
        for layer in track(landcover.values(), "Reading the land cover"):
            if not (found := find_codes(layer, limit=MAX_CLASSES)):
                raise InputError(f"{layer.source} has no valid cell. Check the file and the study's `nodata`.")
            codes.update(found)
        return Legend.describe(codes, {code: c.model_dump(exclude_none=True) for code, c in self.file.classes.items()})

    def _zones(self, entry: ZonesEntry) -> Zones:
        layer = self._layer(entry, categorical=True)
        codes = find_codes(layer, limit=MAX_ZONES)
        if entry.names is None:
            return Zones(layer, {code: f"Zone {code}" for code in codes})
        return Zones(layer, read_zone_names(self.folder / entry.names, codes))

    def _rules(self, legend: Legend, zones: Mapping[str, Zones]) -> Rules:
        entry, unruled = self.file.rules, Rules.none(len(legend))
        forbidden = unruled.forbidden
        for ends in entry.forbidden:
            left, entered = (slice(None) if end == "*" else legend.index(end) for end in ends)
            forbidden[left, entered] = True
        np.fill_diagonal(forbidden, False)
        costs = read_costs(self.folder / entry.costs, legend) if entry.costs else unruled.costs
        restrictions = (self._restriction(name, area, legend, zones) for name, area in self.file.restrictions.items())
        return Rules(forbidden, costs, tuple(restrictions))

    def _restriction(
        self, name: str, entry: RestrictionEntry, legend: Legend, zones: Mapping[str, Zones]
    ) -> Restriction:
        if entry.path is not None:
            area = self._zones(ZonesEntry(path=entry.path, band=entry.band))
        elif entry.zones and entry.zones in zones:
            area = zones[entry.zones]
        else:
            raise InputError(f"Restriction {name!r}: there are no zones {entry.zones!r}. {suggest(entry.zones, zones)}")
        for value in entry.values:
            if value not in area.names and value not in area.names.values():
                choices = area.names.values() if isinstance(value, str) else area.names
                raise InputError(
                    f"Restriction {name!r} would protect nothing: no valid cell of {area.layer.source} holds "
                    f"{value!r}. {suggest(value, choices)}"
                )
        values = [code for code, zone in area.names.items() if code in entry.values or zone in entry.values]
        barred = range(len(legend)) if entry.bars is None else [legend.index(key) for key in entry.bars]
        return Restriction(name, area.layer, values, np.isin(range(len(legend)), barred))
