"""The study's rules, with a scenario's drawings and conversion costs laid over them."""

from dataclasses import replace
from threading import Lock

import numpy as np

from ..allocation.constraints import Barrier, Constraints, Incentive, count_strata, lay_out_rules
from ..allocation.zoning import MAX_RULE_ZONES
from ..cache import digest
from ..errors import InputError
from ..kernels.counting import cross_tabulate
from ..scenario import Scenario
from ..study.study import Study
from .assumptions import conversion_costs
from .drawings import Drawing
from .footprints import footprint

_MOST_KEPT, _MOST_KEPT_BYTES = 32, 200_000_000
_LOCK = Lock()


def constraints_under(study: Study, constraints: Constraints, scenario: Scenario) -> Constraints:
    """`constraints` as the scenario alters them. The latest few are kept, so that moving a lever draws nothing anew."""
    if not (scenario.drawings or scenario.costs):
        return constraints
    drawn = [(repr(one), one.geometry and one.geometry.wkb_hex) for one in scenario.drawings]
    key, kept = digest(drawn, scenario.costs), constraints.variants
    if (variant := kept.get(key)) is None:
        if scenario.costs:
            constraints = lay_out_rules(study, constraints.regions, costs=conversion_costs(study, scenario))
        variant = _drawn(study, constraints, scenario.drawings) if scenario.drawings else constraints
    with _LOCK:
        kept.pop(key, None)
        kept[key] = variant
        while len(kept) > np.clip(_MOST_KEPT_BYTES // (study.grid.height * study.grid.width), 1, _MOST_KEPT):
            del kept[next(iter(kept))]
    return variant


def _drawn(study: Study, base: Constraints, drawings: tuple[Drawing, ...]) -> Constraints:
    classes = [_classes(study, drawing) for drawing in drawings]
    zone_map, parents, strengths = _split(study, base, drawings)
    barriers = [replace(old, blocks=old.blocks[parents]) if old.blocks.ndim == 3 else old for old in base.barriers]
    incentives = []
    for drawing, chosen, strength in zip(drawings, classes, strengths.T, strict=True):
        if drawing.kind in ("protect", "bar"):
            rule = f"the {'protected' if drawing.kind == 'protect' else 'restricted'} area {drawing.name!r}"
            barriers.append(Barrier(rule, (strength > 0)[:, None, None] & chosen))
        else:
            incentives.append(Incentive(drawing.name, drawing.strength * np.outer(strength, chosen), drawing.year or 0))
    strata = count_strata(zone_map, study.start_cover, (parents.size, base.classes), study.grid.areas)
    region_of_zone = base.region_of_zone[parents] if base.regions else base.region_of_zone
    return Constraints(zone_map, strata, barriers, base.regions, region_of_zone, tuple(incentives))


def _split(study: Study, base: Constraints, drawings: tuple[Drawing, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A map of finer rule zones, the zone that each comes from, and each drawing's share of its strength in it."""
    zone_map = np.array(np.broadcast_to(base.zone_map, study.grid.shape), order="C")
    sizes, parents = cross_tabulate([zone_map], [base.zones]).cells.tolist(), list(range(base.zones))
    strengths = [np.zeros(len(drawings)) for _ in parents]
    for number, drawing in enumerate(drawings):
        found = footprint(study, drawing)
        window = zone_map[found.window]
        counts = cross_tabulate([window, found.levels], [len(sizes), found.top + 1]).cells
        renumbered = np.repeat(np.arange(len(sizes), dtype=np.uint8)[:, None], found.top + 1, axis=1)
        for zone, level in np.argwhere(counts[:, 1:]) + np.array([0, 1]):
            part = zone
            if counts[zone, level] < sizes[zone]:
                if (part := len(sizes)) == MAX_RULE_ZONES:
                    raise InputError(
                        f"With {drawing.name!r}, the drawings, zones and rules overlap in more than {MAX_RULE_ZONES} "
                        "ways, the limit. Merge or remove some drawings."
                    )
                sizes[zone] -= counts[zone, level]
                sizes.append(counts[zone, level])
                parents.append(parents[zone])
                strengths.append(strengths[zone].copy())
            renumbered[zone, level], strengths[part][number] = part, level / found.top
        inside = found.levels > 0
        window[inside] = renumbered[window[inside], found.levels[inside]]
    return zone_map, np.array(parents), np.array(strengths)


def _classes(study: Study, drawing: Drawing) -> np.ndarray:
    """Whether the drawing acts on each class's growth."""
    legend = study.legend
    if drawing.kind == "protect":
        return np.ones(len(legend), bool)
    try:
        named = np.isin(range(len(legend)), [legend.index(key) for key in drawing.classes])
    except InputError as error:
        raise InputError(f"Drawing {drawing.name!r}: {error}") from error
    if not (chosen := named if drawing.classes else legend.with_role("urban")).any():
        raise InputError(f'No class has the role "urban". Name the `classes` that the road {drawing.name!r} attracts.')
    return chosen
