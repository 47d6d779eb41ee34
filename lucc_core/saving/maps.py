"""A run's maps as GeoTIFFs or as one Zarr store. They are written a band at a time, wherever the run took place."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ..errors import InputError, suggest
from ..kernels.parallel import strips
from ..simulation.course import Replay
from ..simulation.run import Run
from ..study.study import Study
from .geotiff import classes_geotiff_bytes, cloud_optimised

FORMATS = ("geotiff", "cog", "zarr")
START_MAP, STORE = "start.tif", "landcover.zarr"
_CHUNK = 1024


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


def _write_geotiff(replay: Replay, for_the_cloud: bool, job: tuple[int, Path]) -> None:
    steps, path = job
    content = geotiff_bytes(replay.study, partial(replay.cover, steps))
    path.write_bytes(cloud_optimised(content) if for_the_cloud else content)


def geotiff_bytes(study: Study, cover: Callable[[slice], np.ndarray]) -> bytes:
    return classes_geotiff_bytes(study.grid, study.legend, cover, notice=study.notice, credit=study.credit)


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
