"""The one reader of users' tables, CSV or Excel as people save them, and the one writer of CSV."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from .errors import InputError
from .study.legend import Legend

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_CELLS = 500_000

_SEPARATORS = "\t;|,"  # on a tie the first wins, since a comma may be a decimal mark
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NO_VALUE = {"", "-", "–", "—", "..", "na", "n/a", "#n/a", "nan", "null"}
_TRAILING_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$|[ _](km2|km²|ha|cells|percent|%)$", re.IGNORECASE)
_NUMBER_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}

Cell = str | float
"""Text, or a number that came as one and so has no decimal mark to doubt."""
Rows = list[tuple[int, list[Cell]]]
"""The rows that are not empty, each with its number in the file."""


@dataclass(frozen=True)
class Table:
    """A table's cells under their headings. `lines` has each row's number in the file, for messages."""

    source: str
    headings: list[str]
    rows: list[list[Cell]]
    lines: list[int]
    header_line: int
    comma_separated: bool = False

    def find(self, *names: str) -> int | None:
        """The column headed by the first of `names` that heads one, whatever the letter case or a unit after it."""
        for name in names:
            columns = [column for column, heading in enumerate(self.headings) if _key(heading) == _key(name)]
            if len(columns) > 1:
                raise InputError(f"{self.source} has {len(columns)} columns for {name!r}. Keep one.")
            if columns:
                return columns[0]
        return None

    def column(self, name: str) -> int:
        if (column := self.find(name)) is None:
            raise InputError(f"{self.source} needs a column headed {name!r}. It has: {', '.join(self.headings)}.")
        return column

    def only(self, keep: Iterable[bool]) -> "Table":
        kept = np.flatnonzero(list(keep))
        return replace(self, rows=[self.rows[row] for row in kept], lines=[self.lines[row] for row in kept])

    def texts(self, column: int) -> list[str]:
        return [_text(row[column]) for row in self.rows]

    def refuse(self, wrong: np.ndarray, columns: Sequence[int], reason: str) -> None:
        """Name the first cell that is `wrong`, a mask of the rows and `columns`, if there is one."""
        for row, position in np.argwhere(wrong.reshape(len(self.rows), len(columns)))[:1]:
            text, heading = _text(self.rows[row][columns[position]]), self.headings[columns[position]]
            holds = f"holds {text[:60]!r}" if text else "is blank"
            raise InputError(f"{self.source}, row {self.lines[row]}, column {heading!r} {holds}. {reason}")

    def numbers(
        self,
        columns: Sequence[int],
        *,
        blank_ok: bool = False,
        percent: float | None = None,
        plausible: Callable[[np.ndarray], bool] | None = None,
    ) -> np.ndarray:
        """The numbers in `columns`, all with one decimal mark.

        Parameters
        ----------
        blank_ok
            Whether a cell without a value gives NaN.
        percent
            The value of "1 %", where a percent sign may be used.
        plausible
            Tells the right reading of the numbers from the wrong one, where all are like 1,234 and so have two.
        """
        cells = [row[column] for row in self.rows for column in columns]
        blank = np.array([isinstance(cell, str) and cell.casefold() in _NO_VALUE for cell in cells], dtype=bool)
        if not blank_ok:
            self.refuse(blank, columns, "Enter a number.")
        shape = len(self.rows), len(columns)
        point, comma = (np.reshape([_number(cell, mark, percent) for cell in cells], shape) for mark in ".,")
        is_point, is_comma = np.isfinite(point), np.isfinite(comma)
        self.refuse(~(is_point | is_comma | blank.reshape(shape)), columns, "Enter a plain number, without a unit.")
        if (is_point & ~is_comma).any():
            self.refuse(is_comma & ~is_point, columns, "Other cells have a decimal point. Use one decimal mark.")
            return point
        if (is_comma & ~is_point).any():
            return comma
        doubtful = is_point & (point != comma)
        if doubtful.any() and plausible and plausible(point) != plausible(comma):
            return point if plausible(point) else comma
        if not self.comma_separated or any("," in cell for cell in cells if isinstance(cell, str)):
            self.refuse(
                doubtful, columns, "Its mark may be for decimals or thousands. Save it without thousands marks."
            )
        return point

    def keys(self, column: int, kind: str) -> np.ndarray:
        """The whole numbers in `column`, each of which may occur once."""
        values = self.numbers([column], plausible=lambda values: bool((values % 1 == 0).all()))[:, 0]
        self.refuse((values % 1 != 0) | (np.abs(values) > 2**53), [column], f"A {kind} must be a whole number.")
        self.refuse(pd.Index(values).duplicated(), [column], f"An earlier row has the same {kind}. Keep one.")
        return values.astype(np.int64)

    def years(self) -> np.ndarray:
        column = self.column("year")
        years = self.keys(column, "year")
        self.refuse((years < 1) | (years > 9999), [column], "Enter a year such as 2030.")
        return years

    def classes(self, labels: Sequence[str], legend: Legend, *, kind: str) -> list[int]:
        """The index in `legend` of the class that heads each row or column, by code or name."""
        names = {_folded(name): name for name in legend.names}
        indices: list[int] = []
        for label in labels:
            plain = label if _folded(label) in names else _TRAILING_UNIT.sub("", label)
            plain = re.sub(r"^(\d+)[.,]0+$", r"\1", plain)
            try:
                index = legend.index(names.get(_folded(plain), plain))
            except InputError as error:
                raise InputError(f"{self.source}, {kind} {label!r}: {error}") from error
            if index in indices:
                raise InputError(f"{self.source} has two {kind}s for {legend[index].name}. Keep one.")
            indices.append(index)
        return indices


def read_table(source: Path | str | pd.DataFrame, *, heading: str | None = None) -> Table:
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
    if isinstance(source, pd.DataFrame):
        frame = source if source.index.name is None else source.reset_index(allow_duplicates=True)
        rows = _filled("The table", [frame.columns, *frame.itertuples(index=False)], first=0)
        return _under_header("The table", rows, heading)
    path = Path(source)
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
    if path.suffix.lower() == ".xls" or (text := from_bytes(data).best()) is None:
        raise InputError(f"{path.name} is neither text nor an .xlsx workbook. Save it as CSV or .xlsx.")
    rows, separator = _csv_rows(path.name, str(text))
    return replace(_under_header(path.name, rows, heading), comma_separated=separator == ",")


def write_csv(frame: pd.DataFrame, path_or_buffer: Path | str | IO[str] | IO[bytes]) -> None:
    """Write `frame` as UTF-8 that Excel and pandas both open, with its index if that has a name.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table` takes off again.

    >>> buffer = io.StringIO()
    >>> write_csv(pd.DataFrame({"name": ["=A1"], "change": [-2]}), buffer)
    >>> buffer.getvalue().split()
    ['name,change', "'=A1,-2"]
    """
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(_as_text).to_numpy())
    text = frame.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII goes without, for readers that would trip on it.
    text = text if text.isascii() else "\ufeff" + text
    if isinstance(path_or_buffer, Path | str):
        Path(path_or_buffer).write_bytes(text.encode())
    else:
        buffer: IO[Any] = path_or_buffer
        buffer.write(text if isinstance(buffer, io.TextIOBase) else text.encode())


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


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
        cells = list(map(_cell, row))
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
    headings, body = [_text(cell) for cell in rows[top][1]], rows[top + 1 :]
    while body and _count(body[-1][1]) == 1 and re.search(r"[^\W\d]", _text(body[-1][1][-1])) and body[-1][1][0] != "":
        body.pop()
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


def _cell(value: Any) -> Cell:
    if not isinstance(value, str):
        if value is None or pd.isna(value) is True:
            return ""
        if isinstance(value, int | float | np.number) and not isinstance(value, bool):
            return float(value)
    text = " ".join(unicodedata.normalize("NFC", str(value)).replace("\ufeff", "").replace("\u200b", "").split())
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


def _number(cell: Cell, decimal_mark: str, percent: float | None) -> float:
    """NaN if `cell` is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    text, scale = unicodedata.normalize("NFKC", cell).replace("−", "-"), 1.0
    if percent and text.endswith("%"):
        text, scale = text[:-1].rstrip(), percent
    if not _NUMBER_BY_DECIMAL_MARK[decimal_mark].fullmatch(text):
        return np.nan
    return scale * float(re.sub(rf"[^\deE+\-{decimal_mark}]", "", text).replace(",", "."))


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _count(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _has(cells: list[Cell], heading: str | None) -> bool:
    return heading is not None and _key(heading) in (_key(cell) for cell in cells if isinstance(cell, str))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("_", " ").split())


def _key(heading: str) -> str:
    return _folded(_TRAILING_UNIT.sub("", heading).replace("-", " ")).replace(" ", "")
