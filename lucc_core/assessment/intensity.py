"""Intensity analysis: which intervals, classes and transitions change more than an even spread would have them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, require
from ..kernels.parallel import in_threads, strips
from ..simulation.run import Run
from ..study.history import History
from ..study.legend import OUTSIDE
from ..study.study import Study
from .maps import Map, Maps, Nodata, read_maps
from .tables import PAIR, Table, amounts_in, matrix, ratio, tabulate, union

Changes = Mapping[tuple[int, int], Table]
"""Cross-tables by (first year, last year), with the earlier map in rows."""

OBSERVED, SIMULATED = "Observed", "Simulated"
CALIBRATION, VALIDATION = "Observed in calibration", "Observed in validation"


@dataclass(frozen=True, eq=False, repr=False)
class Intensity:
    """The three levels as tidy tables. Each row names its `series`, `period`, `from_year` and `to_year`.

    `amount` is in the unit of the cross-tables. `intensity` and `uniform` are fractions a year. `behavior` says on
    which side of the uniform line the intensity lies, and is "uniform" on it and "undefined" for an empty class.

    Attributes
    ----------
    interval
        Change as a share of the area, `changed`, and per year: "fast" or "slow".
    category
        Each `class`'s gain and loss (`direction`), per unit of its size at the end and at the start respectively:
        "active" or "dormant".
    transition
        What each `class` gains from or loses to an `other`, per unit of the other's size: "targets" or "avoids".
    notice
        What every view must say of the data.
    """

    interval: pd.DataFrame
    category: pd.DataFrame
    transition: pd.DataFrame
    notice: str = ""

    @cached_property
    def category_stationarity(self) -> pd.DataFrame:
        """How many intervals show each behavior, and whether all show the same: NA where that cannot be said."""
        return _stationarity(self.category, ["direction", "class"], ["active", "dormant"])

    @cached_property
    def transition_stationarity(self) -> pd.DataFrame:
        """As `category_stationarity`, for the transitions."""
        return _stationarity(self.transition, ["direction", "class", "other"], ["targets", "avoids"])

    def __repr__(self) -> str:
        shown = self.interval.drop(columns=["from_year", "to_year"]).to_string(index=False)
        return "\n".join(filter(None, ["Intensity analysis (see also .category and .transition)", self.notice, shown]))


def intensity_analysis(
    source: Changes | Mapping[int, Map] | Study, *, nodata: Nodata = None, names: Mapping[int, str] | None = None
) -> Intensity:
    """Intensity analysis at the interval, category and transition level.

    For a cross-table C over d years, with total N, row sums `start` and column sums `end`:

    - interval: S = change / (N·d), against U = Σ change / Σ (N·d) over all intervals;
    - category: gain[j] / (d·end[j]) and loss[i] / (d·start[i]), against S;
    - gain of n from i: C[i,n] / (d·start[i]), against gain[n] / (d·(N − start[n]));
    - loss of m to j: C[m,j] / (d·end[j]), against loss[m] / (d·(N − end[m])).

    Parameters
    ----------
    source
        Cross-tables by (first year, last year), a study, or maps by year. Maps are compared over the
        cells that are valid in all of them.
    nodata
        Values that are no class.
    names
        For maps: labels by class code.

    Examples
    --------
    >>> intensity_analysis({(2000, 2010): [[40, 10], [0, 50]]}).category.behavior.tolist()
    ['dormant', 'active', 'active', 'dormant']
    """
    if isinstance(source, Study):
        maps = Maps.of_study(source, [source.cover(year) for year in source.years])
        return replace(_analyse({OBSERVED: _count_intervals(maps, source.years)}), notice=source.notice)
    given: Mapping[Any, Any] = source
    if not isinstance(given, Mapping):
        raise InputError("Give maps by year, as {2000: map, 2010: map}, or tables by interval: {(2000, 2010): table}.")
    if all(isinstance(key, tuple) for key in given):
        return _analyse({OBSERVED: given}, nodata)
    if len(given) < 2 or not all(isinstance(year, Real) for year in given):
        raise InputError(f"Intensity analysis needs the maps of two years or more, by number; it was given {[*given]}.")
    maps = read_maps({f"the map of {year}": given[year] for year in sorted(given)}, nodata=nodata, names=names)
    return replace(_analyse({OBSERVED: _count_intervals(maps, sorted(given))}), notice=maps.notice)


def three_changes(*, calibration: Changes, simulated: Changes, validation: Changes) -> Intensity:
    """Side by side: the change that a model learned from, the change it simulated, and the change that happened.

    The interval level's uniform line is that of the observed change.
    """
    return _analyse({CALIBRATION: calibration, SIMULATED: simulated, VALIDATION: validation})


def undated_intensity(observed: Table, simulated: Table) -> Intensity:
    """Observed beside simulated change over one interval of unknown length: intensities are for the whole of it."""
    found = _analyse({OBSERVED: {(0, 1): observed}, SIMULATED: {(0, 1): simulated}})
    levels = (found.interval, found.category, found.transition)
    interval, category, transition = (level.assign(period="", from_year=np.nan, to_year=np.nan) for level in levels)
    return Intensity(interval, category, transition)


def future_intensity(run: Run, *, until: int | None = None) -> Intensity:
    """The steps that a run has taken, so far or `until` a year, beside the past, which sets the uniform speed."""
    require(run, Run, "Give what model.run() returns.")
    history = run.study.history
    steps = pairwise(year for year in run.years if until is None or year <= until)
    simulated = {years: matrix(run.crosstab(*years).km2, history.legend.names) for years in steps}
    return replace(_analyse({OBSERVED: past_changes(history), SIMULATED: simulated}), notice=run.study.notice)


def past_changes(history: History) -> Changes:
    """The change from each map to the next, in km²."""
    return {years: matrix(history.changes[years].km2, history.legend.names) for years in history.intervals}


def _count_intervals(read: Maps, years: list[int]) -> Changes:
    """Cross-tables over the cells that are valid at every date. It overwrites the maps."""

    def share_mask(rows: slice) -> None:
        bands = [cover[rows] for cover in read.covers]
        blank = (reduce(np.maximum, bands) == OUTSIDE) * np.uint8(OUTSIDE)
        for band in bands:
            np.maximum(band, blank, out=band)

    in_threads(share_mask, strips(*read.grid.shape))
    counts = (replace(read, covers=pair).count() for pair in pairwise(read.covers))
    return dict(zip(pairwise(years), (matrix(amounts_in(counted)[0], read.classes) for counted in counts), strict=True))


def _analyse(series: Mapping[str, Changes], nodata: Nodata = None) -> Intensity:
    keys = [(name, years) for name, changes in series.items() for years in sorted(changes)]
    if all(name == SIMULATED for name, _ in keys):
        raise InputError("Intensity analysis needs at least one interval of observed change.")
    for _, years in keys:
        if len(years) != 2 or not all(isinstance(year, Real) for year in years) or not years[0] < years[1]:
            raise InputError(f"{years} is no interval. Give (first year, last year), with the earlier year first.")
    given = [tabulate([series[name][years]], PAIR, nodata) for name, years in keys]
    classes = union(own for _, own in given)
    tables = np.zeros((len(keys), len(classes), len(classes)))
    for table, (amounts, own) in zip(tables, given, strict=True):
        table[np.ix_(*[classes.get_indexer(own)] * 2)] = amounts
    periods = pd.DataFrame(
        [(name, f"{first}–{last}", first, last) for name, (first, last) in keys],
        columns=["series", "period", "from_year", "to_year"],
    )
    return _levels(periods, tables, classes)


def _levels(periods: pd.DataFrame, tables: np.ndarray, classes: pd.Index) -> Intensity:
    years = (periods.to_year - periods.from_year).to_numpy(float)
    others = ~np.eye(len(classes), dtype=bool)
    moved = tables * others
    total, change = tables.sum((1, 2)), moved.sum((1, 2))
    speed = change / (total * years)
    observed = (periods.series != SIMULATED).to_numpy()
    overall_speed = change[observed].sum() / (total * years)[observed].sum()
    interval = _level(periods, {}, change, speed, overall_speed, ("fast", "slow"))
    interval.insert(5, "changed", change / total)

    # The axes are interval, direction (gain, loss), class and other class.
    flows = np.stack([moved.transpose(0, 2, 1), moved], axis=1)
    own_size = np.stack([tables.sum(1), tables.sum(2)], axis=1) * years[:, None, None]
    other_size = own_size[:, ::-1, None, :] * others
    gross = flows.sum(3)
    direction, land = np.indices(gross.shape[1:]).reshape(2, -1)
    labels = {"direction": np.array(["gain", "loss"])[direction], "class": classes[land]}
    category = _level(periods, labels, gross, ratio(gross, own_size), speed[:, None, None], ("active", "dormant"))

    land, other = np.nonzero(others)
    labels = {"direction": np.repeat(["gain", "loss"], land.size)}
    labels |= {"class": classes[np.tile(land, 2)], "other": classes[np.tile(other, 2)]}
    intensity, uniform = ratio(flows, other_size)[..., others], ratio(gross, other_size.sum(3))[..., land]
    transition = _level(periods, labels, flows[..., others], intensity, uniform, ("targets", "avoids"))
    return Intensity(interval, category, transition)


def _level(
    periods: pd.DataFrame,
    labels: Mapping[str, Any],
    amount: np.ndarray,
    intensity: np.ndarray,
    uniform: Any,
    sides: tuple[str, str],
) -> pd.DataFrame:
    """One level's table. The arrays' first axis is the interval, and `labels` describe the rest."""
    uniform = np.broadcast_to(uniform, intensity.shape).ravel()
    rows, intensity = amount[0].size, intensity.ravel()
    level = np.isclose(intensity, uniform, rtol=1e-9, atol=0)
    behavior = np.select([level, intensity > uniform, intensity < uniform], ["uniform", *sides], "undefined")
    table = periods.iloc[np.repeat(periods.index, rows)].reset_index(drop=True)
    described = {name: np.tile(values, len(periods)) for name, values in labels.items()}
    return table.assign(**described, amount=amount.ravel(), intensity=intensity, uniform=uniform, behavior=behavior)


def _stationarity(level: pd.DataFrame, keys: Sequence[str], sides: Sequence[str]) -> pd.DataFrame:
    behaviors = [*sides, "uniform", "undefined"]
    flags = level[list(keys)].assign(**{behavior: level.behavior == behavior for behavior in behaviors})
    counts = flags.groupby(list(keys), sort=False).sum()
    varies = (counts[behaviors[:-1]] > 0).sum(axis=1) > 1
    unknown = ~varies & ((counts["undefined"] > 0) | (counts.sum(axis=1) < 2))
    return counts.assign(stationary=(~varies).astype("boolean").mask(unknown))
