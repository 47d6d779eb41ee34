"""The cells that a drawing acts on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.features import rasterize

from ..errors import InputError
from ..kernels.focal import Distances
from ..kernels.parallel import in_threads, strips
from ..study.ground import Ground
from ..study.legend import OUTSIDE
from ..study.regions import zones_named
from ..study.study import Study
from ..study.zones import chosen_codes
from .drawings import Drawing
from .geometry import MAX_VERTICES

ROAD_BANDS = 3
_LONLAT = "OGC:CRS84"
_MOST_STEPS_IN_REACH = 50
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
    return _moved(_with_short_edges(geometry), _transformer(study))


def _transformer(study: Study, *, inverse: bool = False) -> Callable:
    crs = study.grid.crs
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise InputError(
            f"{study.name} has no CRS, so longitude and latitude have no place on it. Set `crs` in its study file, "
            "or use its own zones."
        )
    return _between(crs.to_wkt(), _LONLAT) if inverse else _between(_LONLAT, crs.to_wkt())


@lru_cache(maxsize=8)
def _between(source: str, target: str) -> Callable:
    """Finding a transformation takes longer than laying out a drawing."""
    return Transformer.from_crs(source, target, always_xy=True).transform


def _with_short_edges(geometry: shapely.Geometry) -> shapely.Geometry:
    return shapely.segmentize(geometry, max(_LONGEST_EDGE_DEGREES, geometry.length / MAX_VERTICES))


def _moved(geometry: shapely.Geometry, transform: Callable) -> shapely.Geometry:
    return shapely.transform(geometry, lambda points: np.column_stack(transform(*points.T)))


def _of_zones(study: Study, drawing: Drawing) -> Footprint:
    zones = zones_named(study, drawing.zones or "")
    codes = chosen_codes(zones, drawing.values, consequence=f"Drawing {drawing.name!r} would hold nothing")
    chosen = np.isin(list(zones.names), codes) if drawing.values else np.ones(len(zones.names), bool)
    levels = np.append(chosen, False).view(np.uint8).take(zones.indices(), mode="clip")
    if not drawing.values and len(zones.names) > 1 and (0 in zones.names or levels[study.start_cover != OUTSIDE].all()):
        raise InputError(
            f"Drawing {drawing.name!r}: say which zones of {drawing.zones!r} it is for, "
            f"as in values = [{zones.names[max(zones.names)]!r}]."
        )
    return Footprint((slice(None), slice(None)), levels, 1)


def _of_geometry(study: Study, drawing: Drawing) -> Footprint:
    grid, road, shapes = study.grid, drawing.kind == "road", _in_cells(study, drawing.geometry)
    if not shapes.size:
        return Footprint((slice(0, 0), slice(0, 0)), np.zeros((0, 0), np.uint8), 1)
    size, (low, high) = np.array([grid.width, grid.height]), shapely.total_bounds(shapes).reshape(2, 2)
    column, row = ((low + high) / 2).clip(0, size - 1)[:, None]
    cell_metres = np.ravel(Ground(grid).cell_metres(row, column)) if road else np.ones(2)
    reach = road * 1000 * drawing.reach_km / cell_metres
    (left, top), (right, bottom) = np.floor([low - reach, high + reach + 1]).clip(0, size).astype(int).tolist()
    levels = np.zeros((bottom - top, right - left), np.uint8)
    if levels.size and road:
        levels = _bands(shapes, np.arange(left, right), np.arange(top, bottom), reach)
    if levels.size:
        burnt = [(shape, ROAD_BANDS if road else 1) for shape in shapes]
        rasterize(burnt, out=levels, transform=Affine.translation(left, top), all_touched=road)
    return Footprint((slice(top, bottom), slice(left, right)), levels, ROAD_BANDS if road else 1)


def _in_cells(study: Study, geometry: shapely.Geometry) -> np.ndarray:
    """Its parts in columns and rows. Far from the study its CRS has no meaning, so only what lies near is kept."""
    box = shapely.box(*study.grid.bounds)
    outline = shapely.get_coordinates(to_lonlat(study, shapely.segmentize(box, box.length / 100))).clip(-360, 360)
    near = shapely.clip_by_rect(shapely.get_parts(geometry), *outline.min(axis=0) - 1, *outline.max(axis=0) + 1)
    projected = from_lonlat(study, shapely.GeometryCollection(near[~shapely.is_empty(near)].tolist()))
    parts = shapely.get_parts(shapely.affinity.affine_transform(projected, (~study.grid.transform).to_shapely()))
    return parts[np.isfinite(shapely.bounds(parts)).all(axis=1)]


def _bands(lines: np.ndarray, columns: np.ndarray, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The levels within `reach`, in columns and rows, of `lines`.

    Distances are taken on a raster whose cells are square on the ground. Buffering a line that crosses itself often
    would take minutes.
    """
    steps = min(reach.max(), _MOST_STEPS_IN_REACH)
    scale, margin = steps / reach, math.ceil(steps)
    across, down = (
        ((along - along[0] + 0.5) * k).astype(int) + margin for along, k in zip((columns, rows), scale, strict=True)
    )
    to_cells = Affine.translation(columns[0], rows[0]) @ Affine.scale(*1 / scale) @ Affine.translation(-margin, -margin)
    shape = down[-1] + margin + 1, across[-1] + margin + 1
    distances = Distances(rasterize(list(lines), shape, transform=to_cells, dtype=np.uint8).view(bool))

    def band(part: slice) -> np.ndarray:
        share = distances.within(slice(down[part][0], down[part][-1] + 1)) / np.float32(steps)
        levels = np.ceil(ROAD_BANDS * (1 - share)).clip(0).astype(np.uint8)
        return levels[down[part] - down[part][0]].take(across, axis=1)

    return np.concatenate(in_threads(band, strips(rows.size, columns.size)))
