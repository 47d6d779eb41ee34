"""One module for each subcommand, with `add_arguments(parser)` and `execute(options)`."""

import sys
from collections.abc import Iterable

STUDY_HELP = "a study.toml, or a built-in study: zhejiang, zhejiang-30m"


def tell(sentences: Iterable[str]) -> None:
    """Notes go to standard error, beside the progress, so that standard output holds only results."""
    for sentence in filter(None, sentences):
        print(sentence, file=sys.stderr)
