"""What a worker does for a tile: a band of whole rows, with a halo above and below.

These are pure functions, so Dask may move their results to disk, or work them out again when a worker dies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from dask.sizeof import sizeof

from ..allocation.bids import Scene
from ..allocation.sweep import LocalBidders
from ..allocation.texture import fit_texture, recent_activity
from ..kernels.parallel import shifted
from ..potential.drift import Lattice
from ..potential.scores import Scorer
from ..potential.surface import Strip, Texture
from ..potential.surroundings import BLOCK
from ..potential.weights import Weights
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..study.study import Study


@dataclass(frozen=True)
class Progress:
    """A tile in one run: its map from row `top` on, and its strips with their overlays only."""

    top: int
    cover: np.ndarray
    strips: Sequence[Strip]


def _weigh(parts: object) -> int:
    return sizeof(list(vars(parts).values()))


# Without their true sizes, a worker would not know when to move them to disk.
for _kind in (Scorer, Strip, Progress):
    sizeof.register(_kind, _weigh)


def score(scorer: Scorer, rows: slice) -> list[Strip]:
    return scorer.score_strips(shifted(rows, -scorer.top))


def activity(scorer: Scorer, rows: slice) -> np.ndarray:
    return recent_activity(scorer)[(rows.start - scorer.top) // BLOCK : -((scorer.top - rows.stop) // BLOCK)]


def texture(study: Study, weights: Weights, rows: slice, columns: slice) -> Texture:
    return fit_texture(study, Scorer.read(study, weights, rows), rows, columns)


def begin(scorer: Scorer, static: Sequence[Strip]) -> Progress:
    return Progress(scorer.top, scorer.start, [replace(strip, static=np.empty(0, np.int8)) for strip in static])


def follow(scorer: Scorer, earlier: Progress, cells: np.ndarray, classes: np.ndarray) -> Progress:
    """The tile once `cells`, which count from the top of its halo, have taken `classes`."""
    cover = earlier.cover.copy()
    cover.ravel()[cells] = classes
    return Progress(earlier.top, cover, scorer.after_change(earlier.strips, cells.astype(np.int64), cover))


def witness(
    study: Study, scorer: Scorer, rows: slice, shift: int, scenario: Scenario, year: int
) -> tuple[np.ndarray, np.ndarray]:
    lattice = Lattice(scorer, list(study.drivers), (rows, study.grid.height, shift))
    return lattice.witness(changed_drivers(study, scenario, year))


def bid(static: Sequence[Strip], now: Progress, zone_map: np.ndarray, scene: Scene) -> np.ndarray:
    strips = [replace(own, static=shared.static) for own, shared in zip(now.strips, static, strict=True)]
    return LocalBidders(now.cover, zone_map, strips, now.top).bid(scene)
