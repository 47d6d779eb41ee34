"""GeoJSON geometries in longitude and latitude, checked and rounded."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from ..errors import InputError

MAX_VERTICES = 20_000
# A tenth of a metre, which keeps files and URLs short.
_DECIMALS = 6
_KINDS = ("Polygon", "MultiPolygon", "LineString", "MultiLineString")


def checked_geometry(given: Any) -> shapely.Geometry:
    """Areas or lines, from a GeoJSON geometry, its text, or a Shapely geometry."""
    geometry = given if isinstance(given, shapely.Geometry) else _parsed(given)
    if geometry.geom_type not in _KINDS or geometry.is_empty:
        found = "empty" if geometry.is_empty else f"a {geometry.geom_type}"
        raise InputError(f"The geometry is {found}. Give polygons for an area, or lines for a road.")
    points = shapely.get_coordinates(geometry)
    check_vertices(len(points))
    for x, y in points[~(np.abs(points) <= [180, 90]).all(axis=1)][:1]:
        raise InputError(
            f"The point ({x:.10g}, {y:.10g}) is no longitude and latitude. Save it in WGS 84 (EPSG:4326), "
            "longitude first."
        )
    geometry = shapely.transform(geometry, lambda points: points.round(_DECIMALS))
    # Parts may overlap, as the features of one upload do.
    for part in (parts := shapely.get_parts(geometry))[~shapely.is_valid(parts)][:1]:
        raise InputError(
            f"The geometry is not valid: {shapely.is_valid_reason(part).partition('[')[0]}. "
            "Draw it again, with an outline that does not cross itself."
        )
    return geometry


def check_vertices(count: int) -> None:
    if count > MAX_VERTICES:
        raise InputError(f"There are {count:,} vertices, and the limit is {MAX_VERTICES:,}. Simplify the shapes.")


def as_geojson(geometry: shapely.Geometry) -> dict[str, Any]:
    return json.loads(json.dumps(geometry.__geo_interface__))


def _parsed(given: Any) -> shapely.Geometry:
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    if not (isinstance(given, Mapping) and isinstance(given.get("type"), str)):
        raise InputError("The geometry is no GeoJSON geometry. Give one with a type and coordinates.")
    try:
        with np.errstate(invalid="ignore"):
            return shape(given)
    except (ShapelyError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(
            f"The coordinates make no {given['type']:.40}. An area needs three points or more and a line two, "
            "each as [longitude, latitude]."
        ) from error
