"""The rasters, vector layers and tables in a folder, and what their contents show."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import rasterio
import xarray as xr
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..checking.layers import YEAR
from ..errors import InputError
from ..saving.export import is_result
from ..study.categories import find_codes
from ..study.layers import Layer
from ..study.legend import MAX_CLASSES
from ..study.rasters import variables_of
from ..study.sources import COMMON_NODATA, MAX_CELLS
from ..study.vectors import is_vector, layer_names
from ..study.zarr_store import band_labels, is_store, open_raster

MAX_FILES = 20_000
MAX_RASTERS = 500
_RASTER_SUFFIXES = {".tif", ".tiff", ".img", ".rst", ".asc", ".nc", ".nc4", ".vrt", ".bil", ".bsq", ".sdat", ".grd"}
_RASTER_SUFFIXES |= {".jp2", ".hdf", ".h5", ".gpkg", ".flt", ".dem", ".hgt", ".map", ".dat"}


@dataclass(frozen=True, eq=False)
class Found:
    """A band, a variable or a vector layer. `entry` is how the study file refers to it."""

    entry: dict[str, Any]
    title: str
    year: int | None = None
    layer: Layer | None = None
    codes: frozenset[int] | None = None
    """None if it has fractions, or too many values to be classes."""

    def mentions(self, pattern: str) -> bool:
        """Whether its name or its folder's name matches."""
        words = f"{Path(self.entry['path']).parent.name} {self.title}"
        return bool(re.search(pattern, snake_case(words)))


@dataclass
class Inventory:
    rasters: list[Found] = field(default_factory=list)
    vectors: list[Found] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def snake_case(text: str) -> str:
    """
    >>> snake_case("DistToRoad (m)"), snake_case("高程 2010")
    ('dist_to_road_m', '高程_2010')
    """
    return re.sub(r"[\W_]+", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", text)).strip("_").lower()


def take_inventory(folder: Path) -> Inventory:
    inventory = Inventory()
    for path in _files(folder):
        relative = path.relative_to(folder)
        try:
            if path.suffix.lower() in (".csv", ".xlsx", ".tsv"):
                inventory.tables.append(path)
            elif is_vector(path):
                names = layer_names(path)
                for name in names:
                    entry = {"path": relative.as_posix()} | ({"layer": name} if len(names) > 1 else {})
                    inventory.vectors.append(Found(entry, name if len(names) > 1 else path.stem))
            elif path.suffix.lower() in _RASTER_SUFFIXES or path.is_dir():
                inventory.rasters.extend(_bands(path, relative))
        except (InputError, RasterioError) as error:
            inventory.unreadable.append(f"{relative.as_posix()}: {error}")
        if len(inventory.rasters) > MAX_RASTERS:
            raise InputError(f"{folder} holds more than {MAX_RASTERS} rasters, the limit. Give a folder of one study.")
    return inventory


def _files(folder: Path) -> list[Path]:
    """Without hidden files and earlier runs. An ArcInfo grid, a geodatabase and a Zarr store count as files."""
    paths: list[Path] = []
    for parent, folders, names in os.walk(folder):
        if "hdr.adf" in names or parent.endswith(".gdb") or is_store(Path(parent)):
            paths.append(Path(parent))
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        if "run.json" in names:
            for found in (folders, names):
                found[:] = [name for name in found if not is_result(Path(parent, name), Path(parent))]
        paths += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
        if len(paths) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files, the limit. Give a folder of one study.")
    return sorted(paths)


def _labels_by_gdal(path: Path) -> dict[str, list[str]]:
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        with rasterio.open(path) as file:
            datasets: dict[str, str] = {"": str(path)} if file.count else variables_of(file)
        labels = {}
        for variable, dataset in datasets.items():
            with rasterio.open(dataset) as file:
                _check_bands(file.count)
                labels[variable] = [_band_label(file, band) for band in file.indexes]
    return labels


def _check_bands(count: int) -> None:
    if count > MAX_RASTERS:
        raise InputError(f"It has {count:,} bands. Add those that you need by hand.")


def _bands(path: Path, relative: Path) -> Iterator[Found]:
    labels = band_labels(path) if is_store(path) else _labels_by_gdal(path)
    for variable, bands in labels.items():
        if variable.endswith(("_bnds", "_bounds")):
            continue
        _check_bands(len(bands))
        for band, label in enumerate(bands, start=1):
            entry: dict[str, Any] = {"path": relative.as_posix()} | ({"variable": variable} if variable else {})
            title, years = variable or path.stem, YEAR.findall(variable) or YEAR.findall(path.stem)
            if len(bands) > 1:
                entry["band"] = band
                # A stack named for its dates, such as cover_2000_2010, has one band for each.
                years = YEAR.findall(label) or (years[band - 1 : band] if len(years) == len(bands) else [])
                title = f"{title}_{label or band}"
            else:
                years = years or YEAR.findall(label) or YEAR.findall(relative.parent.name)
            layer = open_raster(path, band=band, variable=variable or None, nodata=COMMON_NODATA)
            yield Found(entry, title, int(years[0]) if years else None, layer, _codes(layer))


def _band_label(file: rasterio.DatasetReader, band: int) -> str:
    """The band's description, or its place along a NetCDF dimension, with a time as its year."""
    for key, value in file.tags(band).items():
        if (dimension := key.removeprefix("NETCDF_DIM_")) != key:
            units = file.tags().get(f"{dimension}#units", "")
            if " since " not in units:
                return value
            attributes = {"units": units, "calendar": file.tags().get(f"{dimension}#calendar", "standard")}
            try:
                return str(xr.decode_cf(xr.Dataset({"date": ((), float(value), attributes)})).date.dt.year.item())
            except ValueError:
                return ""
    return file.descriptions[band - 1] or ""


def _codes(layer: Layer) -> frozenset[int] | None:
    if math.prod(layer.grid.shape) > MAX_CELLS:
        raise InputError(f"It has more than {MAX_CELLS:,} cells, the limit. Crop or coarsen it.")
    try:
        return frozenset(find_codes(layer, limit=MAX_CLASSES))
    except InputError:
        return None
