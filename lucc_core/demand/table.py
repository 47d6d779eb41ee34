"""Class totals from the user's own table."""

from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from ..scenario import Scenario
from ..study.history import History
from ..tables import Table, TableSource, read_table
from .base import Demand, Projection, Request, checked_history

Unit = Literal["km2", "ha", "cells", "percent"]

_LABELS = {"km2": "km²", "ha": "ha", "cells": "cells", "percent": "%"}
# As parts of the mapped area: a gap that always counts as rounding, and one that never does.
_SMALL_GAP, _LARGE_GAP = 0.001, 0.03


def mapped_area(history: History, unit: str) -> float:
    """The area of the start map in `unit`."""
    if unit not in _LABELS:
        raise InputError(f"There is no unit {unit!r}. {suggest(unit, _LABELS)}")
    km2 = float(history.start.km2.sum())
    return {"km2": km2, "ha": 100 * km2, "cells": float(history.start.cells.sum()), "percent": 100.0}[unit]


class TotalsTable(Demand):
    """Totals for some years, joined by straight lines from the start map on.

    Parameters
    ----------
    table
        A CSV or Excel file, or a DataFrame, with a `year` column and a column for each class, headed by code or name.
    unit
        Of the totals. Each row must sum to the mapped area, but for rounding.

    Attributes
    ----------
    areas_km2
        The totals as they are used: a row for the start map and for each later year of the table.
    """

    name = "a table of totals"

    def __init__(self, table: TableSource, history: History, *, unit: Unit = "km2") -> None:
        self.history, self.unit, km2 = checked_history(history), unit, mapped_area(history, "km2")
        self._mapped = {name: mapped_area(history, name) for name in (unit, *_LABELS)}

        future = self._future_rows(read_table(table, heading="year"))
        years, totals = future.years(), self._totals(future)
        self._check_sums(future, years, totals)
        if unit == "cells" and not np.array_equal(history.start.cells, history.start.units):
            self.notes += ("The map's cells differ in area, so totals in cells are taken as cells of the mean size.",)
        areas = np.vstack([history.start.km2, totals * (km2 / totals.sum(1, keepdims=True))])
        index = pd.Index([history.start_year, *years], name="year")
        self.areas_km2 = pd.DataFrame(areas, index=index, columns=history.legend.names).sort_index()

    @property
    def last_year(self) -> int:
        return int(self.areas_km2.index[-1])

    def project(self, scenario: Scenario) -> Projection:
        years, classes = self.areas_km2.index.to_numpy(), self.areas_km2.to_numpy().T

        def request(from_year: int, to_year: int, areas_km2: np.ndarray) -> Request:
            if to_year > self.last_year:
                raise InputError(
                    f"The table of totals ends in {self.last_year}. Stop then, or add a row for {to_year}."
                )
            return Request(np.array([np.interp(to_year, years, totals) for totals in classes]))

        return request

    def _future_rows(self, table: Table) -> Table:
        years, start = table.years(), self.history.start_year
        if not (years > start).any():
            raise InputError(f"{table.source} has no year after {start}, that of the last map. Add a later row.")
        if past := sorted(years[years <= start]):
            listed = ", ".join(map(str, past))
            self.notes += (f"The totals for {listed} are not used: the run starts from the map of {start}.",)
        return table.only(years > start)

    def _totals(self, table: Table) -> np.ndarray:
        """A row for each year and a column for each class, in the table's unit."""
        legend = self.history.legend
        columns, classes = table.class_columns(legend, apart_from=table.column("year"))
        present = np.flatnonzero(self.history.start.cells).tolist()
        if missing := [f"{legend[index].name} ({legend[index].code})" for index in present if index not in classes]:
            raise InputError(f"{table.source} has no column for {', '.join(missing)}. Give every class its total.")
        values = table.numbers(
            columns,
            percent=1 if self.unit == "percent" else None,
            plausible=lambda values: bool(self._fits(values, self.unit).all()),
        )
        table.refuse(values < 0, columns, "A total cannot be negative. Give areas, not changes.")
        totals = np.zeros((len(values), len(legend)))
        totals[:, classes] = values
        return totals

    def _fits(self, totals: np.ndarray, unit: str) -> np.ndarray:
        """Whether each row misses the mapped area by no more than half a last digit for each class."""
        mapped = self._mapped[unit]
        digits = (10.0**power for power in range(9, -7, -1))
        last_digit = next((d for d in digits if np.allclose(np.round(totals / d) * d, totals, rtol=1e-12, atol=0)), 0)
        allowed = np.clip(totals.shape[1] * last_digit / 2, _SMALL_GAP * mapped, _LARGE_GAP * mapped)
        return np.abs(totals.sum(1) - mapped) <= allowed

    def _check_sums(self, table: Table, years: np.ndarray, totals: np.ndarray) -> None:
        sums, mapped, label = totals.sum(1), self._mapped[self.unit], _LABELS[self.unit]
        for row in np.flatnonzero(~self._fits(totals, self.unit))[:1]:
            fitting = [unit for unit in _LABELS if self._fits(totals, unit).all()]
            remedy = "Correct the row, so that every part of the map has a class."
            if fitting:
                remedy = f"The figures fit the unit {' or '.join(map(repr, fitting))}: set that as the demand's unit."
            elif self._fits(100 * totals, "percent").all():
                remedy = "They look like fractions: multiply them by 100 and set the demand's unit to 'percent'."
            raise InputError(
                f"{table.source}, row {table.lines[row]}: the totals for {years[row]} sum to {_figure(sums[row])} "
                f"{label}, but the mapped area is {_figure(mapped)} {label}. {remedy}"
            )
        gaps = np.abs(sums - mapped)
        if (scaled := gaps > 1e-10 * mapped).any():
            self.notes += (
                f"The totals for {', '.join(map(str, sorted(years[scaled])))} miss the mapped area of "
                f"{_figure(mapped)} {label} by at most {gaps.max():.3g} {label}, and are scaled to it.",
            )


def _figure(value: float) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".")
