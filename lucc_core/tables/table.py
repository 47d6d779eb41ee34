"""A user's table once read: its columns as numbers, years and classes, with messages that name the cell."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..study.legend import Legend
from .cells import TRAILING_UNIT, Cell, folded, heading_key, is_number, to_number, to_text

_NO_CLASS = re.compile(r"|unnamed: \d+|(grand )?(total|sum)([\W_].*)?", re.IGNORECASE)
_NO_VALUE = {"", "-", "–", "—", "..", "na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Table:
    """A table's cells under their headings.

    Attributes
    ----------
    lines, header_line
        Row numbers in the file, for messages. A DataFrame's header is row 0.
    warning
        Why its text may be garbled, if it may.
    """

    source: str
    headings: list[str]
    rows: list[list[Cell]]
    lines: list[int]
    header_line: int
    comma_separated: bool = False
    warning: str = ""

    def find(self, *names: str) -> int | None:
        """The column headed by the first of `names` that heads one, whatever the letter case or a unit after it."""
        for name in names:
            columns = [
                column for column, heading in enumerate(self.headings) if heading_key(heading) == heading_key(name)
            ]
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
        return [to_text(row[column]) for row in self.rows]

    def has_numbers(self, column: int) -> bool:
        """False for a column of remarks, or an empty one."""
        return any(is_number(row[column]) for row in self.rows)

    def is_sum(self, column: int) -> bool:
        """True too for the row numbers that pandas and R write."""
        return bool(_NO_CLASS.fullmatch(self.headings[column]))

    def refuse(self, wrong: np.ndarray, columns: Sequence[int], reason: str) -> None:
        """Name the first cell that is `wrong`, a mask of the rows and `columns`, if there is one."""
        for row, position in np.argwhere(wrong.reshape(len(self.rows), len(columns)))[:1]:
            text, heading = to_text(self.rows[row][columns[position]]), self.headings[columns[position]]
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
        point, comma = (np.reshape([to_number(cell, mark, percent) for cell in cells], shape) for mark in ".,")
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

    def whole_numbers(self, column: int, kind: str) -> np.ndarray:
        values = self.numbers([column], plausible=lambda values: bool((values % 1 == 0).all()))[:, 0]
        self.refuse((values % 1 != 0) | (np.abs(values) > 2**53), [column], f"A {kind} must be a whole number.")
        return values.astype(np.int64)

    def keys(self, column: int, kind: str) -> np.ndarray:
        """The whole numbers in `column`, each of which may occur once."""
        values = self.whole_numbers(column, kind)
        self.refuse(pd.Index(values).duplicated(), [column], f"An earlier row has the same {kind}. Keep one.")
        return values

    def years(self) -> np.ndarray:
        column = self.column("year")
        years = self.keys(column, "year")
        self.refuse((years < 1) | (years > 9999), [column], "Enter a year such as 2030.")
        return years

    def class_columns(self, legend: Legend, *, apart_from: int) -> tuple[list[int], list[int]]:
        """The columns headed by a class, and each one's index in `legend`. Sums and remarks are passed over."""
        known = {folded(str(key)) for key in (*legend.names, *legend.codes)}
        columns = [
            column
            for column, heading in enumerate(self.headings)
            if column != apart_from
            and (folded(heading) in known or (self.has_numbers(column) and not self.is_sum(column)))
        ]
        return columns, self.classes([self.headings[column] for column in columns], legend, kind="column")

    def transitions(self, legend: Legend) -> tuple[list[int], list[int], list[int]]:
        """Of a from-to table: its columns of numbers, each row's class in `legend`, and each such column's."""
        labels = self.find("from") or 0
        columns, entered = self.class_columns(legend, apart_from=labels)
        return columns, self.classes(self.texts(labels), legend, kind="row"), entered

    def classes(self, labels: Sequence[str], legend: Legend, *, kind: str) -> list[int]:
        """The index in `legend` of the class that heads each row or column, by code or name."""
        names = {folded(name): name for name in legend.names}
        indices: list[int] = []
        for label in labels:
            plain = label if folded(label) in names else TRAILING_UNIT.sub("", label)
            plain = re.sub(r"^(\d+)[.,]0+$", r"\1", plain)
            try:
                index = legend.index(names.get(folded(plain), plain))
            except InputError as error:
                raise InputError(f"{self.source}, {kind} {label!r}: {error}") from error
            if index in indices:
                raise InputError(f"{self.source} has two {kind}s for {legend[index].name}. Keep one.")
            indices.append(index)
        return indices
