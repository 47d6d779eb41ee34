"""Hindcast several methods on one study, side by side."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..errors import InputError
from ..methods.fitting import METHODS, method_named
from ..progress import track
from ..study.study import Study
from .hindcast import Hindcast, validate
from .reporting import Report, figure, plain
from .scoring import Assessment


def compare(study: Study, methods: Iterable[str] = tuple(METHODS), **options: Any) -> "Comparison":
    """Hindcast each method with the same maps, class totals and seed. `options` are those of `validate`."""
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    if not [method_named(name) for name in names]:
        raise InputError(f"There is no method to compare. Choose from: {', '.join(METHODS)}.")
    hindcasts, rows = {}, []
    for name in track(names, "Comparing the methods"):
        began = time.perf_counter()
        hindcasts[name] = validate(study, method=name, **options)
        fitted, scored = time.perf_counter(), hindcasts[name].placement
        rows.append(
            {
                "label": METHODS[name].label,
                "figure_of_merit": scored.figure_of_merit,
                "times_chance": scored.times_chance,
                "verdict": _short_verdict(scored),
                "seconds": time.perf_counter() - began,
                "fit_seconds": fitted - began,
            }
        )
    return Comparison(hindcasts, pd.DataFrame(rows, pd.Index(names, name="method")))


class Comparison(Report):
    """Made by `compare`.

    Attributes
    ----------
    table
        By method, given the observed class totals: `label, figure_of_merit, times_chance, verdict, seconds`.
        `fit_seconds` is the part of `seconds` spent on training, which is next to none for a cached model.
    hindcasts
        By method, for everything else.
    """

    def __init__(self, hindcasts: Mapping[str, Hindcast], table: pd.DataFrame) -> None:
        self.hindcasts, self.table = dict(hindcasts), table
        self._first = next(iter(hindcasts.values()))

    def to_dict(self) -> dict[str, Any]:
        first = self._first
        about = {"kind": first.kind, "study": first.study.name, "start": first.start, "end": first.end}
        return plain(about | {"seed": first.seed, "notice": first.notice, "methods": self.table})

    def _parts(self) -> list[str | pd.DataFrame]:
        first, table = self._first, self.table.set_index("label").rename_axis(None)
        shown = {
            "Figure of merit": table.figure_of_merit.map(figure),
            "Verdict": table.verdict,
            "Seconds": table.seconds.map("{:.1f}".format),
        }
        title = f"Methods on {first.study.name}, {first.start}–{first.end}, given the class totals of {first.end}"
        caveat = f"These are fits, not validations: the map of {first.end} trained the models." * first.is_fit
        return [title, first.notice, caveat, pd.DataFrame(shown)]


def _short_verdict(scored: Assessment) -> str:
    chance = "Better than chance" if scored.beats_chance else "No better than chance"
    return f"{chance}; {'fewer' if scored.beats_no_change else 'no fewer'} errors than no change"
