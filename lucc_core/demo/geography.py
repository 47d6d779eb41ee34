"""The real geography, in kilometres east and south of the corner of an equal-area frame."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pyproj
from affine import Affine
from rasterio.crs import CRS
from rasterio.features import rasterize
from rasterio.io import MemoryFile

from ..study.grid import Grid

DATA = files("lucc_data") / "zhejiang"
PROJECTION = "+proj=aea +lat_0=29 +lon_0=120.25 +lat_1=28 +lat_2=30.5 +datum=WGS84 +units=m"
WEST_KM, NORTH_KM, FRAME_KM = -225, 246, 450

_projection = pyproj.Proj(PROJECTION)


def frame(cell_metres: int) -> Grid:
    size = FRAME_KM * 1000 // cell_metres
    transform = Affine(cell_metres, 0, WEST_KM * 1000, 0, -cell_metres, NORTH_KM * 1000)
    return Grid(size, size, transform, CRS.from_string(PROJECTION))


def to_degrees(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _projection((x + WEST_KM) * 1000, (NORTH_KM - y) * 1000, inverse=True)


def _to_km(degrees: list) -> np.ndarray:
    east, north = _projection(*np.transpose(degrees))
    return np.column_stack([east / 1000 - WEST_KM, NORTH_KM - north / 1000])


def _features(name: str) -> list[dict]:
    return json.loads((DATA / f"{name}.geojson").read_bytes())["features"]


@cache
def shapes(name: str) -> list[dict]:
    """The lines or polygons of a layer."""
    geometries = [feature["geometry"] for feature in _features(name)]
    for geometry in geometries:
        points = geometry["coordinates"]
        is_line = geometry["type"] == "LineString"
        geometry["coordinates"] = _to_km(points).tolist() if is_line else [_to_km(ring).tolist() for ring in points]
    return geometries


def covered(name: str, shape: tuple[int, int], cell_km: float, *, top_row: int = 0) -> np.ndarray:
    """Which cells a layer covers."""
    transform = Affine.scale(cell_km) @ Affine.translation(0, top_row)
    return rasterize(shapes(name), shape, transform=transform, dtype="uint8").view(bool)


def cities() -> pd.DataFrame:
    """`name`, `population`, `x` and `y`, and a `district` code for the prefecture seats."""
    features = _features("cities")
    x, y = _to_km([feature["geometry"]["coordinates"] for feature in features]).T
    return pd.DataFrame([feature["properties"] for feature in features]).assign(x=x, y=y)


def raster_at(name: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The values of a raster at points, or of its nearest edge."""
    with MemoryFile((DATA / f"{name}.tif").read_bytes()) as memory, memory.open() as file:
        columns, rows = ~file.transform @ to_degrees(x, y)
        return file.read(1)[rows.astype(int).clip(0, file.height - 1), columns.astype(int).clip(0, file.width - 1)]
