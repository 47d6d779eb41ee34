"""Users' maps, in whatever form they come, as class indices on one grid."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.errors import NotGeoreferencedWarning

from ..errors import InputError
from ..kernels.counting import Crosstab, cross_tabulate
from ..study.areas import CellAreas
from ..study.arrays import unpack
from ..study.categories import encode, scan_codes
from ..study.grid import Grid
from ..study.layers import ArrayLayer, Layer, RasterFile, align
from ..study.legend import MAX_CLASSES
from ..study.sources import MAX_CELLS, MAX_ZONES
from ..study.study import SYNTHETIC_NOTICE, Study, Zones

Map = str | os.PathLike | xr.DataArray | ArrayLike
"""A raster file, an xarray map, or a plain or masked array."""
Nodata = float | Sequence[float] | None
_SMALL_CODES = 50


@dataclass(frozen=True, eq=False)
class Maps:
    """Maps of indices into `classes`, with `OUTSIDE` where they have none. Nothing may write to them afterwards.

    `areas.unit_km2` is NaN where the maps have no CRS. Maps read only to be counted may hold `codes` for indices.
    """

    covers: tuple[np.ndarray, ...]
    classes: pd.Index
    grid: Grid
    areas: CellAreas
    notes: tuple[str, ...] = ()
    notice: str = ""
    codes: Sequence[int] = ()

    @classmethod
    def of_study(cls, study: Study, covers: Sequence[np.ndarray]) -> "Maps":
        """Wrap maps of a study's class indices, without copying or reading anything."""
        return cls(tuple(covers), pd.Index(study.legend.names), study.grid, study.grid.areas, notice=study.notice)

    def count(self) -> Crosstab:
        """The cross-tabulation of all the maps, over the cells that are valid in each."""
        values, axes = self.codes or range(len(self.classes)), len(self.covers)
        counted = cross_tabulate(self.covers, [max(values, default=0) + 1] * axes, self.areas)
        kept = np.ix_(*[values] * axes)
        if not (counted := replace(counted, cells=counted.cells[kept], units=counted.units[kept])).cells.any():
            raise InputError("No cell has a class in all of the maps. Check their extents and `nodata`.")
        return counted

    def zone_indices(self, zones: Map | Zones) -> tuple[np.ndarray, pd.Index]:
        """`zones` as indices on the maps' grid, and the zones' labels."""
        if isinstance(zones, Zones):
            source = Source(zones.layer.source, zones.layer, zones.layer.grid).on(self.grid)
            return source.indices(list(zones.names)), pd.Index(list(zones.names.values()))
        source = open_map(zones, "the map of zones").on(self.grid)
        if not (codes := source.codes(MAX_ZONES)):
            raise InputError(f"{source.name} has no valid cell. Check its extent and its nodata value.")
        return source.indices(codes), pd.Index(codes)


@dataclass(frozen=True, eq=False)
class Source:
    """One map as it was given. Arrays keep their own type, since converting them costs more than counting them."""

    name: str
    values: Layer | np.ndarray
    grid: Grid
    nodata: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def located(self) -> bool:
        return not self.grid.transform.is_identity

    def on(self, grid: Grid, *, categorical: bool = True) -> "Source":
        if not self.located or grid.transform.is_identity:
            if self.grid.shape != grid.shape:
                raise InputError(
                    f"{self.name} has {self.grid.height} × {self.grid.width} cells and the others {grid.height} × "
                    f"{grid.width}. Give arrays of one shape, or maps with coordinates, which can be aligned."
                )
            return self
        if grid.matches(self.grid):
            return self
        note = f"{self.name} lies on another grid and is resampled."
        return Source(self.name, align(self.layer(), grid, categorical=categorical), grid, notes=(note,))

    def layer(self) -> Layer:
        if isinstance(self.values, Layer):
            return self.values
        values = self.values
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
        return ArrayLayer(values, self.grid, source=self.name, nodata=self.nodata)

    def codes(self, limit: int) -> list[int]:
        values = self.values
        read = values.read if isinstance(values, Layer) else lambda rows: np.ma.compressed(values[rows])
        return scan_codes(read, self.grid.strips, source=self.name, limit=limit, nodata=self.nodata).tolist()

    def as_bytes(self, codes: Sequence[int]) -> np.ndarray | None:
        """The array itself, if the counting kernel can take its values for `codes`."""
        small = codes and codes[0] >= 0 and codes[-1] < _SMALL_CODES and set(codes).isdisjoint(self.nodata)
        return self.values if small and type(self.values) is np.ndarray and self.values.dtype == np.uint8 else None

    def indices(self, codes: Sequence[int]) -> np.ndarray:
        values = self.values
        read = values.read if isinstance(values, Layer) else lambda rows: np.ma.getdata(values)[rows]
        indices = encode(read, self.grid.strips, self.grid.width, codes)
        outside = np.iinfo(indices.dtype).max
        if np.ma.isMaskedArray(values):
            np.copyto(indices, outside, where=np.ma.getmask(values))
        # One map's nodata value can be a class in another.
        for index in np.flatnonzero(np.isin(codes, self.nodata)):
            indices[indices == index] = outside
        return indices


def open_map(given: Map, name: str, nodata: Nodata = None) -> Source:
    missing = [] if nodata is None else np.ravel(nodata).astype(float).tolist()
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if not path.exists():
            raise InputError(f"{path} does not exist. Give the path of a raster file for {name}.")
        file = RasterFile(path, nodata=missing)
        if math.prod(file.grid.shape) > MAX_CELLS:
            raise InputError(f"{path} has more than {MAX_CELLS:,} cells, the limit. Crop or coarsen it.")
        return Source(file.source, file, file.grid)
    name = name[0].upper() + name[1:]
    transform, crs = Affine.identity(), None
    if isinstance(given, xr.DataArray):
        given, transform, crs, declared = unpack(given, name)
        given = given.squeeze([dim for dim in given.dims[:-2] if given.sizes[dim] == 1])
        missing += declared
    values = given if isinstance(given, np.ma.MaskedArray) else np.asarray(given)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be a raster file, or numbers in rows and columns, but has shape {values.shape} and type "
            f"{values.dtype}. Select one date or band."
        )
    if values.dtype.kind == "b":
        values = values.view(np.uint8)
    elif values.dtype == np.float16 or not values.dtype.isnative:
        values = values.astype(np.result_type(values.dtype, np.float32))
    return Source(name, values, Grid(values.shape[0], values.shape[1], transform, crs), tuple(missing))


def common_grid(sources: Sequence[Source]) -> tuple[Grid, CellAreas]:
    """The grid of the first map that has coordinates, and its cells' areas."""
    grid = next((source.grid for source in sources if source.located), sources[0].grid)
    crs = next((source.grid.crs for source in sources if source.grid.crs and grid.matches(source.grid)), None)
    grid = replace(grid, crs=crs)
    return grid, grid.areas if crs else CellAreas.equal(grid.height, math.nan)


def read_maps(
    maps: Mapping[str, Map], *, nodata: Nodata = None, names: Mapping[int, str] | None = None, only_count: bool = False
) -> Maps:
    """Align and index `maps`, which are by what to call them in messages. Classes are labelled by code or `names`.

    With `only_count`, byte arrays of small codes are not copied into indices, which takes longer than counting them.
    """
    opened = [open_map(given, name, nodata) for name, given in maps.items()]
    grid, areas = common_grid(opened)
    sources = [source.on(grid) for source in opened]
    codes = sorted({code for source in sources for code in source.codes(MAX_CLASSES)})
    if len(codes) > MAX_CLASSES:
        raise InputError(f"The maps have {len(codes)} classes between them and the limit is {MAX_CLASSES}. Merge some.")
    classes = pd.Index([names.get(code, f"Class {code}") for code in codes] if names else codes)
    if classes.has_duplicates:
        raise InputError(f"Two classes are named {classes[classes.duplicated()][0]!r}. Give each class its own name.")
    notes = tuple(note for source in sources for note in source.notes)
    if grid.crs is None and not grid.transform.is_identity:
        notes += ("The maps have no CRS, so all cells count alike.",)
    notice = SYNTHETIC_NOTICE if SYNTHETIC_NOTICE in map(_description, maps.values()) else ""
    borrowed = [values for source in sources if only_count and (values := source.as_bytes(codes)) is not None]
    if len(borrowed) == len(sources):
        return Maps(tuple(borrowed), classes, grid, areas, notes, notice, codes)
    return Maps(tuple(source.indices(codes) for source in sources), classes, grid, areas, notes, notice)


def _description(given: Map) -> str | None:
    """What a map that came from a run says of itself."""
    if isinstance(given, str | os.PathLike):
        quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
        with quiet, rasterio.open(Path(given).expanduser()) as file:
            return file.tags().get("TIFFTAG_IMAGEDESCRIPTION")
    attrs = given.attrs if isinstance(given, xr.DataArray) else {}
    return attrs.get("comment") or attrs.get("TIFFTAG_IMAGEDESCRIPTION")
