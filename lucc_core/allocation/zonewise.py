"""Allocate zone by zone, with any method's rule."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..demand.zonal import ZonalDemand
from ..simulation.plan import Plan
from ..simulation.run import Move
from .constraints import Barrier, Constraints, count_strata
from .flows import no_change

if TYPE_CHECKING:
    from ..simulation.model import Automaton, Model


def allocate_by_zone(model: "Model", plan: Plan, seed: int) -> "Automaton":
    """Each zone is simulated in its own window, where it sees its neighbours' land and cannot change it."""
    zones = [_zone(model, plan, place, seed) for place in range(len(plan.constraints.regions))]

    def advance(move: Move) -> np.ndarray:
        after = move.before.copy()
        for allocate in zones:
            allocate(move, after)
        return after

    return advance


def _zone(model: "Model", plan: Plan, place: int, seed: int) -> Callable[[Move, np.ndarray], None]:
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

    def allocate(move: Move, after: np.ndarray) -> None:
        before = move.before[window].copy()
        sizes = count_strata(zone_map, before, shape, areas)
        flows = np.where(
            np.repeat(foreign, rules.classes)[:, None], no_change(sizes.ravel(), rules.classes), move.flows
        )
        changed = np.zeros(after.shape, bool)
        changed.ravel()[move.just_changed] = True
        own = Move(
            move.from_year, move.year, before, flows, np.flatnonzero(changed[window]), sizes[foreign].sum(axis=0)
        )
        np.copyto(after[window], automaton(own), where=region.inside)

    return allocate
