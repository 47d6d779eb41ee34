"""Generate the study's files, a tile at a time."""

import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import rasterio
from rasterio.windows import Window

from ..kernels.parallel import in_threads
from ..progress import track
from ..study.grid import Grid
from ..study.study import SYNTHETIC_NOTICE
from . import geography
from .history import AREAS_KM2, Claims, covers
from .landscape import Landscape

_TILE = 256
_BATCH = 24


@dataclass(frozen=True)
class _Storage:
    """Values are kept as whole multiples of `step`: they compress well, and need no resampling when read."""

    dtype: str
    nodata: int
    step: float = 1
    unit: str = ""


_CODES = _Storage("uint8", 0)
_DISTANCE = _Storage("int16", -1, 0.05, "km")
_LAYERS = {
    "elevation": _Storage("int16", -1, 1, "m"),
    "slope": _Storage("uint8", 255, 0.5, "degrees"),
    "distance_to_roads": _DISTANCE,
    "distance_to_railways": _DISTANCE,
    "distance_to_cities": _DISTANCE,
    "distance_to_water": _DISTANCE,
    "temperature": _Storage("uint8", 255, 0.1, "°C"),
    "districts": _CODES,
    "reserves": _CODES,
}


@dataclass(frozen=True)
class _Tile:
    window: Window
    inside: np.ndarray


class _Raster:
    """A GeoTIFF that is filled tile by tile."""

    def __init__(self, path: Path, grid: Grid, storage: _Storage, open_files: ExitStack) -> None:
        self._storage = storage
        layout = {"tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "compress": "zstd", "zstd_level": 1}
        self.file = open_files.enter_context(
            rasterio.open(
                path,
                "w",
                **{"count": 1, "height": grid.height, "width": grid.width, "crs": grid.crs},
                **{"transform": grid.transform, "dtype": storage.dtype, "nodata": storage.nodata},
                **layout,
                predictor=1 if storage is _CODES else 2,
            )
        )
        self.file.scales, self.file.units = [storage.step], [storage.unit]
        self.file.update_tags(SYNTHETIC="yes", TIFFTAG_IMAGEDESCRIPTION=SYNTHETIC_NOTICE)

    def write(self, tile: _Tile, values: np.ndarray) -> None:
        stored = np.full(tile.inside.shape, self._storage.nodata, self._storage.dtype)
        stored[tile.inside] = values if self._storage is _CODES else np.rint(values / self._storage.step)
        self.file.write(stored[None], window=tile.window)


def write_study(folder: Path, cell_metres: int, seed: int) -> None:
    for name in ("study.toml", "conversion_costs.csv", "assumed_carbon.csv"):
        (folder / name).write_bytes((geography.DATA / name).read_bytes())
    grid, landscape = geography.frame(cell_metres), Landscape(seed, cell_metres / 1000)
    for layer, names in landscape.zoning.names.items():
        pd.DataFrame({"code": range(1, len(names) + 1), "name": names}).to_csv(folder / f"{layer}.csv", index=False)
    tiles = _tiles(grid)
    with TemporaryDirectory(dir=folder) as scratch:
        claims = _write_layers(folder, grid, tiles, landscape, Path(scratch))
        del landscape
        _write_covers(folder, grid, tiles, claims)


def _write_covers(folder: Path, grid: Grid, tiles: list[_Tile], claims: list[Claims]) -> None:
    classes = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))["classes"]
    colors = {int(code): tuple(bytes.fromhex(land["color"][1:])) for code, land in classes.items()}
    for year, cover in track(covers(claims), "Drawing the demo's land cover", total=len(AREAS_KM2)):
        with ExitStack() as open_files:
            raster = _Raster(folder / f"landcover_{year}.tif", grid, _CODES, open_files)
            raster.file.write_colormap(1, colors)
            for tile, codes in zip(tiles, cover, strict=True):
                raster.write(tile, codes)


def _tiles(grid: Grid) -> list[_Tile]:
    """Those that hold any of the province."""
    tiles = []
    for top in range(0, grid.height, _TILE):
        shape = min(_TILE, grid.height - top), grid.width
        strip = geography.covered("province", shape, grid.transform.a / 1000, top_row=top)
        for left in range(0, grid.width, _TILE):
            if (inside := strip[:, left : left + _TILE]).any():
                tiles.append(_Tile(Window(left, top, *inside.shape[::-1]), inside.copy()))
    return tiles


def _write_layers(folder: Path, grid: Grid, tiles: list[_Tile], landscape: Landscape, scratch: Path) -> list[Claims]:
    """Write the drivers and zones, and keep in `scratch` what the land cover is drawn from."""
    with ExitStack() as open_files:
        rasters = {name: _Raster(folder / f"{name}.tif", grid, kept, open_files) for name, kept in _LAYERS.items()}

        def survey(tile: _Tile) -> tuple[dict[str, np.ndarray], Claims]:
            rows, columns = tile.window.toslices()
            place, suitability, trend = landscape.survey(rows, columns, tile.inside)
            claims = Claims(suitability, trend, scratch / f"{rows.start}-{columns.start}")
            return {name: place[name] for name in rasters}, claims

        def write(batch: list[_Tile]) -> list[Claims]:
            places, claims = zip(*in_threads(survey, batch), strict=True)

            def write_layer(name: str) -> None:
                # In order, so that the files have the same bytes whatever the number of threads.
                for tile, place in zip(batch, places, strict=True):
                    rasters[name].write(tile, place[name])

            in_threads(write_layer, rasters)
            return list(claims)

        batches = [tiles[first : first + _BATCH] for first in range(0, len(tiles), _BATCH)]
        return [claims for batch in track(batches, "Surveying the demo's landscape") for claims in write(batch)]
