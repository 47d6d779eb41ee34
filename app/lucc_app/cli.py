"""The `lucc` command. Its modules import the engine only when they run, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from .commands import assess, check, init, report, run, serve, validate

COMMANDS = (serve, init, check, run, report, validate, assess)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="lucc", description="Simulate land-use change under scenarios.")
    parser.add_argument("--version", action="version", version=version("lucc-studio"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    options = parser.parse_args(arguments)
    try:
        from lucc_core import InputError

        try:
            return options.execute(options) or 0
        except (InputError, OSError) as error:
            print(f"lucc: {error}", file=sys.stderr)
            return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
