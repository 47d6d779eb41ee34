"""Place one step's flows on the map."""

from collections.abc import Callable

import numpy as np

from ..kernels.counting import cross_tabulate
from ..kernels.parallel import copy_of
from ..potential.neighbourhood import NEIGHBOURS
from ..potential.surface import Surface, Texture, lay_strips, to_points
from ..study.areas import CellAreas
from ..study.legend import OUTSIDE
from .constraints import Constraints, count_strata
from .flows import no_change, reroute, whole_numbers
from .market import Market
from .noise import noise_offsets
from .sweep import Bidders

_CORRECTIONS = 4


def place_flows(
    before: np.ndarray,
    flows: np.ndarray,
    surface: Surface,
    constraints: Constraints,
    areas: CellAreas,
    *,
    seed: int,
    year: int,
    bidders: Bidders | None = None,
) -> np.ndarray:
    """The map after `flows`, a (stratum, class) table in area units, with each transition on its best cells.

    `seed` and `year` pick the noise.
    """
    market = Market.open(before, surface, constraints, noise_offsets(constraints.classes, seed, year), bidders)
    # The strata of a class compete for its flows. That can use up cells that alone could have met another flow;
    # then each stratum keeps to its own share, which always fits.
    after = copy_of(before)
    if not market.clear(after, flows, constraints.class_of_stratum, areas) and constraints.zones > 1:
        after = copy_of(before)
        market.clear(after, flows, np.arange(len(flows)), areas)
    if not areas.uniform:
        _correct_totals(market, after, flows.sum(axis=0), areas)
    return after


def place_by_suitability(
    before: np.ndarray,
    flows: np.ndarray,
    suitability: Callable[[slice], np.ndarray],
    constraints: Constraints,
    areas: CellAreas,
    *,
    seed: int,
    year: int,
    temperature: float = 0.0,
) -> np.ndarray:
    """`place_flows` on the finite (cell, class) log odds that `suitability(rows)` gives for those rows' valid cells.

    They are ranked to a tenth of a logit, within ±12.7 of the score of the cell's own class.
    """

    def score(rows: slice) -> np.ndarray:
        return to_points(np.ascontiguousarray(suitability(rows).T, np.float32), before[rows][before[rows] != OUTSIDE])

    no_table = np.zeros((constraints.classes, constraints.classes, NEIGHBOURS + 1))
    surface = Surface(lay_strips(before.shape, score), no_table, Texture(temperature))
    return place_flows(before, flows, surface, constraints, areas, seed=seed, year=year)


def _correct_totals(market: Market, after: np.ndarray, totals: np.ndarray, areas: CellAreas) -> None:
    """Each flow is met to half a cell, but a class has many flows. Move single cells to mend its total."""
    constraints, classes = market.constraints, totals.size
    whole_cells = CellAreas.equal(after.shape[0], 1)
    for _ in range(_CORRECTIONS):
        gap = totals - cross_tabulate([after], [classes], areas).units
        if np.abs(gap).max() <= areas.mean_cell_units:
            return
        unchanged = np.where(after == market.before, after, OUTSIDE)
        free = count_strata(constraints.zone_map, unchanged, constraints.start_strata.shape, whole_cells)
        wanted = free.sum(axis=0) + whole_numbers(gap / areas.mean_cell_units, 0)
        flows = reroute(no_change(free.ravel(), classes), constraints.allowed, wanted)
        market.clear(after, flows, np.arange(len(flows)), whole_cells)
