"""Class totals for each zone."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError, require, suggest
from ..scenario import Scenario
from ..study.regions import Region, regions_of
from ..study.study import Study
from ..tables import Table, TableSource, read_table
from ..tables.cells import folded
from .base import Demand, Projection, Request
from .table import TotalsTable, Unit


class ZonalDemand(Demand):
    """A source of totals for each zone. Make one with `each` or `from_table`; any method's runs can take it."""

    name = "a demand for each zone"

    def __init__(self, parts: Mapping[Region, Demand]) -> None:
        self.parts = dict(parts)
        self.notes = tuple(f"{region.name}: {note}" for region, part in parts.items() for note in part.notes)

    @classmethod
    def each(cls, study: Study, by: str, make: Callable[[Study], Demand]) -> "ZonalDemand":
        """Give each of the zones `by` the demand `make(zone as a study)`, such as ``lambda z: Markov(z.history)``."""
        require(study, Study, "Give the study itself, which has the zones.")
        return cls({region: make(region.study) for region in regions_of(study, by)})

    @classmethod
    def from_table(
        cls, table: TableSource, study: Study, *, by: str | None = None, unit: Unit = "km2"
    ) -> "ZonalDemand":
        """A `TotalsTable` with one more column, which gives each row's zone by name or code.

        That column is headed by the name of the zone map, or by `zone`; then `by` says which map, if there are
        several. Each row sums to its zone's area. Land outside all zones keeps its totals.
        """
        require(study, Study, "Give the study itself, which has the zones.")
        rows = read_table(table, heading="year")
        column = zone_column(rows, study)
        if column is None:
            raise InputError(f"{rows.source} needs a column headed 'zone'. It has: {', '.join(rows.headings)}.")
        by = next((name for name in study.zones if rows.find(name) == column), by)
        if by is None and len(study.zones) != 1:
            raise InputError(f"{rows.source} has totals by zone. Head that column with the zones' name. " + _of(study))
        regions = regions_of(study, by or next(iter(study.zones)))
        labels = zip(rows.texts(column), rows.lines, strict=True)
        owners = [_region_named(label, regions, f"{rows.source}, row {line}") for label, line in labels]
        parts: dict[Region, Demand] = {}
        for region in regions:
            own = rows.only(owner is region for owner in owners)
            if own.rows:
                without_zone = [row[:column] + row[column + 1 :] for row in own.rows]
                headings = own.headings[:column] + own.headings[column + 1 :]
                own = replace(own, source=f"{own.source} ({region.name})", headings=headings, rows=without_zone)
                parts[region] = TotalsTable(own, region.study.history, unit=unit)
            elif region.code is None:
                parts[region] = _Unchanged()
            else:
                raise InputError(f"{rows.source} has no row for {region.name}. Give every zone its totals.")
        return cls(parts)

    @property
    def last_year(self) -> int | None:
        return min((part.last_year for part in self.parts.values() if part.last_year), default=None)

    @property
    def idle_levers(self) -> dict[str, str]:
        first, *others = (part.idle_levers for part in self.parts.values())
        return {lever: why for lever, why in first.items() if all(lever in other for other in others)}

    def project(self, scenario: Scenario) -> Projection:
        raise InputError("A demand by zone has a projection for each zone. Take one of its `parts`.")

    def of(self, region: Region) -> Demand:
        return next(part for own, part in self.parts.items() if own.code == region.code)


class _Unchanged(Demand):
    name = "the start map"
    notes = ("It has no totals in the table, and keeps those of the start map.",)

    def project(self, scenario: Scenario) -> Projection:
        return lambda from_year, to_year, areas_km2: Request(np.array(areas_km2))


def zone_column(table: Table, study: Study) -> int | None:
    """The column of a table of totals that names zones, if it has one."""
    classes = set(map(folded, study.legend.names))
    return table.find(*(name for name in (*study.zones, "zone") if folded(name) not in classes))


def _of(study: Study) -> str:
    return f"The study has: {', '.join(study.zones)}." if study.zones else "Add them to the study, under [zones]."


def _region_named(label: str, regions: tuple[Region, ...], place: str) -> Region:
    by_code = [region for region in regions if str(region.code) == label]
    found = by_code or [region for region in regions if folded(region.name) == folded(label)]
    if len(found) > 1:
        raise InputError(f"{place}: {len(found)} zones are named {label!r}. Give their codes instead.")
    if not found:
        names = [region.name for region in regions]
        raise InputError(f"{place}: no zone with land cover is named {label!r}. {suggest(label, names)}")
    return found[0]
