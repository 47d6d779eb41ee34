"""A study's rule zones: the areas within which the same bans and restrictions hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..cache import Arrays, cached_arrays, digest
from ..errors import InputError
from ..kernels.counting import cross_tabulate
from ..kernels.parallel import clipped, in_threads, shifted
from ..study.study import Study

MAX_RULE_ZONES = 255


@dataclass(frozen=True, eq=False)
class Zoning:
    """The zones are worked out a band of rows at a time, so no process needs all of the map.

    A zone's *traits* are the bans that its cells' start class has, if any class has some, and then whether it lies in
    each restriction. A cell keeps those bans, so that a detour by a third class does not evade them.
    """

    study: Study

    @cached_property
    def ban_of_class(self) -> np.ndarray:
        return np.unique(self.study.rules.forbidden, axis=0, return_inverse=True)[1].ravel()

    @property
    def traits(self) -> np.ndarray:
        return self._survey["traits"]

    @property
    def start_strata(self) -> np.ndarray:
        """The area units in each (zone, class) on the start map."""
        return self._survey["strata"]

    @cached_property
    def whole(self) -> np.ndarray:
        return self.of_rows(slice(0, self.study.grid.height))

    def of_rows(self, rows: slice) -> np.ndarray:
        """Each cell's zone. If there is only one zone, a single row stands for all."""
        if len(self.traits) == 1:
            return np.zeros((1, self.study.grid.width), np.uint8)
        zone_map = np.empty((rows.stop - rows.start, self.study.grid.width), np.uint8)

        def fill(band: slice) -> None:
            _, own_zones, traits = self._read(band)
            numbers = (traits[:, None] == self.traits).all(axis=2).argmax(axis=1).astype(np.uint8)
            zone_map[shifted(band, -rows.start)] = numbers[own_zones]

        in_threads(fill, clipped(self.study.grid.strips, rows))
        return zone_map

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "whole"}

    def _read(self, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The start map in `rows`, their zones under numbers of their own, and the traits of those."""
        rules, start = self.study.rules, self.study.cover(self.study.start_year, rows)
        zone_map, traits = np.zeros(start.shape, np.uint8), np.zeros((1, 0), int)
        if rules.forbidden.any():
            bans = np.pad(self.ban_of_class, (0, 256 - self.ban_of_class.size)).astype(np.uint8)
            zone_map, traits = subdivide(zone_map, traits, bans[start], self.ban_of_class.max() + 1)
        for restriction in rules.restrictions:
            zone_map, traits = subdivide(zone_map, traits, restriction.covers(rows).view(np.uint8), 2)
        return start, zone_map, traits

    @cached_property
    def _survey(self) -> Arrays:
        study = self.study
        if not (study.rules.forbidden.any() or study.rules.restrictions):
            return {"traits": np.zeros((1, 0), int), "strata": study.history.start.units[None]}

        def count(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            start, zone_map, traits = self._read(rows)
            sizes = [len(traits), len(study.legend)]
            return traits, cross_tabulate([zone_map, start], sizes, study.grid.areas.rows(rows)).units

        def survey() -> Arrays:
            parts = in_threads(count, study.grid.strips, task="Laying out the rules")
            found, units = map(np.concatenate, zip(*parts, strict=True))
            traits, zones = np.unique(found, axis=0, return_inverse=True)
            _check_count(len(traits))
            strata = np.zeros((len(traits), len(study.legend)), np.int64)
            np.add.at(strata, zones.ravel(), units)
            return {"traits": traits, "strata": strata}

        start, grid = study.landcover[study.start_year], study.grid
        key = digest(start.digest, study.legend.codes, study.rules.digest, grid, grid.areas.units)
        return cached_arrays("zonings", key, survey)


def subdivide(zone_map: np.ndarray, traits: np.ndarray, layer: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Split each zone by the values of `layer`, and append that value to the zone's row of `traits`."""
    zone_map = np.broadcast_to(zone_map, layer.shape)
    zones, values = np.nonzero(cross_tabulate([zone_map, layer], [len(traits), size]).cells)
    _check_count(zones.size)
    renumbered = np.zeros((len(traits), size), np.uint8)
    renumbered[zones, values] = np.arange(zones.size)
    return renumbered[zone_map, layer], np.column_stack([traits[zones], values])


def _check_count(zones: int) -> None:
    if zones > MAX_RULE_ZONES:
        raise InputError(
            f"The zones, restrictions and forbidden transitions overlap in more than {MAX_RULE_ZONES} ways, the limit. "
            "Merge zones, or restrictions that bar the same classes."
        )
