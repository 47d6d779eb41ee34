"""A run's maps as GeoTIFFs or as one Zarr store. They are written a band at a time, wherever the run took place."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import rasterio.shutil
from rasterio.io import MemoryFile

from ..errors import InputError, suggest
from ..kernels.parallel import strips
from ..simulation.course import Replay
from ..simulation.run import Run
from ..study.study import Study

FORMATS = ("geotiff", "cog", "zarr")
START_MAP, STORE = "start.tif", "landcover.zarr"
_TILE, _CHUNK = 512, 1024


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")


def geotiff_names(years: list[int]) -> list[str]:
    return [START_MAP, *(f"landcover_{year}.tif" for year in years[1:])]


def write_maps(run: Run, folder: Path, format: str) -> None:
    replay, grid = run.course.replay, run.study.grid
    with run.course.writing(folder) as (place, spread):
        if format == "zarr":
            _lay_out_store(run, place / STORE)
            bands = strips(grid.height, 1, cells=_CHUNK)
            spread(partial(_write_chunks, replay, place / STORE), list(product(bands, range(len(run.years)))))
        else:
            paths = [place / name for name in geotiff_names(run.years)]
            spread(partial(_write_geotiff, replay, format == "cog"), list(enumerate(paths)))


def _write_geotiff(replay: Replay, cloud_optimised: bool, job: tuple[int, Path]) -> None:
    steps, path = job
    content = geotiff_bytes(replay.study, partial(replay.cover, steps))
    path.write_bytes(_cloud_optimised(content) if cloud_optimised else content)


def geotiff_bytes(study: Study, cover: Callable[[slice], np.ndarray]) -> bytes:
    """The map whose indices `cover(rows)` gives, as a compressed GeoTIFF in the study's codes and colours.

    It is built in memory because GDAL reports a full disk only as a warning.
    """
    grid, legend = study.grid, study.legend
    layout = {"tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "compress": "deflate", "zlevel": 1}
    with MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            height=grid.height,
            width=grid.width,
            count=1,
            dtype=legend.nodata.dtype,
            nodata=legend.nodata,
            crs=grid.crs,
            transform=grid.transform,
            bigtiff="if_safer",
            **layout,
        ) as file:
            # GeoTIFF has colour tables for unsigned codes of up to 16 bits only.
            if legend.nodata.dtype.kind == "u":
                file.write_colormap(1, {land.code: (*bytes.fromhex(land.color[1:]), 255) for land in legend})
            tags = {"TIFFTAG_IMAGEDESCRIPTION": study.notice, "TIFFTAG_COPYRIGHT": study.credit}
            file.update_tags(**{key: text for key, text in tags.items() if text})
            file.update_tags(1, **{f"CLASS_{land.code}": land.name for land in legend})
            for rows in strips(grid.height, 1, cells=_TILE):
                file.write(legend.decode(cover(rows)), 1, window=((rows.start, rows.stop), (0, grid.width)))
        return memory.read()


def _cloud_optimised(geotiff: bytes) -> bytes:
    options = {"compress": "deflate", "level": 1, "blocksize": _TILE, "resampling": "nearest", "bigtiff": "if_safer"}
    with MemoryFile(geotiff) as plain, MemoryFile() as optimised:
        rasterio.shutil.copy(plain.name, optimised.name, driver="COG", **options)
        return optimised.read()


def _lay_out_store(run: Run, path: Path) -> None:
    """All but the chunks. It is Zarr format 2, which GDAL reads too."""
    import zarr

    study, maps = run.study, run.landcover
    about = {"title": study.name, "comment": study.notice, "credit": study.credit}
    frame = maps.coords.to_dataset().assign_attrs({key: text for key, text in about.items() if text})
    frame.to_zarr(path, zarr_format=2, consolidated=False)
    legend = {f"class_{key}": column.tolist() for key, column in study.legend.to_frame().reset_index().items()}
    zarr.open_group(path, zarr_format=2).create_array(
        "landcover",
        shape=maps.shape,
        dtype=maps.dtype,
        chunks=(1, _CHUNK, _CHUNK),
        fill_value=study.legend.nodata,
        compressors=[{"id": "zstd", "level": 1}],
        attributes={"_ARRAY_DIMENSIONS": ["year", "y", "x"], "grid_mapping": maps.rio.grid_mapping, **legend},
    )
    zarr.consolidate_metadata(path, zarr_format=2)


def _write_chunks(replay: Replay, path: Path, job: tuple[slice, int]) -> None:
    import zarr

    rows, steps = job
    maps = zarr.open_array(path / "landcover", mode="r+", zarr_format=2)
    maps[steps, rows] = replay.study.legend.decode(replay.cover(steps, rows))
