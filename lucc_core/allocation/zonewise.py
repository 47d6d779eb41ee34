"""Allocate zone by zone, with any method's rule."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..demand.zonal import ZonalDemand
from ..simulation.course import Automaton, Move
from ..simulation.plan import Plan
from .changes import Changes
from .constraints import Barrier, Constraints, count_strata
from .flows import no_change

if TYPE_CHECKING:
    from ..simulation.model import Model


def allocate_by_zone(model: "Model", plan: Plan, seed: int) -> Automaton:
    """Each zone is simulated in its own window, where it sees its neighbours' land and cannot change it."""
    zones = [_zone(model, plan, place, seed) for place in range(len(plan.constraints.regions))]

    def advance(move: Move) -> Changes:
        changes = Changes.joined(allocate(move) for allocate in zones)
        return Changes.of(changes.cells, changes.classes)

    return advance


def _zone(model: "Model", plan: Plan, place: int, seed: int) -> Automaton:
    whole = plan.constraints
    region, foreign = whole.regions[place], whole.region_of_zone != place
    local, window = model.within(region), (region.rows, region.columns)
    zone_map, shape, areas = (
        np.ascontiguousarray(whole.zone_map[window]),
        whole.start_strata.shape,
        local.study.grid.areas,
    )
    barriers = [*whole.barriers, Barrier("the zone's border", foreign[:, None, None])]
    rules = Constraints(zone_map, count_strata(zone_map, local.study.start_cover, shape, areas), barriers)
    rules = replace(rules, incentives=whole.incentives)
    demand = plan.demand.of(region) if isinstance(plan.demand, ZonalDemand) else plan.demand
    automaton = local.automaton(replace(plan, constraints=rules, demand=demand), seed)
    top, left, width = int(region.rows.start), int(region.columns.start), model.study.grid.width

    def allocate(move: Move) -> Changes:
        before = move.before[window].copy()
        sizes = count_strata(zone_map, before, shape, areas)
        flows = np.where(
            np.repeat(foreign, rules.classes)[:, None], no_change(sizes.ravel(), rules.classes), move.flows
        )
        rows, columns = np.divmod(move.just_changed, width)
        rows, columns = rows - top, columns - left
        seen = (rows >= 0) & (rows < len(before)) & (columns >= 0) & (columns < before.shape[1])
        just_changed = (rows * before.shape[1] + columns)[seen]
        changes = automaton(Move(move.from_year, move.year, before, flows, just_changed, sizes[foreign].sum(axis=0)))
        changes = changes[region.inside.ravel()[changes.cells]]
        rows, columns = np.divmod(changes.cells, before.shape[1])
        return Changes((rows + top) * width + columns + left, changes.classes)

    return allocate
