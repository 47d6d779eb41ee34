"""The default method: the transition network, and the one-sweep priced allocation."""

from functools import cached_property

import numpy as np

from ..allocation.placement import place_flows
from ..allocation.texture import fit_texture
from ..cache import digest
from ..conditions import changed_drivers
from ..model import Automaton, Model
from ..parallel import in_threads
from ..plan import Plan
from ..potential.drift import Lattice
from ..potential.fitting import fit_weights
from ..potential.neighbourhood import count_neighbours
from ..potential.scores import Scorer
from ..potential.settings import Settings
from ..potential.surface import POINTS_PER_LOGIT, Drift, Strip, Surface
from ..potential.weights import Weights
from ..run import Move
from ..study.legend import OUTSIDE
from ..study.study import Study


class NetworkModel(Model):
    method = "default"

    def __init__(self, study: Study, weights: Weights) -> None:
        super().__init__(study)
        self.weights = weights

    @classmethod
    def fit(cls, study: Study, settings: Settings | None, seed: int) -> "NetworkModel":
        return cls(study, fit_weights(study, settings or Settings(), seed))

    @cached_property
    def digest(self) -> str:
        return digest(self.weights.to_arrays())

    @property
    def trained_cells(self) -> np.ndarray:
        return self.weights.trained_cells

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer.read(self.study, self.weights)

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.scorer.score_strips(), self.weights.table, fit_texture(self.study, self.scorer))

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.scorer, list(self.study.drivers))

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        study, strips = self.study, self.surface.strips

        def advance(move: Move) -> np.ndarray:
            nonlocal strips
            # Rescoring waits for the next step, so that each map is shown as soon as it is placed.
            strips = self.scorer.after_change(strips, move.just_changed, move.before)
            changed = changed_drivers(study, plan.scenario, move.from_year)
            drift = self._lattice.drift(changed) if changed else Drift()
            texture = self.surface.texture.after(move.year - study.start_year)
            surface = Surface(strips, self.surface.table, texture, drift).dispersed(plan.scenario.dispersal)
            # The noise stands for what the drivers miss about a place, so it is the same at every step.
            noise = {"seed": seed, "year": study.start_year}
            return place_flows(move.before, move.flows, surface, plan.constraints, study.grid.areas, **noise)

        return advance

    def potential(self, target: int) -> np.ndarray:
        start, table = self.study.start_cover, self.weights.table
        history = self.study.history
        counts = history.changes[history.intervals[-1]].cells + 0.5
        base = np.log(counts[:, target] / counts.diagonal())
        base[target] = np.nan
        odds = np.full(start.shape, np.nan, np.float32)

        def fill(strip: Strip) -> None:
            cells = np.flatnonzero(start[strip.rows] != OUTSIDE) + strip.rows.start * start.shape[1]
            land, neighbours = start.ravel()[cells], count_neighbours(start, cells, len(table))
            own = neighbours[np.arange(cells.size), land]
            around = table[land, target, neighbours[:, target]] - table[land, land, own]
            odds.ravel()[cells] = base[land] + strip.static[target] / POINTS_PER_LOGIT + around

        in_threads(fill, self.surface.strips)
        return odds
