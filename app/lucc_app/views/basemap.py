"""Web map tiles under a map. The visitor's browser fetches them, and only while they are switched on."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj
from bokeh.models import ColumnDataSource

from lucc_core import InputError
from lucc_core.study.grid import Grid

_HALF_WORLD_METRES = math.pi * 6378137
_TILES_ACROSS, _DEEPEST_ZOOM = 3, 18
_LAND_OPACITY = 0.55
_NO_TILES: dict[str, list] = {"url": [], "left": [], "top": [], "across": [], "down": [], "turn": []}


@dataclass(frozen=True)
class Basemap:
    """Web Mercator tiles at `url`, in which {z}, {x} and {y} stand for a tile's numbers."""

    url: str
    credit: str = ""

    def __post_init__(self) -> None:
        if not all(part in self.url for part in ("{z}", "{x}", "{y}")):
            raise InputError(f"The basemap {self.url!r} is no address of tiles. Put {{z}}, {{x}} and {{y}} in it.")

    @classmethod
    def configured(cls, grid: Grid) -> "Basemap | None":
        """The one that `LUCC_BASEMAP` names, if it names one and `grid` has a place on Earth."""
        url, placed = os.environ.get("LUCC_BASEMAP"), grid.crs and (grid.crs.is_geographic or grid.crs.is_projected)
        return cls(url, os.environ.get("LUCC_BASEMAP_CREDIT", "")) if url and placed else None

    def tiles(self, crs: Any, bounds: tuple[float, float, float, float]) -> dict[str, list]:
        """The tiles that cover `bounds`, each moved, scaled and turned into `crs` as a whole."""
        to_web = pyproj.Transformer.from_crs(crs, "EPSG:3857", always_xy=True)
        west, south, east, north = np.clip(to_web.transform_bounds(*bounds), -_HALF_WORLD_METRES, _HALF_WORLD_METRES)
        if not (east > west and north > south):
            return _NO_TILES
        count = _TILES_ACROSS * 2 * _HALF_WORLD_METRES / max(east - west, north - south)
        zoom = min(round(math.log2(count)), _DEEPEST_ZOOM)
        side = 2 * _HALF_WORLD_METRES / 2**zoom
        ends = ((np.array([[west, east], [-north, -south]]) + _HALF_WORLD_METRES) // side).astype(int)
        spans = (np.arange(max(first - 1, 0), min(last + 2, 2**zoom)) for first, last in ends)
        xs, ys = (numbers.ravel() for numbers in np.meshgrid(*spans))

        def corner(right: int, down: int) -> np.ndarray:
            web = (xs + right) * side - _HALF_WORLD_METRES, _HALF_WORLD_METRES - (ys + down) * side
            return np.array(to_web.transform(*web, direction="INVERSE"))

        origin = corner(0, 0)
        along, downwards = corner(1, 0) - origin, corner(0, 1) - origin
        places = (*origin, np.hypot(*along), np.hypot(*downwards), np.arctan2(along[1], along[0]))
        address = self.url.replace("{z}", str(zoom))
        urls = [address.replace("{x}", str(x)).replace("{y}", str(y)) for x, y in zip(xs, ys, strict=True)]
        return dict(zip(_NO_TILES, [urls, *(values.tolist() for values in places)], strict=True))

    def lay_under(self, plot: Any, image: Any, crs: Any, *, shown: bool) -> None:
        """Bring the tiles under the HoloViews `plot` of `image` up to date."""
        if "basemap" not in plot.handles:
            source = plot.handles["basemap"] = ColumnDataSource(dict(_NO_TILES))
            plot.state.image_url("url", "left", "top", "across", "down", "turn", source=source, level="image")
        tiles = self.tiles(crs, image.bounds.lbrt()) if shown else _NO_TILES
        if plot.handles["basemap"].data["url"] != tiles["url"]:
            plot.handles["basemap"].data = dict(tiles)
        plot.handles["glyph"].global_alpha = _LAND_OPACITY if shown else 1
