"""Cross-tables: counted from maps, or taken from other tools and put in order."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..kernels.counting import Crosstab
from ..study.legend import MAX_CLASSES
from .maps import Map, Maps, Nodata, read_maps

Table = pd.DataFrame | pd.Series | ArrayLike
"""Areas or counts: a matrix, a Series with an index level for each map, or a long table with the amount last."""
Unit = Literal["km2", "cells"]

PAIR = ("from", "to")
TRIPLE = ("start", "observed", "simulated")
_UNMAPPED = ("nan", "<NA>", "None", "*")
_MARGIN = re.compile(r"(?<![a-z])(totals?|sum|all|overall)(?![a-z])", re.IGNORECASE)


def crosstab(
    *maps: Map, nodata: Nodata = None, names: Mapping[int, str] | None = None, unit: Unit | None = None
) -> pd.DataFrame | pd.Series:
    """How much land has each combination of classes, over the cells that are valid in every map.

    Parameters
    ----------
    *maps
        Two maps give a matrix with the first map in rows. Three (start, observed, simulated) give a Series.
    nodata
        Values that are no class, besides those that the maps declare.
    names
        Labels by class code.
    unit
        By default true km² if the maps have a CRS, and otherwise cells. The table's `attrs["unit"]` says which.

    Examples
    --------
    >>> crosstab([[1, 1, 7, 0]], [[1, 7, 7, 7]], nodata=0).to_dict("index")
    {1: {1: 1, 7: 1}, 7: {1: 0, 7: 1}}
    """
    if len(maps) not in (2, 3):
        raise InputError(f"A cross-table takes two maps or three, not {len(maps)}.")
    axes = PAIR if len(maps) == 2 else TRIPLE
    read = _read(maps, axes, nodata, names)
    amounts, unit = amounts_in(read.count(), unit)
    table: pd.DataFrame | pd.Series
    if len(maps) == 2:
        table = matrix(amounts, read.classes)
    else:
        table = pd.Series(amounts.ravel(), pd.MultiIndex.from_product([read.classes] * 3, names=axes), name=unit)
    table.attrs["unit"] = unit
    return table


def amounts_in(counted: Crosstab, unit: Unit | None = None) -> tuple[np.ndarray, Unit]:
    """`counted` in `unit`: by default km², or cells if their size is unknown."""
    sized = not np.isnan(counted.unit_km2)
    if unit not in (None, "km2", "cells"):
        raise InputError(f"There is no unit {unit!r}. Use 'km2' or 'cells'.")
    if unit == "km2" and not sized:
        raise InputError("The maps have no CRS, so their area is unknown. Assign one, or use unit='cells'.")
    return (counted.km2, "km2") if sized and unit != "cells" else (counted.cells, "cells")


def matrix(amounts: np.ndarray, classes: Iterable[Hashable], axes: Sequence[str] = PAIR) -> pd.DataFrame:
    labels = pd.Index(list(classes))
    return pd.DataFrame(amounts, labels.rename(axes[0]), labels.rename(axes[1]))


def ratio(numerator: Any, denominator: Any) -> Any:
    """The quotient, or NaN where the denominator is not positive."""
    return (numerator / np.where(np.asarray(denominator) > 0, denominator, np.nan))[()]


def tabulate(source: Sequence[Map | Table], axes: Sequence[str], nodata: Nodata = None) -> tuple[np.ndarray, pd.Index]:
    """The amounts, with the same classes along every axis, and those classes: from one table, or a map an axis."""
    if len(source) == len(axes):
        read = _read(source, axes, nodata, None)
        return amounts_in(read.count())[0].astype(float), read.classes
    if len(source) != 1:
        raise InputError(f"Give one cross-table or {len(axes)} maps ({', '.join(axes)}), not {len(source)}.")
    amounts, classes = _from_table(source[0], axes)
    # Other tools list the unmapped land as a class of its own.
    kept = np.flatnonzero(~classes.isin([*_UNMAPPED, *([] if nodata is None else np.ravel(nodata).tolist())]))
    amounts = amounts[np.ix_(*[kept] * len(axes))]
    if not amounts.any():
        raise InputError("The table is empty: no land has a class in every map.")
    return amounts, classes[kept]


def _from_table(table: Any, axes: Sequence[str]) -> tuple[np.ndarray, pd.Index]:
    if isinstance(table, pd.DataFrame) and _is_long(table, len(axes)):
        table = table.set_index(list(table.columns[:-1])).iloc[:, 0]
    if isinstance(table, pd.Series):
        return _from_series(table, axes)
    if isinstance(table, pd.DataFrame) and len(axes) == 2:
        return _from_matrix(table)
    if np.ndim(table) != len(axes) or len(set(np.shape(table))) != 1:
        raise InputError(
            f"This is no cross-table of {', '.join(axes)}: it has shape {np.shape(table)}. Give {len(axes)} maps, "
            "the result of `crosstab`, or a table with a column for each map and the amount last."
        )
    return _amounts(table), _limited(pd.RangeIndex(len(table)))


def class_labels(labels: Iterable[Any]) -> pd.Index:
    """Labels with codes as integers, since a CSV file gives 1 in its rows and "1" in its header."""
    texts = [str(label).strip() for label in labels]
    return pd.Index([int(float(text)) if re.fullmatch(r"-?\d+(\.0*)?", text) else text for text in texts])


def union(labels: Iterable[pd.Index]) -> pd.Index:
    """All the classes: codes in order of size, and names as they first appear."""
    classes = pd.Index(list(dict.fromkeys(label for some in labels for label in some)))
    return classes.sort_values() if classes.dtype.kind == "i" else classes


def _read(maps: Sequence[Any], axes: Sequence[str], nodata: Nodata, names: Mapping[int, str] | None) -> Maps:
    named = {f"the {axis!r} map": map_ for axis, map_ in zip(axes, maps, strict=True)}
    return read_maps(named, nodata=nodata, names=names, only_count=True)


def _is_long(table: pd.DataFrame, axes: int) -> bool:
    headed = all(isinstance(label, str) for label in class_labels(table.columns))
    unlabelled = table.index.name is None and table.index.dtype.kind == "i"
    return table.shape[1] == axes + 1 and (axes > 2 or (headed and unlabelled and _share_classes(table)))


def _share_classes(table: pd.DataFrame) -> bool:
    # A matrix read without its row labels has class names in its header; a long table has them in two columns.
    first, second, header = (
        set(class_labels(part)) for part in (table.iloc[:, 0].unique(), table.iloc[:, 1].unique(), table.columns)
    )
    return bool(first & second) and not first & header


def _from_series(table: pd.Series, axes: Sequence[str]) -> tuple[np.ndarray, pd.Index]:
    if table.index.nlevels != len(axes):
        raise InputError(
            f"The table has {table.index.nlevels} index level(s). It needs one each for {', '.join(axes)}."
        )
    if set(table.index.names) == set(axes):
        table = table.reorder_levels([table.index.names.index(axis) for axis in axes])
    levels = [pd.factorize(table.index.get_level_values(level), use_na_sentinel=False) for level in range(len(axes))]
    labels = [class_labels(distinct) for _, distinct in levels]
    classes = _limited(union(labels))
    amounts = np.zeros((len(classes),) * len(axes))
    positions = tuple(classes.get_indexer(own)[codes] for own, (codes, _) in zip(labels, levels, strict=True))
    np.add.at(amounts, positions, _amounts(table))
    return amounts, classes


def _from_matrix(table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    rows, columns = class_labels(table.index), class_labels(table.columns)
    labels_are_a_column = table.index.equals(pd.RangeIndex(len(table))) and isinstance(next(iter(columns), 0), str)
    if labels_are_a_column or set(rows).isdisjoint(columns):
        raise InputError("The table's rows and columns name different classes. Label both alike, or use index_col=0.")
    given = _amounts(table)
    if _ends_in_totals(given, rows):
        given, rows = given[:-1], rows[:-1]
    if _ends_in_totals(given.T, columns):
        given, columns = given[:, :-1], columns[:-1]
    if rows.has_duplicates or columns.has_duplicates:
        raise InputError("The table names a class twice along one side. Give each class one row and one column.")
    classes = _limited(union([rows, columns]))
    amounts = np.zeros((len(classes),) * 2)
    amounts[np.ix_(classes.get_indexer(rows), classes.get_indexer(columns))] = given
    return amounts, classes


def _ends_in_totals(amounts: np.ndarray, labels: pd.Index) -> bool:
    # Printed totals are rounded, and a class may be called "All other land".
    gap = np.abs(amounts[-1] - amounts[:-1].sum(0)).sum()
    return bool(_MARGIN.search(str(labels[-1]))) and gap <= 0.02 * amounts[-1].sum()


def _limited(classes: pd.Index) -> pd.Index:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The table has {len(classes)} classes and the limit is {MAX_CLASSES}. Merge some.")
    return classes


def _amounts(table: Any) -> np.ndarray:
    try:
        amounts = np.array(table, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The table holds something other than numbers ({error}). If its first column names the classes, "
            "read it with index_col=0."
        ) from error
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise InputError("The table has an empty or negative entry. Write 0 for none, and drop what is not a class.")
    return amounts
