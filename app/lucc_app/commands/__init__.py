"""One module for each subcommand, with `add_arguments(parser)` and `execute(options)`, which may return a status."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lucc_core.assessment import Assessment, Comparison, Hindcast

METHOD_NAMES = ("default", "bcs", "ann-ca", "lcm")
STUDY_HELP = "a study.toml; the demo, zhejiang or zhejiang-30m; or an example to download: ben-cat, bungo, wuhan"


def tell(sentences: Iterable[str]) -> None:
    """Notes go to standard error, beside the progress, so that standard output holds only results."""
    for sentence in filter(None, sentences):
        print(sentence, file=sys.stderr)


def print_report(report: "Assessment | Hindcast | Comparison", *, as_json: bool) -> None:
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if as_json else report.summary())
