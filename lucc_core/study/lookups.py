"""The small tables of a study: names, colours, new codes, carbon, conversion costs and statistics."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import Table, TableSource, read_table
from .findings import listed
from .legend import Legend, Role, hex_color

STATISTICS = {
    "population": ("population", "pop"),
    "gdp": ("gdp", "real gdp"),
    "grain_yield": ("grain yield", "crop yield", "yield"),
}
"""The statistics that the demand model uses, and the headings that they may have."""
CODE_HEADINGS = ("code", "value", "lucode", "class code", "gridcode", "id")
NAME_HEADINGS = ("name", "class name", "lulc name", "label", "description")
_NEW_HEADINGS = ("to", "new", "new code", "new value", "new class")
_COLOR_HEADING = "colou?r|^hex|^rgb"
_CHANNELS = ("red", "r"), ("green", "g"), ("blue", "b")


def _table_of_codes(source: TableSource, *headings: str) -> Table:
    """A table whose first row is its header, unless that starts with a code already."""
    table = read_table(source)
    if table.header_line and table.headings[0].lstrip("-").isdecimal():
        rows: list[list[str | float]] = [list(table.headings), *table.rows]
        lines = [table.header_line, *table.lines]
        unnamed = [f"column {column + 1}" for column in range(len(headings), len(table.headings))]
        return replace(table, headings=[*headings, *unnamed], rows=rows, lines=lines)
    return table


def _two_columns(table: Table, first: Sequence[str], second: Sequence[str]) -> tuple[int, int]:
    """The columns with one of these headings, or else the first that are left."""
    one, two = table.find(*first), table.find(*second)
    others = (column for column, heading in enumerate(table.headings) if heading and column not in (one, two))
    return next(others, 0) if one is None else one, next(others, 1) if two is None else two


def read_zone_names(source: TableSource, codes: Sequence[int]) -> dict[int, str]:
    """The name of each of `codes`, from the columns headed `code` and `name`, or else from the first two."""
    table = _table_of_codes(source, "code", "name")
    code_column, name_column = _two_columns(table, CODE_HEADINGS, ("zone name", *NAME_HEADINGS))
    names = dict(zip(table.keys(code_column, "code").tolist(), table.texts(name_column), strict=True))
    if missing := [code for code in codes if not names.get(code)]:
        raise InputError(
            f"{table.source} has no name for these codes of the zone map: {listed(missing)}. "
            "Add a row for each, or list those that mean no zone under the map's `nodata`."
        )
    return {code: names[code] for code in codes}


class ClassTable(NamedTuple):
    source: str
    classes: dict[int, dict[str, str]]
    warnings: list[str]


def read_classes(source: TableSource, codes: Collection[int]) -> ClassTable:
    """The name, and any colour and role, of those of `codes` that the table has. A bad colour is only warned of."""
    table = _table_of_codes(source, "code", "name")
    code_column, name_column = _two_columns(table, CODE_HEADINGS, NAME_HEADINGS)
    if re.search(f"{_COLOR_HEADING}|^role$", table.headings[name_column].lower()):
        raise InputError(f"{table.source} needs a column headed 'name'. It has: {', '.join(table.headings)}.")
    table = table.only(np.isin(table.keys(code_column, "code"), list(codes)))
    roles = colors = [""] * len(table.rows)
    if (column := table.find("role")) is not None:
        roles = [role.casefold() for role in table.texts(column)]
        known = get_args(Role)
        table.refuse(~np.isin(roles, ["", *known]), [column], f"Enter one of: {', '.join(known)}.")
    channels = [column for names in _CHANNELS if (column := table.find(*names)) is not None]
    if headed := [column for column, text in enumerate(table.headings) if re.search(_COLOR_HEADING, text.lower())]:
        colors = table.texts(headed[0])
    elif len(channels) == len(_CHANNELS):
        colors = [" ".join(rgb).strip() for rgb in zip(*map(table.texts, channels), strict=True)]
    classes, warnings = {}, []
    rows = zip(table.lines, table.keys(code_column, "code"), table.texts(name_column), roles, colors, strict=True)
    for line, code, name, role, color in rows:
        try:
            color = color and hex_color(color)
        except InputError as error:
            warnings.append(f"{table.source}, row {line}: {error} The class gets a default colour.")
            color = ""
        classes[int(code)] = {key: text for key, text in {"name": name, "role": role, "color": color}.items() if text}
    return ClassTable(table.source, classes, warnings)


def read_recoding(source: TableSource | Mapping) -> tuple[str, dict[int, float]]:
    """What to call the table, and the new code for each old one: NaN where it says nodata."""
    if isinstance(source, Mapping):
        if not source:
            return "", {}
        table = replace(read_table(pd.DataFrame(source.items(), columns=["from", "to"])), source="`reclassify`")
    else:
        table = _table_of_codes(source, "from", "to")
    old, new = _two_columns(table, ("from", "old", "old code", "old value", *CODE_HEADINGS), _NEW_HEADINGS)
    dropped = np.array([text.casefold().replace(" ", "") == "nodata" for text in table.texts(new)])
    values = np.full(dropped.size, np.nan)
    values[~dropped] = table.only(~dropped).whole_numbers(new, "code")
    return table.source, dict(zip(table.keys(old, "code").tolist(), values.tolist(), strict=True))


def read_carbon(source: TableSource, legend: Legend) -> pd.DataFrame:
    """Tonnes of carbon a hectare, with a row for each class code and a column for each pool, as InVEST has them."""
    table = read_table(source)
    labels = table.find(*CODE_HEADINGS, *NAME_HEADINGS) or 0
    # A published table often has more classes than one study.
    table = table.only(not re.fullmatch(r"-?\d+", text) or int(text) in legend.codes for text in table.texts(labels))
    rows = table.classes(table.texts(labels), legend, kind="row")
    if missing := [f"{land.name} ({land.code})" for index, land in enumerate(legend) if index not in rows]:
        raise InputError(f"{table.source} has no row for {listed(missing)}. Give every class its density, if only 0.")
    keys = {labels, table.find(*CODE_HEADINGS), table.find(*NAME_HEADINGS)}
    columns = [column for column in range(len(table.headings)) if column not in keys and table.has_numbers(column)]
    pools = [column for column in columns if not table.is_sum(column)] or columns
    if not pools:
        raise InputError(f"{table.source} has no column of carbon densities. Add one for each pool, in t/ha.")
    values = table.numbers(pools)
    table.refuse(values < 0, pools, "Enter a density of 0 or more, in tonnes of carbon a hectare.")
    index = pd.Index([legend.codes[row] for row in rows], name="code")
    return pd.DataFrame(values, index, [table.headings[column] for column in pools]).sort_index()


def read_costs(source: TableSource, legend: Legend) -> np.ndarray:
    """Costs from 0 to 1, from a table with a row for each class left and a column for each class entered.

    Classes go by code or name. A class that the table leaves out converts at no cost, and so does staying.
    """
    table = read_table(source)
    columns, left, entered = table.transitions(legend)
    values = table.numbers(columns, blank_ok=True, percent=0.01, plausible=lambda costs: not (costs > 1).any())
    values[np.equal.outer(left, entered)] = 0
    table.refuse(~((values >= 0) & (values <= 1)), columns, "Enter a cost from 0, for easy, to 1, for hardest.")
    costs = np.zeros((len(legend), len(legend)))
    costs[np.ix_(left, entered)] = values
    return costs


def read_statistics(source: TableSource) -> pd.DataFrame:
    """Levels of population, GDP and grain yield, each in a unit of its own, indexed by year. Gaps are NaN."""
    table = read_table(source, heading="year")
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
