"""Write a run as GeoTIFFs, tables and a record of how it was made."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
from rasterio.io import MemoryFile

from .cache import digest
from .errors import InputError
from .parallel import in_threads
from .run import Run
from .study.study import Study
from .tables import write_csv

FORMAT_VERSION = 1
_RECORD = "run.json"
_RESULTS = ("landcover_*.tif", "areas.csv", "transitions.csv", _RECORD)
_PACKAGES = ("lucc-studio", "numpy", "numba", "torch", "rasterio")
_TILE = 512


def write_run(
    run: Run, folder: str | Path, *, overwrite: bool = False, seconds: Mapping[str, float] | None = None
) -> Path:
    """Write `landcover_<year>.tif`, `areas.csv`, `transitions.csv` and `run.json` into `folder`.

    Files appear only once all are written, and `run.json` comes last: a folder that has it is complete.

    Parameters
    ----------
    overwrite
        Replace an earlier run in `folder`. Other files there are left alone.
    seconds
        Timings to record beside that of writing.
    """
    began, folder, study = time.perf_counter(), Path(folder), run.study
    check_destination(folder, overwrite=overwrite)
    with _staging(folder, overwrite=overwrite) as staging:

        def write_year(year: int) -> None:
            (staging / f"landcover_{year}.tif").write_bytes(geotiff_bytes(study, run.cover(year)))

        in_threads(write_year, run.years[1:], task="Writing maps")
        label = {"note": study.notice} if study.notice else {}
        write_csv(run.areas.assign(**label), staging / "areas.csv")
        write_csv(run.transitions.assign(**label), staging / "transitions.csv")
        record = describe_run(run) | {"seconds": {**(seconds or {}), "write": time.perf_counter() - began}}
        (staging / _RECORD).write_text(json.dumps(record, indent=2, ensure_ascii=False, default=float), "utf-8")
    return folder


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder in which writing would lose something."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    earlier_run = _recorded_files(folder)
    if strangers := [path for path in _results_in(folder) if path not in earlier_run]:
        raise InputError(f"{folder} holds {strangers[0].name}, which is not part of a run. Choose another folder.")
    if earlier_run and not overwrite:
        raise InputError(f"{folder} already holds a run. Choose another folder, or ask to overwrite it (--overwrite).")


def _results_in(folder: Path) -> list[Path]:
    return [path for pattern in _RESULTS for path in sorted(folder.glob(pattern))]


def _recorded_files(folder: Path) -> list[Path]:
    """The files of the run in `folder`, its record first. A map that the user put there is none of them."""
    if not (folder / _RECORD).exists():
        return []
    try:
        years = json.loads((folder / _RECORD).read_text("utf-8"))["years"][1:]
        maps = [f"landcover_{int(year)}.tif" for year in years]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / _RECORD} is not the record of a run. Choose another folder.") from error
    return [folder / name for name in (_RECORD, "areas.csv", "transitions.csv", *maps)]


@contextmanager
def _staging(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    staging = folder / f".unfinished-{uuid4().hex[:8]}"
    try:
        staging.mkdir(parents=True)
        yield staging
        check_destination(folder, overwrite=overwrite)
        for path in _recorded_files(folder):
            path.unlink(missing_ok=True)
        for path in _results_in(staging):
            path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose a writable folder with room.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def geotiff_bytes(study: Study, cover: np.ndarray) -> bytes:
    """A map of indices as a compressed GeoTIFF in the study's codes and colours.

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
            for top in range(0, grid.height, _TILE):
                band = legend.decode(cover[top : top + _TILE])
                file.write(band, 1, window=((top, top + len(band)), (0, grid.width)))
        return memory.read()


def describe_run(run: Run) -> dict[str, object]:
    """All that is needed to repeat `run`, and to tell whether the inputs have changed since."""
    study, demand = run.study, run.plan.demand
    return {
        "format": FORMAT_VERSION,
        "study": study.name,
        "synthetic": study.synthetic,
        "credit": study.credit,
        "classes": study.legend.to_frame().reset_index().to_dict("records"),
        "years": run.years,
        "scenario": run.plan.scenario.settings,
        "seed": run.seed,
        "demand": demand.name,
        "limits": run.limits,
        "notes": list(filter(None, [study.notice, *study.notes, *demand.notes])),
        "model": run.model.digest,
        "inputs": {
            "landcover": {year: layer.digest for year, layer in study.landcover.items()},
            "drivers": {name: driver.digest for name, driver in study.drivers.items()},
            "rules": study.rules.digest,
            "demand": digest(run.plan.areas_km2.to_numpy()),
        },
        "versions": {package: version(package) for package in _PACKAGES},
    }
