"""Maps as compressed GeoTIFFs. They are built in memory, because GDAL reports a full disk only as a warning."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import rasterio.shutil
import xarray as xr
from rasterio.io import DatasetWriter, MemoryFile

from ..kernels.parallel import in_threads, strips
from ..study.grid import Grid
from ..study.legend import Legend
from ..study.study import Study

_TILE = 512


def classes_geotiff_bytes(
    grid: Grid, legend: Legend, cover: Callable[[slice], np.ndarray], *, notice: str, credit: str = ""
) -> bytes:
    """The map whose indices `cover(rows)` gives, in the legend's codes, names and colours."""

    def fill(file: DatasetWriter) -> None:
        # GeoTIFF has colour tables for unsigned codes of up to 16 bits only.
        if legend.nodata.dtype.kind == "u":
            file.write_colormap(1, {land.code: (*bytes.fromhex(land.color[1:]), 255) for land in legend})
        file.update_tags(1, **{f"CLASS_{land.code}": land.name for land in legend})
        for rows in strips(grid.height, 1, cells=_TILE):
            file.write(legend.decode(cover(rows)), 1, window=((rows.start, rows.stop), (0, grid.width)))

    return _in_memory(grid, {"count": 1, "dtype": legend.nodata.dtype, "nodata": legend.nodata}, notice, credit, fill)


def float_geotiff_bytes(study: Study, bands: xr.DataArray) -> bytes:
    """A band for each `class` of `bands`."""

    def fill(file: DatasetWriter) -> None:
        file.descriptions = bands["class"].values.tolist()
        for number, band in enumerate(bands, start=1):
            file.write(np.concatenate(in_threads(np.asarray, [band[rows] for rows in study.grid.strips])), number)

    profile = {"count": len(bands), "dtype": "float32", "nodata": np.nan, "interleave": "band"}
    return _in_memory(study.grid, profile, study.notice, study.credit, fill)


def cloud_optimised(geotiff: bytes) -> bytes:
    """With overviews that hold classes, not their means."""
    options = {"compress": "deflate", "level": 1, "blocksize": _TILE, "resampling": "nearest", "bigtiff": "if_safer"}
    with MemoryFile(geotiff) as plain, MemoryFile() as optimised:
        rasterio.shutil.copy(plain.name, optimised.name, driver="COG", **options)
        return optimised.read()


def _in_memory(
    grid: Grid, profile: Mapping[str, Any], notice: str, credit: str, fill: Callable[[DatasetWriter], None]
) -> bytes:
    place = {"height": grid.height, "width": grid.width, "crs": grid.crs, "transform": grid.transform}
    layout = {"tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "compress": "deflate", "zlevel": 1}
    tags = {"TIFFTAG_IMAGEDESCRIPTION": notice, "TIFFTAG_COPYRIGHT": credit}
    with MemoryFile() as memory:
        with memory.open("GTiff", bigtiff="if_safer", **place, **layout, **profile) as file:
            file.update_tags(**{key: text for key, text in tags.items() if text})
            fill(file)
        return memory.read()
