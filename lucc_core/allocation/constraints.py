"""A study's rules, as a map of rule zones and the transitions that each zone allows.

A *stratum* is the cells of one class in one rule zone: they all have the same choices.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..kernels.counting import cross_tabulate
from ..study.areas import CellAreas
from ..study.regions import Region
from ..study.study import Study
from .zoning import Zoning, subdivide


@dataclass(frozen=True)
class Barrier:
    """One rule, in the user's words, and the (zone, from, to) transitions that it blocks; axes may broadcast."""

    rule: str
    blocks: np.ndarray


@dataclass(frozen=True)
class Incentive:
    """What a drawing adds to the (zone, target class) log odds, in steps that end in `year` or later."""

    name: str
    log_odds: np.ndarray
    year: int


@dataclass(frozen=True)
class Constraints:
    """
    Attributes
    ----------
    zoning
        The `zone_map`, or what works it out.
    start_strata
        The area units in each (zone, class) on the start map.
    regions, region_of_zone
        The zones that have their own model or demand, if any do, and in which of them each rule zone lies.
    incentives
        They move change, and bar none. Take those of one step with `during`.
    """

    zoning: np.ndarray | Zoning
    start_strata: np.ndarray
    barriers: list[Barrier]
    regions: tuple[Region, ...] = ()
    region_of_zone: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    incentives: tuple[Incentive, ...] = ()

    @property
    def zone_map(self) -> np.ndarray:
        """Each cell's rule zone. If the same rules hold everywhere, a single row stands for all."""
        return self.zoning.whole if isinstance(self.zoning, Zoning) else self.zoning

    def during(self, year: int) -> "Constraints":
        """The rules of the step that ends in `year`."""
        begun = tuple(incentive for incentive in self.incentives if incentive.year <= year)
        return self if len(begun) == len(self.incentives) else replace(self, incentives=begun)

    @cached_property
    def bonus(self) -> np.ndarray:
        """(stratum, target class): the log odds that incentives add to a move. Of overlapping ones, the strongest."""
        strongest = np.max([np.zeros(self.start_strata.shape), *(one.log_odds for one in self.incentives)], axis=0)
        return (strongest[:, None, :] * (1 - np.eye(self.classes))).reshape(-1, self.classes)

    @cached_property
    def variants(self) -> dict[str, "Constraints"]:
        """What recent scenarios have made of these rules, by the hash of their drawings and costs."""
        return {}

    @property
    def by(self) -> str | None:
        """The name of the zone map that `regions` come from."""
        return self.regions[0].by if self.regions else None

    @property
    def zones(self) -> int:
        return self.start_strata.shape[0]

    @property
    def classes(self) -> int:
        return self.start_strata.shape[1]

    @cached_property
    def allowed(self) -> np.ndarray:
        return self.allowed_under(self.barriers)

    def allowed_under(self, barriers: Iterable[Barrier]) -> np.ndarray:
        """(stratum, target class): whether the move is open. Stratum = zone × classes + class; staying always is."""
        blocked = np.zeros((self.zones, self.classes, self.classes), bool)
        for barrier in barriers:
            blocked |= barrier.blocks
        return (~blocked | np.eye(self.classes, dtype=bool)).reshape(-1, self.classes)

    @property
    def class_of_stratum(self) -> np.ndarray:
        return np.tile(np.arange(self.classes), self.zones)

    def zones_of(self, cells: np.ndarray) -> np.ndarray:
        return self.zone_map.ravel()[cells] if self.zones > 1 else np.zeros(cells.size, np.uint8)


def count_strata(zone_map: np.ndarray, cover: np.ndarray, shape: tuple[int, ...], areas: CellAreas) -> np.ndarray:
    """The area units in each (zone, class)."""
    return cross_tabulate([np.broadcast_to(zone_map, cover.shape), cover], shape, areas).units


def lay_out_rules(study: Study, regions: Sequence[Region] = (), *, costs: np.ndarray | None = None) -> Constraints:
    """The study's rules, with other `costs` if any are given."""
    costs = study.rules.costs if costs is None else costs
    rules, names, classes = study.rules, np.array(study.legend.names), len(study.legend)
    zoning, region_of_zone = Zoning(study), np.zeros(0, int)
    zones: np.ndarray | Zoning = zoning
    traits, strata = zoning.traits, zoning.start_strata
    if regions:
        places = np.zeros(study.grid.shape, np.uint8)
        for place, region in enumerate(regions):
            places[region.rows, region.columns][region.inside] = place
        zones, traits = subdivide(zoning.whole, traits, places, len(regions))
        strata = count_strata(zones, study.start_cover, (len(traits), classes), study.grid.areas)
        traits, region_of_zone = traits[:, :-1], traits[:, -1]

    barriers = [
        Barrier(f"the restricted area {restriction.name!r}", inside[:, None, None] & restriction.bars)
        for restriction, inside in zip(rules.restrictions, traits.T[int(rules.forbidden.any()) :] == 1, strict=True)
    ]
    for land in range(classes):
        leaving = (np.arange(classes) == land)[:, None]
        if (banned := rules.forbidden[land]).any():
            began_as = (traits[:, 0] == zoning.ban_of_class[land])[:, None, None]
            rule = f"the ban on turning {names[land]} into {' or '.join(names[banned])}"
            barriers.append(Barrier(rule, (leaving | began_as) & banned))
        if (priced_out := (costs[land] >= 1) & ~leaving[:, 0]).any():
            rule = f"the cost of 1 for turning {names[land]} into {' or '.join(names[priced_out])}"
            barriers.append(Barrier(rule, leaving & priced_out))
    return Constraints(zones, strata, barriers, tuple(regions), region_of_zone)
