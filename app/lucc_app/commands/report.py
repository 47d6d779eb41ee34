"""Write one self-contained HTML report of a run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from . import tell

if TYPE_CHECKING:
    from lucc_core import SavedRun, Study
    from lucc_core.assessment import Hindcast


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN_DIR", help="a folder that lucc run wrote")
    add("--out", type=Path, required=True, metavar="FILE.html", help="the report")
    add("--study", metavar="STUDY", help="for the validation verdict; default: the demo, or a study.toml nearby")
    add("--overwrite", action="store_true", help="replace FILE.html")


def execute(options: Namespace) -> None:
    import lucc_core as lucc
    from lucc_core.saving.files import check_free

    if options.out.suffix.lower() not in (".html", ".htm"):
        raise lucc.InputError(f"The report is a web page, so {options.out} will not do. Give a name ending in .html.")
    check_free(options.out, overwrite=options.overwrite)
    run = lucc.open_run(options.run)
    hindcast = _hindcast(run, options.study)

    from ..home.report import write_report

    write_report(run, options.out, hindcast=hindcast, overwrite=options.overwrite)
    tell([f"No verdict. {hindcast}" if isinstance(hindcast, str) else "", run.study.notice, f"Wrote {options.out}"])


def _hindcast(run: "SavedRun", given: str | None) -> "Hindcast | str":
    import lucc_core as lucc

    study = lucc.open_study(given) if given else _found_study(run)
    if study is None:
        return "The study's earlier maps were not at hand. For a verdict, give the study to lucc report (--study)."
    if not _is_of(run, study):
        raise lucc.InputError(
            f"{given} has other maps or drivers than the run was made from. Give that study, or leave out --study."
        )
    if run.record["method"] not in lucc.METHODS:
        return "The run used its maker's own potentials or learner, which the report cannot fit again."
    try:
        return lucc.validate(study, method=run.record["method"], by=run.record["by"])
    except lucc.InputError as error:
        return f"The hindcast failed: {error}"


def _found_study(run: "SavedRun") -> "Study | None":
    """A run's record holds no path, so the likely places are tried, and the hashes decide."""
    import lucc_core as lucc
    from lucc_core.study.opening import BUILT_IN_CELL_METRES

    files = [folder / "study.toml" for folder in (Path(), *run.folder.resolve().parents[:2])]
    places: list[Path | str] = [path for path in files if path.is_file()]
    if run.study.synthetic and "zhejiang" in run.study.name.casefold():
        places += [name for name, metres in BUILT_IN_CELL_METRES.items() if metres == run.study.grid.transform.a]
    for place in places:
        try:
            if _is_of(run, study := lucc.open_study(place)):
                return study
        except lucc.InputError:
            continue
    return None


def _is_of(run: "SavedRun", study: "Study") -> bool:
    maps = {str(year): layer.digest for year, layer in study.landcover.items()}
    drivers = {name: driver.digest for name, driver in study.drivers.items()}
    return (maps, drivers) == (run.record["inputs"]["landcover"], run.record["inputs"]["drivers"])
