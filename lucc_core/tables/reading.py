"""Finding the table in a CSV file, an Excel workbook or a DataFrame."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .cells import Cell, clean_cell, heading_key, is_number, to_text
from .table import Table

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_CELLS = 500_000
_SEPARATORS = "\t;|,"  # on a tie the first wins, since a comma may be a decimal mark
_NO_LABEL = re.compile(r"[-–—]?|\(.*\)|\[.*\]")
TableSource = Path | str | pd.DataFrame | Table
Rows = list[tuple[int, list[Cell]]]
"""The rows that are not empty, each with its number in the file."""


def read_table(source: TableSource, *, heading: str | None = None) -> Table:
    """Read a CSV file, an Excel workbook or a DataFrame. Titles, empty rows and notes below the table are left out.

    Parameters
    ----------
    heading
        One that the table is known to have. It marks the header row, and the sheet if there are several.

    Examples
    --------
    >>> table = read_table(pd.DataFrame({"Year": [2030], "Urban (km²)": ["1.234,5"]}))
    >>> table.years().tolist(), table.numbers([table.column("urban")]).tolist()
    ([2030], [[1234.5]])
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        frame = source if source.index.name is None else source.reset_index(allow_duplicates=True)
        rows = _filled("The table", [frame.columns, *frame.itertuples(index=False)], first=0)
        return _under_header("The table", rows, heading)
    if not isinstance(source, str | PathLike):
        raise InputError(f"{source!r:.60} is no table. Give a DataFrame, or the path of a CSV or .xlsx file.")
    path = Path(source).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{path.name} is larger than {MAX_BYTES // 10**6} MB, the limit for a table. Is it the right file?"
        )
    if data.startswith(b"PK\x03\x04"):
        return _under_header(path.name, _excel_rows(path.name, data, heading), heading)
    if path.suffix.lower() == ".xls":
        raise InputError(f"{path.name} is an old Excel workbook. Save it as CSV or .xlsx.")
    from bs4 import UnicodeDammit  # slow to import

    # Statistical detectors misread short Western tables, so the order is fixed: byte-order mark, UTF-8, Windows.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    encoding = "damaged text" if decoded.contains_replacement_characters else encoding
    if re.search("[\x01-\x08]", text):
        raise InputError(f"{path.name} is not a table. Give a CSV or .xlsx file.")
    rows, separator = _csv_rows(path.name, text)
    table = replace(_under_header(path.name, rows, heading), comma_separated=separator == ",")
    return table if encoding.startswith("utf") else _doubted(table, encoding)


def _doubted(table: Table, encoding: str) -> Table:
    """Nothing in a file tells one legacy code page from another, so every message about it names the guess."""
    texts = [*table.headings, *(to_text(cell) for row in table.rows for cell in row)]
    if (example := next((text for text in texts if not text.isascii()), None)) is None:
        return table
    warning = (
        f"{table.source} is not UTF-8, so it is read as {encoding}, which gives {example!r:.60}. "
        'If that is garbled, save it as "CSV UTF-8" or .xlsx.'
    )
    return replace(table, source=f"{table.source} (not UTF-8, so read as {encoding})", warning=warning)


def _csv_rows(name: str, text: str) -> tuple[Rows, str]:
    def split(part: str, separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True)

    def rows_of_one_width(separator: str) -> int:
        widths = Counter(len(row) for row in split(text[:50_000], separator) if len(row) > 1)
        return max(widths.values(), default=0)

    try:
        separator = max(_SEPARATORS, key=rows_of_one_width)
        return _filled(name, split(text, separator)), separator
    except csv.Error as error:
        raise InputError(f"{name} cannot be read as CSV: {error}. Look for a quote that is never closed.") from error


def _excel_rows(name: str, data: bytes, heading: str | None) -> Rows:
    from openpyxl import load_workbook  # slow to import, and most tables are CSV

    def value(cell: Any) -> object:
        shown_as_percent = isinstance(cell.value, int | float) and cell.number_format.endswith("%")
        return f"{100 * cell.value:.12e}%" if shown_as_percent else cell.value

    sheets = {}
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, the limit. Save the table alone."
            )
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state a wrong size
                sheets[sheet.title] = _filled(name, (map(value, row) for row in sheet.iter_rows()))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{name} cannot be read as an Excel workbook ({error}). Save it as .xlsx or CSV.") from error
    tables = {title: rows for title, rows in sheets.items() if sum(_count(cells) > 1 for _, cells in rows) > 1}
    headed = {title: rows for title, rows in tables.items() if any(_has(cells, heading) for _, cells in rows)}
    if len(tables := headed or tables) > 1:
        raise InputError(f"{name} has a table on each of the sheets {', '.join(tables)}. Save the right one alone.")
    return next(iter(tables.values()), [])


def _filled(name: str, rows: Iterable[Iterable[object]], *, first: int = 1) -> Rows:
    filled, size = [], 0
    for line, row in enumerate(rows, first):
        cells = list(map(clean_cell, row))
        if (size := size + max(len(cells), 1)) > MAX_CELLS:
            raise InputError(f"{name} has more than {MAX_CELLS:,} cells, the limit for a table. Save the table alone.")
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            filled.append((line, cells))
    return filled


def _under_header(name: str, rows: Rows, heading: str | None) -> Table:
    wide = [(position, cells) for position, (_, cells) in enumerate(rows) if _count(cells) > 1]
    if not wide:
        raise InputError(f"{name} holds no table. It needs two columns or more, split by commas, semicolons or tabs.")
    width, _ = max(Counter(len(cells) for _, cells in wide).items(), key=lambda item: item[::-1])
    full = [position for position, cells in wide if len(cells) >= width]
    top = next((position for position in full if _has(rows[position][1], heading)), full[0])
    headings, body = [to_text(cell) for cell in rows[top][1]], rows[top + 1 :]
    while body and _is_footer(body[-1][1]):
        body.pop()
    if body and _NO_LABEL.fullmatch(to_text(body[0][1][0])) and not any(map(is_number, body[0][1])):
        del body[0]  # a row of units
    if not body:
        raise InputError(f"{name} has no rows under its header, {', '.join(headings)}. Add some.")
    if len(body) * len(headings) > MAX_CELLS:
        raise InputError(f"{name} has more than {MAX_CELLS:,} cells, the limit for a table. Save the table alone.")
    for line, cells in body:
        if len(cells) > len(headings):
            raise InputError(
                f"{name}, row {line} has {len(cells)} cells but the header has {len(headings)}. "
                "Give every column a heading, and put quotes around a value that has a comma in it."
            )
        cells.extend([""] * (len(headings) - len(cells)))
    used = [column for column, text in enumerate(headings) if text or any(cells[column] != "" for _, cells in body)]
    cells_used = [[cells[column] for column in used] for _, cells in body]
    return Table(name, [headings[column] for column in used], cells_used, [line for line, _ in body], rows[top][0])


def _is_footer(cells: list[Cell]) -> bool:
    """A row of sums, or a lone remark such as the source."""
    first = next(cell for cell in cells if cell != "")
    return to_text(first).casefold() in ("total", "totals", "sum") or (_count(cells) == 1 and not is_number(first))


def _count(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _has(cells: list[Cell], heading: str | None) -> bool:
    return heading is not None and heading_key(heading) in (
        heading_key(cell) for cell in cells if isinstance(cell, str)
    )
