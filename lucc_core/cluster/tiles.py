"""What a worker does for a tile: a band of whole rows, with a halo above and below.

None alters what it is given, so Dask may move their results to disk, or work them out again when a worker dies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from dask.sizeof import sizeof

from ..allocation.bids import Scene
from ..allocation.changes import Changes
from ..allocation.land import LocalLand
from ..allocation.settling import Offers
from ..allocation.sweep import CpuBidders
from ..allocation.texture import fit_texture, recent_activity
from ..kernels.counting import Crosstab
from ..kernels.parallel import shifted
from ..potential.drift import Lattice
from ..potential.momentum import Momentum
from ..potential.scores import Scorer
from ..potential.surface import Strip, Texture
from ..potential.surroundings import BLOCK
from ..potential.weights import Weights
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.course import Effect
from ..study.study import Study
from .margin import Margin, by_cell, sure_changes
from .replay import store_changes


@dataclass(frozen=True)
class Progress:
    """A tile in one run: its map from row `top` on, and its strips with their overlays only."""

    top: int
    cover: np.ndarray
    strips: Sequence[Strip]


def _weigh(parts: object) -> int:
    return sizeof(list(vars(parts).values()))


# Without their true sizes, a worker would not know when to move them to disk.
for _kind in (Scorer, Momentum, Strip, Progress, Changes):
    sizeof.register(_kind, _weigh)


def score(scorer: Scorer, rows: slice) -> list[Strip]:
    return scorer.score_strips(shifted(rows, -scorer.top))


def activity(scorer: Scorer, rows: slice) -> np.ndarray:
    return recent_activity(scorer)[(rows.start - scorer.top) // BLOCK : -((scorer.top - rows.stop) // BLOCK)]


def texture(study: Study, weights: Weights, rows: slice, columns: slice) -> Texture:
    return fit_texture(study, Scorer.read(study, weights, rows), rows, columns)


def begin(scorer: Scorer, static: Sequence[Strip]) -> Progress:
    return Progress(scorer.top, scorer.start, [replace(strip, static=np.empty(0, np.int8)) for strip in static])


def follow(scorer: Scorer, earlier: Progress, *nearby: Changes) -> Progress:
    """The tile after the changes of the tiles that it sees, from top to bottom."""
    (height, width), top = earlier.cover.shape, earlier.top
    changes = Changes.joined(part.within(slice(top, top + height), width) for part in nearby)
    cover = changes.paint(earlier.cover.copy(), top)
    return Progress(top, cover, scorer.after_change(earlier.strips, changes.cells - np.int64(top * width), cover))


def witness(
    study: Study, scorer: Scorer, rows: slice, shift: int, scenario: Scenario, year: int
) -> tuple[np.ndarray, np.ndarray]:
    lattice = Lattice(scorer, list(study.drivers), (rows, study.grid.height, shift))
    return lattice.witness(changed_drivers(study, scenario, year))


def _land(study: Study, now: Progress, zone_map: np.ndarray, granted: Changes, static: Sequence[Strip]) -> LocalLand:
    strips = [replace(own, static=shared.static) for own, shared in zip(now.strips, static, strict=True)]
    bidders, rows = CpuBidders(now.cover, zone_map, strips, now.top), slice(strips[0].rows.start, strips[-1].rows.stop)
    return LocalLand(now.cover, zone_map, study.grid.areas, bidders, now.top, rows, granted)


def sample(parts: tuple, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    return _land(*parts).sample(scene)


def offers(parts: tuple, scene: Scene, pool_of_stratum: np.ndarray, by_area: bool) -> Offers:
    land = _land(*parts)
    return land.offers(by_cell(land.free_bids(scene)), pool_of_stratum, len(scene.table), by_area=by_area)


def census(parts: tuple, zones: int, classes: int) -> Crosstab:
    return _land(*parts).census(zones, classes)


def accept(granted: Changes, offered: Offers, margin: Margin, marginal_winners: Changes) -> Changes:
    return granted | sure_changes(offered, margin) | marginal_winners


def record(
    study: Study, now: Progress, zone_map: np.ndarray, granted: Changes, origin: Progress, zones: int, path: Path
) -> Effect:
    store_changes(granted, path)
    maps = now.cover, origin.cover, zone_map
    return Effect.of(granted, maps, now.top, (zones, len(study.legend)), study.grid.areas)
