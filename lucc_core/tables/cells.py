"""What one cell of a user's table means: text, a number in any notation, or a heading."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
TRAILING_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$|[ _](km2|km²|ha|cells|percent|%)$", re.IGNORECASE)
_NUMBER_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}
Cell = str | float
"""Text, or a number that came as one and so has no decimal mark to doubt."""


def clean_cell(value: Any) -> Cell:
    if not isinstance(value, str):
        if value is None or pd.isna(value) is True:
            return ""
        if isinstance(value, int | float | np.number) and not isinstance(value, bool):
            return float(value)
    text = " ".join(unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).split())
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


def guarded(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def to_number(cell: Cell, decimal_mark: str, percent: float | None) -> float:
    """NaN if `cell` is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    text, scale = unicodedata.normalize("NFKC", cell).replace("−", "-"), 1.0
    if percent and text.endswith("%"):
        text, scale = text[:-1].rstrip(), percent
    if not _NUMBER_BY_DECIMAL_MARK[decimal_mark].fullmatch(text):
        return np.nan
    return scale * float(re.sub(rf"[^\deE+\-{decimal_mark}]", "", text).replace(",", "."))


def is_number(cell: Cell) -> bool:
    return any(np.isfinite(to_number(cell, mark, percent=1)) for mark in ".,")


def to_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("_", " ").split())


def heading_key(heading: str) -> str:
    return folded(TRAILING_UNIT.sub("", heading).replace("-", " ")).replace(" ", "")
