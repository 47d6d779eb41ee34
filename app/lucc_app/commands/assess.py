"""Score any tool's simulated map against the change that happened."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import print_report, tell


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("start", metavar="START", help="the map that the simulation began from")
    add("observed", metavar="OBSERVED", help="the real map of the year that it predicts")
    add("simulated", metavar="SIMULATED", help="its prediction")
    add("--nodata", type=float, action="append", metavar="V", help="a value that is no class; may be repeated")
    add("--json", action="store_true", help="print one JSON object, with every table")
    add("--out", type=Path, metavar="DIR", help="write the tables, the map of agreement and a page of charts here")
    add("--overwrite", action="store_true", help="replace an earlier assessment in DIR")


def execute(options: Namespace) -> None:
    import lucc_core as lucc

    assessment = lucc.assess(options.start, options.observed, options.simulated, nodata=options.nodata)
    print_report(assessment, as_json=options.json)
    if options.out:
        from ..assessment_export import write_assessment

        tell([f"Wrote {write_assessment(assessment, options.out, overwrite=options.overwrite)} and its tables."])
