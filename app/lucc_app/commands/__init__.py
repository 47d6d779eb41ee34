"""One module for each subcommand, with `add_arguments(parser)` and `execute(options)`, which may return a status."""

import sys
from collections.abc import Iterable

METHOD_NAMES = ("default", "bcs", "ann-ca", "lcm")
STUDY_HELP = "a study.toml; the demo, zhejiang or zhejiang-30m; or an example to download: ben-cat, bungo, wuhan"


def tell(sentences: Iterable[str]) -> None:
    """Notes go to standard error, beside the progress, so that standard output holds only results."""
    for sentence in filter(None, sentences):
        print(sentence, file=sys.stderr)
