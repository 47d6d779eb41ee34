"""Write what the papers show of a run: change by class and by district, its density, and the soft potential."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cache import file_digest
from ..demand.markov import Markov
from ..errors import InputError, as_path, require
from ..planning.consequences import consequences, consequences_by_zone
from ..simulation.changes import DENSITY_RADIUS, amplitude_map, change_amplitude, change_density, class_changes
from ..simulation.run import Run
from ..tables import write_csv
from .files import check_writable, writing_to
from .geotiff import float_geotiff_bytes
from .saved_run import run_id

_RECORD = "analysis.json"
_TABLES = ("changes.csv", "markov_matrix.csv", "amplitude.csv", "consequences.csv", "consequences_by_zone.csv")
_FILES = (*_TABLES, "density.tif", "potential.tif", "amplitude.tif", _RECORD)


def write_analysis(
    run: Run, folder: str | Path, *, zones: str | None = None, radius: int = DENSITY_RADIUS, overwrite: bool = False
) -> Path:
    """Write `changes.csv`, `density.tif`, `potential.tif` and `markov_matrix.csv` for the last year of `run`.

    `consequences.csv` is by year. If the study has zones, `consequences_by_zone.csv`, `amplitude.csv` and
    `amplitude.tif` are by `zones`, which defaults to the first. `analysis.json` says which run they are of.
    """
    require(run, Run, "Give what model.run() returns: an analysis needs the fitted model too.")
    folder, study = as_path(folder), run.study
    check_analysis_folder(folder, overwrite=overwrite)
    chain = run.plan.demand if isinstance(run.plan.demand, Markov) else Markov(study.history)
    label = {"note": study.notice} if study.notice else {}
    tables = {"changes.csv": class_changes(run).reset_index(), "markov_matrix.csv": chain.matrix.reset_index()}
    tables["consequences.csv"] = consequences(run)
    maps = {"density.tif": change_density(run, radius=radius)}
    maps["potential.tif"] = run.model.soft_potential().expand_dims({"class": ["Soft potential"]})
    if zones := zones or next(iter(study.zones), None):
        tables["amplitude.csv"], maps["amplitude.tif"] = change_amplitude(run, zones), amplitude_map(run, zones)
        tables["consequences_by_zone.csv"] = consequences_by_zone(run, zones)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".unfinished-", dir=folder) as staging:
            for name, table in tables.items():
                write_csv(table.assign(**label), Path(staging, name))
            for name, bands in maps.items():
                Path(staging, name).write_bytes(float_geotiff_bytes(study, bands))
            hashes = {name: file_digest(Path(staging, name)) for name in (*tables, *maps)}
            record = {"run": run_id(run), "synthetic": study.synthetic, "files": hashes}
            Path(staging, _RECORD).write_text(json.dumps(record, indent=2), "utf-8")
            remove_analysis(folder)
            for name in (*hashes, _RECORD):
                Path(staging, name).replace(folder / name)
    return folder


def check_analysis_folder(folder: Path, *, overwrite: bool) -> None:
    check_writable(folder)
    if not overwrite and (present := [name for name in _FILES if (folder / name).exists()]):
        raise InputError(f"{folder} holds {present[0]}. Choose another folder, or ask to overwrite it (--overwrite).")


def remove_analysis(folder: Path, *, of_run: str | None = None) -> None:
    """Remove the analysis in `folder`, if it is `of_run` or none is named. Files that were edited since stay."""
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        run, hashes = record["run"], dict(record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return  # there is none, or the file is someone else's
    if of_run in (None, run):
        for path in (folder / name for name in _FILES if name in hashes):
            if path.is_file() and file_digest(path) == hashes[path.name]:
                path.unlink()
        (folder / _RECORD).unlink()
