"""Write one self-contained HTML report of a run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import tell


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN_DIR", help="a folder that lucc run wrote")
    add("--out", type=Path, required=True, metavar="FILE.html", help="the report")
    add("--study", metavar="STUDY", help="for the validation verdict; default: found by the run's hashes")
    add("--overwrite", action="store_true", help="replace FILE.html")


def execute(options: Namespace) -> None:
    import lucc_core as lucc
    from lucc_core.saving.files import check_free
    from lucc_core.saving.origin import hindcast_of

    if options.out.suffix.lower() not in (".html", ".htm"):
        raise lucc.InputError(f"The report is a web page, so {options.out} will not do. Give a name ending in .html.")
    check_free(options.out.expanduser(), overwrite=options.overwrite)
    run = lucc.open_run(options.run)
    hindcast = hindcast_of(run, options.study)

    from ..home.report import write_report

    write_report(run, options.out, hindcast=hindcast, overwrite=options.overwrite)
    tell([f"No verdict. {hindcast}" if isinstance(hindcast, str) else "", run.study.notice, f"Wrote {options.out}"])
