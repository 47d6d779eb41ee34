"""Points, lines and polygons, and the cells that they cover. Their libraries are imported only when one is read."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rasterio.features import rasterize

from ..cache import cached_arrays, digest, file_digest
from ..errors import InputError, suggest
from .alignment import bounds_in
from .findings import listed
from .grid import Grid
from .rasters import Layer, require_file

SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".gml", ".kml", ".kmz", ".gdb", ".tab", ".mif", ".zip"}
_PARTS = {".shp": (".dbf", ".shx", ".prj", ".cpg"), ".tab": (".dat", ".map", ".id"), ".mif": (".mid",)}
_REACH_METRES = 500_000
"""Features this far outside the study still count. Beyond it, the study's projection may not hold."""
_EDGE_METRES = 1000
"""Longer edges are split before they are projected, so that they bend as they should."""
_METRES_PER_DEGREE = 111_000


def is_vector(source: Any) -> bool:
    if not isinstance(source, Path):
        return hasattr(source, "geometry") and hasattr(source, "to_crs")
    if source.suffix.lower() == ".gpkg":  # it may hold a raster instead
        return not source.exists() or bool(layer_names(source))
    return source.suffix.lower() in SUFFIXES


def layer_names(path: Path) -> list[str]:
    """The layers with geometry in a file; none if it is no vector file."""
    import pyogrio

    try:
        return [name for name, geometry in pyogrio.list_layers(path) if geometry]
    except pyogrio.errors.DataSourceError:
        return []


class Features:
    """The features of a file or GeoDataFrame that lie in or near `grid`, in its CRS."""

    def __init__(self, given: Any, grid: Grid, *, source: str, layer: str | None, where: str | None) -> None:
        self._given, self.grid, self.source, self._layer, self._where = given, grid, source, layer, where
        if isinstance(given, Path):
            require_file(given)
        elif layer or where:
            raise InputError(f"`layer` and `where` are for files. Select the rows of {source} with pandas instead.")

    def _read(self) -> Any:
        import geopandas
        import pyogrio

        if not isinstance(self._given, Path):
            return geopandas.GeoDataFrame(geometry=self._given) if self._given.ndim == 1 else self._given
        layers = layer_names(self._given)
        if self._layer is None and len(layers) > 1:
            raise InputError(f'{self.source} has the layers {listed(layers)}. Choose one, as in layer = "{layers[0]}".')
        if layers and self._layer not in (None, *layers):
            raise InputError(f"{self.source} has no layer {self._layer!r}. {suggest(self._layer, layers)}")
        try:
            return pyogrio.read_dataframe(
                self._given, layer=self._layer or next(iter(layers), None), where=self._where, force_2d=True
            )
        except (RuntimeError, ValueError) as error:  # pyogrio's errors are all of these two kinds
            remedy = "Check `where` against its fields" if layers and self._where else "Export it again, with all parts"
            raise InputError(f"{self.source} cannot be read as a vector layer ({error}). {remedy}.") from error

    @cached_property
    def frame(self) -> Any:
        import shapely

        frame = self._read()
        if not hasattr(frame, "geometry") or frame.empty:
            raise InputError(f"{self.source} has no features{' that meet `where`' * bool(self._where)}. Check it.")
        if isinstance(self._given, Path) and self._given.suffix.lower() == ".shp":
            self._check_shapefile()
        frame = frame.assign(_number=np.arange(1, len(frame) + 1))
        own_crs = frame.crs or self.grid.crs
        metres = _METRES_PER_DEGREE if own_crs and own_crs.is_geographic else 1
        projects = bool(frame.crs and self.grid.crs)
        bounds = bounds_in(self.grid, self.grid.crs, frame.crs, source=self.source) if projects else self.grid.bounds
        shapes = frame.geometry.to_numpy()
        if bounds[0] < bounds[2]:  # otherwise the study lies across the 180th meridian
            near = shapely.box(*np.add(bounds, np.array([-1, -1, 1, 1]) * _REACH_METRES / metres))
            partly = ~shapely.contains(near, shapely.envelope(shapes))
            shapes = shapes.copy()
            shapes[partly] = shapely.intersection(shapely.make_valid(shapes[partly]), near)
        frame = frame.set_geometry(shapely.segmentize(shapes, _EDGE_METRES / metres), crs=frame.crs)
        frame = frame.to_crs(self.grid.crs) if projects else frame
        if (frame := frame[np.isfinite(frame.geometry.bounds).all(axis=1)]).empty:
            raise InputError(
                f"{self.source} does not overlap the land cover, nor come within {_REACH_METRES // 1000} km. "
                "Check that both have the right CRS."
            )
        return frame

    def _check_shapefile(self) -> None:
        # GDAL gives the features beyond the cut of a truncated file no geometry, and no error.
        with self._given.open("rb") as file:
            stated_bytes = 2 * int.from_bytes(file.read(28)[24:], "big")
        if self._given.stat().st_size < stated_bytes:
            raise InputError(f"{self.source} is cut short. Copy or export it again.")

    @property
    def lacks_code_page(self) -> bool:
        path = self._given
        is_shapefile = isinstance(path, Path) and path.suffix.lower() == ".shp"
        return is_shapefile and not any(path.with_suffix(suffix).exists() for suffix in (".cpg", ".CPG"))

    def column(self, field: str) -> pd.Series:
        fields = [name for name in self.frame.columns if name not in ("_number", self.frame.geometry.name)]
        found = [field] if field in fields else [name for name in fields if str(name).casefold() == field.casefold()]
        if not found:
            raise InputError(f"{self.source} has no field {field!r}. {suggest(field, fields)}")
        return self.frame[found[0]]

    @cached_property
    def digest(self) -> str:
        given = self._given
        if isinstance(given, Path):
            parts = (given.suffix.lower(), *_PARTS.get(given.suffix.lower(), ()))
            siblings = (path for path in given.parent.iterdir() if path.stem == given.stem)
            files = given.iterdir() if given.is_dir() else (path for path in siblings if path.suffix.lower() in parts)
            content = [file_digest(path) for path in sorted(files) if path.is_file()]
        else:
            frame = self._read()
            content = [frame.to_wkb(hex=True).to_csv(), frame.crs]
        return digest(content, self._layer, self._where, self.grid)


class Rasterised(Layer):
    """Each cell takes the value of the last polygon over its centre, or of a line or point within it.

    The value is that of `field`, where text is numbered from 1 in alphabetical order. Without a field it is the
    feature's own number if `numbered`, and otherwise 1.
    """

    def __init__(self, features: Features, field: str | None, *, numbered: bool = False) -> None:
        self._features, self._field, self._numbered = features, field, numbered
        self.grid, self.source = features.grid, features.source

    @cached_property
    def _values(self) -> tuple[np.ndarray, list[str]]:
        frame = self._features.frame
        if self._field is None:
            return frame["_number"].to_numpy(float) if self._numbered else np.ones(len(frame)), []
        column = self._features.column(self._field)
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(float, na_value=np.nan), []
        texts = column.astype("string").str.strip()
        positions, labels = pd.factorize(texts.mask(texts.fillna("") == ""), sort=True)
        return np.where(positions < 0, np.nan, positions + 1), list(labels)

    @property
    def labels(self) -> dict[int, str]:
        """The text that each number stands for; empty for a field of numbers."""
        stored = cached_arrays("labels", self.digest, lambda: {"labels": np.array(self._values[1], str)})
        return dict(enumerate(stored["labels"].tolist(), start=1))

    @property
    def warning(self) -> str:
        """Why the labels may be garbled, if they may: GDAL takes a shapefile that names no code page for Latin-1."""
        western = (label for label in self.labels.values() if "\x7f" < max(label) <= "\xff")
        if not (self._features.lacks_code_page and (example := next(western, None))):
            return ""
        return (
            f"{self.source} has no .cpg file to name its code page, and is read as {example!r:.60}. "
            "If that is garbled, add one that holds the name, such as GBK or 1251."
        )

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        strip = self.grid.rows(self.grid.window(rows, columns)[0])
        return burn(self._features.frame.geometry.to_numpy(), self._values[0], strip)[:, columns]

    @cached_property
    def digest(self) -> str:
        return digest(self._features.digest, self._field, self._numbered)


def burn(shapes: np.ndarray, values: np.ndarray, grid: Grid) -> np.ndarray:
    """`values` where `shapes` cover `grid`, and NaN elsewhere."""
    import shapely

    left, bottom, right, top = shapely.bounds(shapes).T
    bounds = grid.bounds
    near = (right >= bounds[0]) & (top >= bounds[1]) & (left <= bounds[2]) & (bottom <= bounds[3]) & ~np.isnan(values)
    cells = np.full(grid.shape, np.nan)
    if near.any():
        rasterize(zip(shapes[near], values[near], strict=True), out=cells, transform=grid.transform)
    return cells
