"""Draft FOLDER/study.toml from the maps and tables found there."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import tell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="searched with all its subfolders")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing study.toml")


def execute(options: Namespace) -> None:
    from lucc_core import draft_study

    path = draft_study(options.folder, overwrite=options.overwrite)
    tell([f"Wrote {path}. Review the lines marked GUESS, then run `lucc check` on it."])
