"""From an entry of the study file to a layer on the study's grid, whatever its format, grid or CRS."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine

from ..errors import InputError
from ..tables import Table, read_table
from .alignment import Cropped, Relocated, Resampled, align
from .arrays import array_layer
from .categories import find_codes
from .derived import Reclassified, Stored
from .distances import Distance
from .findings import Findings, listed
from .grid import Grid
from .lookups import read_recoding
from .rasters import Layer, require_file
from .schema import DriverEntry, LayerEntry
from .terrain import Bearing, Component, Terrain
from .vectors import Features, Rasterised, is_vector
from .zarr_store import open_raster

MAX_CELLS = 4_000_000_000
MAX_ZONES = 10_000
COMMON_NODATA = (-9999, -32768, -32767, -99999, -(2**31), 2**31 - 1, 2**32 - 1)
"""Values that mean "no data" so often, and anything else so seldom, that they need no declaring."""
COMPONENTS: tuple[Component, ...] = ("north", "east")


class Sources:
    """Opens entries relative to `folder`, and records what it assumes. Set `grid` before aligning anything."""

    grid: Grid

    def __init__(self, folder: Path, findings: Findings) -> None:
        self.folder, self.findings = folder, findings
        self.without_crs: dict[str, None] = {}

    def locate(self, source: Any) -> Any:
        return self.folder / source if isinstance(source, Path) else source

    def table(self, key: str, source: Any) -> Table:
        """A table whose text is shown to users, with a warning if that may be garbled."""
        if (table := read_table(self.locate(source))).warning:
            self.findings.add("warning", key, table.warning)
        return table

    def label(self, key: str, entry: LayerEntry) -> str:
        """What to call an entry in a message: its path as the user wrote it."""
        return entry.path.as_posix() if isinstance(entry.path, Path) else f"The {type(entry.path).__name__} of {key}"

    def is_vector(self, entry: LayerEntry) -> bool:
        return is_vector(self.locate(entry.path))

    def raster(self, key: str, entry: LayerEntry, *, nodata: Sequence[float] = COMMON_NODATA) -> Layer:
        """The raster on its own grid."""
        if self.is_vector(entry):
            raise InputError(f"{self.label(key, entry)} holds features, but a raster is needed here. Rasterise it.")
        self._refuse_keys(key, entry, ("layer", "where", "field", "distance"), "a vector layer")
        nodata = [*entry.nodata, *nodata]
        if not isinstance(entry.path, Path):
            return array_layer(entry.path, source=self.label(key, entry), band=entry.band, nodata=nodata)
        layer = open_raster(self.folder / entry.path, band=entry.band, variable=entry.variable, nodata=nodata)
        layer.source = self.label(key, entry)
        return layer

    def features(self, key: str, entry: LayerEntry) -> Features:
        self._refuse_keys(key, entry, ("variable", "nodata", "reclassify", "derive"), "a raster")
        given, source = self.locate(entry.path), self.label(key, entry)
        return Features(given, self.grid, source=source, layer=entry.layer, where=entry.where)

    def try_opening(self, key: str, entry: LayerEntry) -> None:
        if not self.is_vector(entry):
            self.raster(key, entry)
        elif isinstance(entry.path, Path):
            require_file(self.folder / entry.path)

    def _refuse_keys(self, key: str, entry: LayerEntry, keys: Sequence[str], meant_for: str) -> None:
        if wrong := [name for name in keys if getattr(entry, name, None)]:
            raise InputError(f"`{wrong[0]}` is for {meant_for}, which {self.label(key, entry)} is not. Remove the key.")

    def located(self, key: str, entry: LayerEntry, layer: Layer, *, like: Grid) -> Layer:
        """`layer` with the coordinates of `like` if it has none, and with the study's CRS if it has none."""
        if layer.grid.transform.is_identity:
            if layer.grid.shape != like.shape:
                raise InputError(
                    f"{layer.source} has no coordinates, and {layer.grid.height} × {layer.grid.width} cells where the "
                    f"land cover has {like.height} × {like.width}. Georeference it, or give it the same shape."
                )
            return Relocated(layer, like)
        if layer.grid.crs is None and like.crs:
            self.without_crs[self.label(key, entry)] = None
            return Relocated(layer, replace(layer.grid, crs=like.crs))
        return layer

    def aligned(self, key: str, entry: LayerEntry, layer: Layer, *, categorical: bool) -> Layer:
        aligned = align(layer, self.grid, categorical=categorical)
        if isinstance(aligned, Resampled):
            note = f"{self.label(key, entry)} lies on another grid and is resampled ({aligned.resampling.name})."
            self.findings.add("note", key, note)
        elif isinstance(aligned, Cropped):
            self.findings.add("note", key, f"{self.label(key, entry)} has another extent and is cut to the study's.")
        return aligned

    def recoded(self, layer: Layer, recoding: Any) -> Layer:
        """A table must list every code in the study. A mapping changes only the codes that it lists."""
        if recoding is None:
            return layer
        source, changes = read_recoding(self.locate(recoding))
        if not isinstance(recoding, dict):
            codes = find_codes(align(layer, self.grid, categorical=True), limit=MAX_ZONES)
            if missing := [code for code in codes if code not in changes]:
                raise InputError(
                    f"{source} lacks these codes of {layer.source}: {listed(missing)}. "
                    "Add a row for each, with the new code or the word nodata."
                )
        return Reclassified(layer, changes) if changes else layer

    def driver_layers(self, key: str, entry: LayerEntry, kind: DriverEntry, *, like: Grid) -> dict[str, Layer]:
        """The layer of a driver at one date, under the suffix ""; or the two of a direction, `_north` and `_east`."""
        if self.is_vector(entry):
            return {"": self._vector_driver(key, entry, kind)}
        layer = self.recoded(self.located(key, entry, self.raster(key, entry), like=like), entry.reclassify)
        if kind.derive and layer.grid.rotated:
            layer = self.aligned(key, entry, layer, categorical=False)
        layers = {"": Terrain(layer, "slope") if kind.derive == "slope" else layer}
        if kind.circular or kind.derive == "aspect":
            layers = {f"_{way}": (Bearing if kind.circular else Terrain)(layer, way) for way in COMPONENTS}
        layers = {end: self.aligned(key, entry, one, categorical=kind.categorical) for end, one in layers.items()}
        return {end: Stored(one) for end, one in layers.items()} if kind.derive else layers

    def _vector_driver(self, key: str, entry: LayerEntry, kind: DriverEntry) -> Layer:
        features = self.features(key, entry)
        if kind.distance == bool(kind.field) or kind.circular:
            raise InputError(
                f"{features.source} holds features. Add either distance = true, for the distance to the nearest, "
                'or field = "…", for the values of an attribute.'
            )
        if kind.distance:
            return Stored(Distance(features))
        values = Rasterised(features, kind.field)
        if values.labels and not kind.categorical:
            raise InputError(f"The field {kind.field!r} of {features.source} holds text. Add categorical = true.")
        return Stored(values, dtype=np.float64)


def grid_of_landcover(
    maps: Sequence[Layer], *, crs: Any, cell_size: float | None, transform: Affine | None, findings: Findings
) -> Grid:
    """The grid of the first of `maps`, with what it lacks taken from the others or from the settings."""
    grid, source = maps[0].grid, maps[0].source
    for layer in maps:
        if math.prod(layer.grid.shape) > MAX_CELLS:
            raise InputError(f"{layer.source} has more than {MAX_CELLS:,} cells, the limit. Crop or coarsen it.")
    if grid.transform.is_identity:
        alike = (m.grid.transform for m in maps if m.grid.shape == grid.shape and not m.grid.transform.is_identity)
        if cell_size and transform is None:
            transform = Affine(cell_size, 0, 0, 0, -cell_size, cell_size * grid.height)
        if (transform := transform or next(alike, None)) is None:
            raise InputError(
                f"{source} has no coordinates, so its areas are unknown. "
                "Georeference it, or state the width of a cell in metres, such as cell_size = 30."
            )
        grid = replace(grid, transform=transform)
    elif cell_size or transform:
        findings.add("note", "landcover", "The land cover has coordinates of its own, so the stated ones are not used.")
    if grid.rotated:
        raise InputError(f"{source} is rotated. Warp it to a north-up grid, with gdalwarp for example.")
    stated = grid.with_crs(crs).crs
    if grid.crs and stated and not grid.matches(replace(grid, crs=stated)):
        raise InputError(f"{source} has the CRS {grid.crs}, but the study states {stated}. Correct or remove `crs`.")
    alike = (other.grid.crs for other in maps if other.grid.crs and grid.matches(other.grid))
    grid = replace(grid, crs=grid.crs or stated or next(alike, None))
    if grid.crs is None:
        if grid.looks_like_degrees and not cell_size:
            raise InputError(
                f"{source} has no CRS, and its coordinates look like degrees. "
                'State the CRS in the study file, such as crs = "EPSG:4326".'
            )
        findings.add("note", "landcover", "The land cover has no CRS, so its units are taken as metres.")
    return grid
