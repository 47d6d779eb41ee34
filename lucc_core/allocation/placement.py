"""Place one step's flows on the map."""

from collections.abc import Sequence

import numpy as np

from ..potential.surface import Strip, Surface
from ..study.areas import CellAreas
from .constraints import Constraints
from .flows import no_change, reroute, whole_numbers
from .land import Land, LocalLand
from .market import Market
from .noise import noise_offsets
from .sweep import CpuBidders

_CORRECTIONS = 4


def scored_land(cover: np.ndarray, strips: Sequence[Strip], constraints: Constraints, areas: CellAreas) -> LocalLand:
    """A whole map, to be swept on the CPU."""
    return LocalLand(cover, constraints.zone_map, areas, CpuBidders(cover, constraints.zone_map, strips))


def place_flows(
    land: Land, flows: np.ndarray, surface: Surface, constraints: Constraints, *, seed: int, year: int
) -> None:
    """Grant `flows`, a (stratum, class) table in area units, with each transition on its best cells of `land`.

    `seed` and `year` pick the noise.
    """
    market = Market.open(land, surface, constraints, noise_offsets(constraints.classes, seed, year))
    # The strata of a class compete for its flows. That can use up cells that alone could have met another flow;
    # then each stratum keeps to its own share, which always fits.
    if not market.clear(flows, constraints.class_of_stratum) and constraints.zones > 1:
        land.revoke()
        market.clear(flows, np.arange(len(flows)))
    if not land.areas.uniform:
        _correct_totals(market, flows.sum(axis=0))


def _correct_totals(market: Market, totals: np.ndarray) -> None:
    """Each flow is met to half a cell, but a class has many flows. Move single cells to mend its total."""
    rules, cell = market.constraints, market.land.areas.mean_cell_units
    for _ in range(_CORRECTIONS):
        census = market.land.census(rules.zones, rules.classes)
        gap = totals - census.units.sum(axis=0)
        if np.abs(gap).max() <= cell:
            return
        free = census.cells[np.arange(len(census.cells)), rules.class_of_stratum]
        wanted = free.reshape(rules.zones, -1).sum(axis=0) + whole_numbers(gap / cell, 0)
        flows = reroute(no_change(free, rules.classes), rules.allowed, wanted)
        market.clear(flows, np.arange(len(flows)), by_area=False)
