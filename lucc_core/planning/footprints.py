"""The cells that a drawing acts on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.features import rasterize

from ..errors import InputError
from ..regions import zones_named
from ..study.legend import OUTSIDE
from ..study.regions import chosen_codes
from ..study.study import Study
from .drawings import Drawing

ROAD_BANDS = 3
# GeoJSON edges are straight in degrees, and so curve on the grid.
_LONGEST_EDGE_DEGREES = 0.05


@dataclass(frozen=True)
class Footprint:
    """In a `window` of the map, each cell's level: from 0, not reached, to `top`, at full strength."""

    window: tuple[slice, slice]
    levels: np.ndarray
    top: int


def footprint(study: Study, drawing: Drawing) -> Footprint:
    """An area holds the cells whose middles lie in it. A road has bands of equal width, and every cell it crosses."""
    found = _of_zones(study, drawing) if drawing.zones is not None else _of_geometry(study, drawing)
    found.levels[study.start_cover[found.window] == OUTSIDE] = 0
    if not found.levels.any():
        raise InputError(
            f"Drawing {drawing.name!r} covers no cell of {study.name}. Draw it on the map and larger than a cell, "
            "with longitude before latitude."
        )
    return found


def to_lonlat(study: Study, geometry: shapely.Geometry) -> shapely.Geometry:
    """A geometry in the study's CRS, such as one drawn on its map, as a `Drawing` takes it."""
    return _moved(geometry, _transformer(study, inverse=True))


def from_lonlat(study: Study, geometry: shapely.Geometry) -> shapely.Geometry:
    """A drawing's geometry in the study's CRS."""
    return _moved(shapely.segmentize(geometry, _LONGEST_EDGE_DEGREES), _transformer(study))


def _transformer(study: Study, *, inverse: bool = False) -> Callable:
    crs = study.grid.crs
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise InputError(
            f"{study.name} has no CRS, so longitude and latitude have no place on it. Set `crs` in its study file, "
            "or use its own zones."
        )
    source, target = (crs, "OGC:CRS84") if inverse else ("OGC:CRS84", crs)
    return Transformer.from_crs(source, target, always_xy=True).transform


def _moved(geometry: shapely.Geometry, transform: Callable) -> shapely.Geometry:
    return shapely.transform(geometry, lambda points: np.column_stack(transform(*points.T)))


def _of_zones(study: Study, drawing: Drawing) -> Footprint:
    zones = zones_named(study, drawing.zones or "")
    codes = chosen_codes(zones, drawing.values, consequence=f"Drawing {drawing.name!r} would hold nothing")
    chosen = np.zeros(OUTSIDE + 1, np.uint8)
    chosen[: len(zones.names)] = np.isin(list(zones.names), codes) if drawing.values else 1
    levels = chosen.take(zones.indices(), mode="clip")
    if not drawing.values and len(zones.names) > 1 and (0 in zones.names or levels[study.start_cover != OUTSIDE].all()):
        raise InputError(
            f"Drawing {drawing.name!r}: say which zones of {drawing.zones!r} it is for, "
            f"as in values = [{zones.names[max(zones.names)]!r}]."
        )
    return Footprint((slice(None), slice(None)), levels, 1)


def _of_geometry(study: Study, drawing: Drawing) -> Footprint:
    grid, road = study.grid, drawing.kind == "road"
    # Far from the study its CRS has no meaning, so only what lies near is projected.
    outline = shapely.segmentize(box := shapely.box(*grid.bounds), box.length / 100)
    ends = shapely.get_coordinates(to_lonlat(study, outline))
    (west, south), (east, north) = np.clip(ends, -360, 360).min(axis=0), np.clip(ends, -360, 360).max(axis=0)
    near = shapely.intersection(drawing.geometry, shapely.box(west - 1, south - 1, east + 1, north + 1))
    shapes = [] if near.is_empty else _bands(near, drawing.reach_km) if road else [near]
    shapes = [from_lonlat(study, shape) for shape in shapes]
    if not shapes or not np.isfinite(shapes[0].bounds).all():
        return Footprint((slice(0, 0), slice(0, 0)), np.zeros((0, 0), np.uint8), 1)
    columns, rows = ~grid.transform @ tuple(shapely.get_coordinates(shapes[0].envelope).T)
    top, left = (max(math.floor(along.min()), 0) for along in (rows, columns))
    bottom, right = min(math.floor(rows.max()) + 1, grid.height), min(math.floor(columns.max()) + 1, grid.width)
    levels = np.zeros((max(bottom - top, 0), max(right - left, 0)), np.uint8)
    if levels.size:
        burning = {"out": levels, "transform": grid.transform @ Affine.translation(left, top)}
        rasterize([(shape, level) for level, shape in enumerate(shapes, start=1)], **burning)
        if road:
            rasterize([(from_lonlat(study, near), ROAD_BANDS)], all_touched=True, **burning)
    return Footprint((slice(top, top + levels.shape[0]), slice(left, left + levels.shape[1])), levels, len(shapes))


def _bands(line: shapely.Geometry, reach_km: float) -> list[shapely.Geometry]:
    """Widest first. They are measured on the ground, whatever the study's CRS."""
    middle = line.centroid
    local = Transformer.from_pipeline(f"+proj=aeqd +lon_0={middle.x} +lat_0={middle.y} +ellps=WGS84")
    line = _moved(shapely.segmentize(line, _LONGEST_EDGE_DEGREES), local.transform).simplify(10 * reach_km)
    widths = 1000 * reach_km * np.arange(ROAD_BANDS, 0, -1) / ROAD_BANDS
    return [_moved(line.buffer(width), lambda x, y: local.transform(x, y, direction="INVERSE")) for width in widths]
