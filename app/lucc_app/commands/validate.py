"""Fit on the earlier maps, predict a later one, and tell how good the prediction is."""

from argparse import ArgumentParser, Namespace

from . import METHOD_NAMES, STUDY_HELP, print_report, tell


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY_HELP)
    add("--start", type=int, metavar="YEAR", help="the last map to learn from; default: the one before --end")
    add("--end", type=int, metavar="YEAR", help="the map to predict; default: the last")
    add("--method", choices=[*METHOD_NAMES, "all"], default="default", help="all compares the four in one table")
    add("--by", metavar="ZONES", help="fit a model for each zone of this zone map, and score by them")
    add("--seed", type=int, default=0, metavar="N", help="seeds training and placement; default: %(default)s")
    add("--json", action="store_true", help="print one JSON object, with every table")


def execute(options: Namespace) -> None:
    import lucc_core as lucc

    study = lucc.open_study(options.study)
    tell(study.notes)
    settings = {"start": options.start, "end": options.end, "seed": options.seed, "by": options.by, "zones": options.by}
    if options.method == "all":
        print_report(lucc.compare(study, **settings), as_json=options.json)
    else:
        print_report(lucc.validate(study, method=options.method, **settings), as_json=options.json)
