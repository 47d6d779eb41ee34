"""Write a run as maps, tables and a record of how it was made."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from ..cache import digest
from ..errors import InputError, as_path, require
from ..kernels.parallel import in_threads
from ..methods.fitting import stored_settings
from ..planning.consequences import forest_target_percent
from ..simulation.ensemble import Ensemble
from ..simulation.run import Run
from ..tables import write_csv
from .analysis import remove_analysis
from .files import check_writable, writing_to
from .geotiff import float_geotiff_bytes
from .maps import START_MAP, STORE, check_format, write_maps
from .saved_run import FORMAT_VERSION, RECORD, result_digest, run_id

_ENSEMBLE = ("area_bands.csv", "change_frequency.tif")
# The record is last, which is the order in which they appear.
_RESULTS = (START_MAP, "landcover_*.tif", STORE, "areas.csv", "transitions.csv", *_ENSEMBLE, RECORD)
_PACKAGES = ("lucc-studio", "numpy", "numba", "torch", "rasterio")


def write_run(
    run: Run,
    folder: str | Path,
    *,
    format: str = "geotiff",
    overwrite: bool = False,
    seconds: Mapping[str, float] | None = None,
    ensemble: Ensemble | None = None,
) -> Path:
    """Write the maps, `areas.csv`, `transitions.csv` and `run.json`, for `open_run`.

    Files appear only once all are written, and `run.json` comes last: a folder that has it is complete.

    Parameters
    ----------
    format
        Of the maps: "geotiff", "cog" for cloud-optimised GeoTIFFs with overviews, or "zarr" for one store.
    overwrite
        Replace an earlier run in `folder`, and remove its analysis there or one folder down.
        Other files there are left alone.
    seconds
        Timings to record beside that of writing.
    ensemble
        Replicates of the run, for `area_bands.csv` and `change_frequency.tif`.
    """
    require(run, Run, "Give the run that model.run() returns, and then the folder.")
    began, folder, study = time.perf_counter(), as_path(folder), run.study
    check_format(format)
    check_destination(folder, overwrite=overwrite)
    with writing_to(folder), _staging(folder, overwrite=overwrite) as staging:
        write_maps(run, staging, format)
        label = {"note": study.notice} if study.notice else {}
        write_csv(run.areas.assign(**label), staging / "areas.csv")
        write_csv(run.transitions.assign(**label), staging / "transitions.csv")
        record = describe_run(run)
        if ensemble:
            write_csv(ensemble.bands.assign(**label), staging / "area_bands.csv")
            frequency = ensemble.frequency.expand_dims({"class": ["Share of runs with a change"]})
            (staging / "change_frequency.tif").write_bytes(float_geotiff_bytes(study, frequency))
            drawn = [{"seed": one.seed, "coefficients": one.scenario["coefficients"]} for one in ensemble.replicates]
            record["ensemble"] = {"runs": len(drawn), "caveat": ensemble.caveat, "replicates": drawn}
        written = _results_in(staging)
        record["files"] = dict(zip((path.name for path in written), in_threads(result_digest, written), strict=True))
        record["seconds"] = {**(seconds or {}), "write": time.perf_counter() - began}
        (staging / RECORD).write_text(json.dumps(record, indent=2, ensure_ascii=False, default=float), "utf-8")
    return folder


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder in which writing would lose something."""
    check_writable(folder)
    earlier_run = _recorded_files(folder)
    if strangers := [path for path in _results_in(folder) if path not in earlier_run]:
        raise InputError(f"{folder} holds {strangers[0].name}, which is not part of a run. Choose another folder.")
    if earlier_run and not overwrite:
        raise InputError(f"{folder} already holds a run. Choose another folder, or ask to overwrite it (--overwrite).")


def is_result(path: Path, folder: Path) -> bool:
    """Whether a run written into `folder` may have a file at `path`."""
    return path.parent == folder and any(map(path.match, _RESULTS))


def _results_in(folder: Path) -> list[Path]:
    return [path for pattern in _RESULTS for path in sorted(folder.glob(pattern))]


def _recorded_files(folder: Path) -> list[Path]:
    """The files of the run in `folder`, its record first. A map that the user put there is none of them."""
    if not (folder / RECORD).exists():
        return []
    try:
        names = set(json.loads((folder / RECORD).read_bytes())["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is not the record of a run. Choose another folder.") from error
    return [folder / RECORD, *(path for path in _results_in(folder) if path.name in names)]


@contextmanager
def _staging(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    staging = folder / f".unfinished-{uuid4().hex[:8]}"
    try:
        staging.mkdir(parents=True)
        yield staging
        check_destination(folder, overwrite=overwrite)
        if earlier_run := _recorded_files(folder):
            for place in (folder, *filter(Path.is_dir, folder.iterdir())):
                remove_analysis(place, of_run=json.loads(earlier_run[0].read_bytes()).get("id", ""))
        for path in earlier_run:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
        for path in _results_in(staging):
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def describe_run(run: Run) -> dict[str, object]:
    """All that is needed to repeat `run`, and to tell whether the inputs have changed since."""
    study, demand, carbon = run.study, run.plan.demand, run.study.carbon_t_per_ha
    return {
        "format": FORMAT_VERSION,
        "id": run_id(run),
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
        "forest_target_percent": forest_target_percent(run),
        "carbon_t_per_ha": None if carbon is None else carbon.loc[study.legend.codes].to_dict("list"),
        "method": run.model.method,
        "by": run.model.by,
        "settings": stored_settings(run.model),
        "model": run.model.digest,
        "device": run.model.device,
        "model_notes": run.model.notes,
        "inputs": {
            "landcover": {year: layer.digest for year, layer in study.landcover.items()},
            "drivers": {name: driver.digest for name, driver in study.drivers.items()},
            "rules": study.rules.digest,
            "demand": digest(run.plan.areas_km2.to_numpy()),
        },
        "versions": {package: version(package) for package in _PACKAGES},
    }
