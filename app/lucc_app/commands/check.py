"""Tell what will be read, aligned, filled or dropped, and every problem."""

from argparse import ArgumentParser, Namespace

from . import STUDY_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help=STUDY_HELP)


def execute(options: Namespace) -> int:
    from lucc_core import check_study

    report = check_study(options.study)
    print(report)
    return 0 if report.ok else 1
