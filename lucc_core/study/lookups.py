"""The small tables of a study: zone names, conversion costs and statistics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import read_table
from .legend import Legend

STATISTICS = {
    "population": ("population", "pop"),
    "gdp": ("gdp", "real gdp"),
    "grain_yield": ("grain yield", "crop yield", "yield"),
}
"""The statistics that the demand model uses, and the headings that they may have."""
_CODES_LISTED = 10


def read_zone_names(path: Path, codes: Sequence[int]) -> dict[int, str]:
    """The name of each of `codes`, from the columns headed `code` and `name`, or else from the first two."""
    table = read_table(path)
    if table.headings[0].lstrip("-").isdecimal():  # the first row is a zone already
        rows: list[list[str | float]] = [list(table.headings), *table.rows]
        lines = [table.header_line, *table.lines]
        table = replace(table, headings=["code", "name", *table.headings[2:]], rows=rows, lines=lines)
    code_column, name_column = table.find("code", "value", "id"), table.find("name", "zone name", "label")
    others = (column for column, heading in enumerate(table.headings) if heading)
    others = (column for column in others if column not in (code_column, name_column))
    code_column = next(others, 0) if code_column is None else code_column
    name_column = next(others, 1) if name_column is None else name_column

    names = dict(zip(table.keys(code_column, "code").tolist(), table.texts(name_column), strict=True))
    if missing := [code for code in codes if not names.get(code)]:
        listed = ", ".join(map(str, missing[:_CODES_LISTED]))
        more = f" and {len(missing) - _CODES_LISTED} more" if len(missing) > _CODES_LISTED else ""
        raise InputError(
            f"{table.source} has no name for these codes of the zone map: {listed}{more}. "
            "Add a row for each, or list those that mean no zone under the map's `nodata`."
        )
    return {code: names[code] for code in codes}


def read_costs(path: Path, legend: Legend) -> np.ndarray:
    """Costs from 0 to 1, from a table with a row for each class left and a column for each class entered.

    Classes go by code or name. A class that the table leaves out converts at no cost, and so does staying.
    """
    table = read_table(path)
    labels = table.find("from") or 0
    columns, entered = table.class_columns(legend, apart_from=labels)
    left = table.classes(table.texts(labels), legend, kind="row")
    values = table.numbers(columns, blank_ok=True, percent=0.01, plausible=lambda costs: not (costs > 1).any())
    values[np.equal.outer(left, entered)] = 0
    table.refuse(~((values >= 0) & (values <= 1)), columns, "Enter a cost from 0, for easy, to 1, for hardest.")
    costs = np.zeros((len(legend), len(legend)))
    costs[np.ix_(left, entered)] = values
    return costs


def read_statistics(path: Path) -> pd.DataFrame:
    """Levels of population, GDP and grain yield, each in a unit of its own, indexed by year. Gaps are NaN."""
    table = read_table(path, heading="year")
    years = table.years()
    found = {name: column for name, headings in STATISTICS.items() if (column := table.find(*headings)) is not None}
    if not found:
        raise InputError(
            f"{table.source} needs a column headed one of: {', '.join(STATISTICS)}. "
            f"It has: {', '.join(table.headings)}."
        )
    columns = list(found.values())
    values = table.numbers(columns, blank_ok=True)
    table.refuse(values <= 0, columns, "Enter a level above 0, not a growth rate, or leave it blank.")
    return pd.DataFrame(values, index=pd.Index(years, name="year"), columns=list(found)).sort_index()
