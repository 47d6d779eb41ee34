"""Faults in drivers, zones and restricted areas."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..potential.encoding import MAX_CATEGORIES
from ..study.drivers import Driver
from ..study.filling import REACH_CELLS
from ..study.findings import Finding
from ..study.legend import OUTSIDE
from ..study.study import Study
from .leaks import LEAK_OVERLAP, strongest_leak
from .maps import USUAL_BACKGROUNDS
from .survey import Sampled, Survey

YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")


def check_layers(study: Study, survey: Survey) -> Iterator[Finding]:
    inside, cells = survey.covers[study.start_year] != OUTSIDE, int(study.history.start.cells.sum())
    if not study.drivers:
        yield Finding("note", "drivers", "There are no drivers, so change is placed by the surrounding land alone.")
    for name, driver in study.drivers.items():
        if sampled := survey.layers.get(key := f"drivers.{name}"):
            yield from _holes(key, driver, sampled, cells)
            yield from _values(key, driver, sampled.values[inside])
            if not driver.dated:
                yield from _leak(key, driver.layer.source, sampled.values, study, survey)
                yield from _dated_late(key, driver.layer.source, study)
    for name, zones in study.zones.items():
        if (sampled := survey.layers.get(key := f"zones.{name}")) and sampled.holes:
            message = f"{_share(sampled.holes, cells)} lie in no zone of {zones.layer.source}."
            yield Finding("note", key, message)
    for area in study.rules.restrictions:
        if sampled := survey.layers.get(key := f"restrictions.{area.name}"):
            covered = np.isin(sampled.values, area.values)
            share = covered[inside].mean()
            message = f"{area.layer.source} protects about {share:.1%} of the study area."
            if share > 0.75:
                yield Finding("warning", key, f"{message} Check that `values` marks the protected land, not the rest.")
            else:
                yield Finding("note", key, message)
            yield from _leak(key, area.layer.source, covered.astype(float), study, survey)


def _share(count: int, cells: int) -> str:
    return f"{count:,} cells ({100 * count / cells:.2g} % of the study)".replace("1e+02", "100")


def _holes(key: str, driver: Driver, sampled: Sampled, cells: int) -> Iterator[Finding]:
    source, holes, unfilled = driver.layer.source, sampled.holes, sampled.unfilled
    if holes == cells:
        yield Finding("error", key, f"{source} has no value inside the study area. Check its CRS and nodata.")
    elif holes:
        fates = [f"{source} has no value in {_share(holes, cells)}."]
        if driver.fill is not None:
            fates.append(f"They are set to {driver.fill:g}.")
        elif holes > unfilled:
            fates.append(f"{holes - unfilled:,} are filled from values within {REACH_CELLS} cells.")
        if unfilled:
            fates.append(f"{unfilled:,} are learnt as missing, and simulated all the same.")
        if large := driver.fill is None and holes > 0.01 * cells:
            fates.append("If they stand for a value, such as 0, add fill = 0. Otherwise use a layer that covers them.")
        yield Finding("warning" if large else "note", key, " ".join(fates))


def _values(key: str, driver: Driver, values: np.ndarray) -> Iterator[Finding]:
    source, distinct = driver.layer.source, np.unique(values[~np.isnan(values)])
    if distinct.size == 1 and not np.isnan(values).any():
        message = f"{source} is {distinct[0]:g} in every sampled cell, so it tells nothing. Check it, or remove it."
        yield Finding("warning", key, message)
    if driver.categorical and distinct.size > MAX_CATEGORIES:
        yield Finding(
            "warning",
            key,
            f"{source} has {distinct.size:,} categories or more, and only the commonest {MAX_CATEGORIES} are told "
            "apart. Merge some by `reclassify`, or remove `categorical` if it is a quantity.",
        )
    elif (odd := odd_value(values)) is not None and not driver.categorical:
        message = f"{source} holds {odd:g}, far from its other values. If that means no data, add nodata = [{odd:g}]."
        yield Finding("warning", key, message)


def odd_value(values: np.ndarray) -> float | None:
    """A usual mark of missing data at either end of the values, and far from the rest."""
    distinct = np.unique(values[~np.isnan(values)])
    if distinct.size > 5:
        for end, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
            if end in USUAL_BACKGROUNDS and end and np.abs(rest - end).min() > np.ptp(rest) / (10 if end < -1 else 1):
                return float(end)
    return None


def _leak(key: str, source: str, values: np.ndarray, study: Study, survey: Survey) -> Iterator[Finding]:
    if (leak := strongest_leak(study, survey, values)).overlap > LEAK_OVERLAP:
        yield Finding(
            "warning",
            key,
            f"{source} gives away the map of {leak.year}: alone, it marks the cells that became {leak.class_name} "
            f"with {leak.overlap:.0%} overlap. If it was drawn from that map, it flatters hindcasts and misleads the "
            "fit. Use a layer from before the change, or remove it.",
        )


def _dated_late(key: str, source: str, study: Study) -> Iterator[Finding]:
    years = YEAR.findall(Path(source).stem)
    if years and int(years[-1]) > study.years[-2]:
        yield Finding(
            "note",
            key,
            f"By its name, {source} dates from {years[-1]}, after the map of {study.years[-2]}. "
            f"If it changes with the land, a hindcast of {study.start_year} is flattered.",
        )
