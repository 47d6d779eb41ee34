"""The default method: the transition network, and the one-sweep priced allocation."""

from collections.abc import Callable
from dataclasses import astuple
from functools import cached_property
from pathlib import Path

import numpy as np

from .. import allocation
from ..allocation.changes import Changes
from ..allocation.land import Land
from ..allocation.placement import place_flows, scored_land
from ..allocation.texture import busiest_window, fit_texture, recent_activity
from ..cache import Arrays, cached_arrays, code_digest, digest
from ..errors import InputError
from ..kernels.parallel import in_threads
from ..potential.drift import Lattice
from ..potential.fitting import fit_weights
from ..potential.neighbourhood import write_odds
from ..potential.scores import Scorer
from ..potential.settings import Settings
from ..potential.store import score_study, scores_key
from ..potential.surface import POINTS_PER_LOGIT, Drift, Strip, Surface, Texture
from ..potential.weights import Weights
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.course import Automaton, Move
from ..simulation.model import Model
from ..simulation.plan import Plan
from ..study.study import Study

Follower = Callable[[Move], Land]
"""It keeps one run's scores up to date, wherever they are. It is called for each step in turn."""


class NetworkModel(Model):
    method = "default"

    def __init__(self, study: Study, weights: Weights, settings: Settings | None = None) -> None:
        super().__init__(study)
        self.weights, self.settings = weights, settings or Settings()

    @classmethod
    def fit(cls, study: Study, settings: Settings | None, seed: int, device: str = "cpu") -> "NetworkModel":
        return cls(study, fit_weights(study, settings or Settings(), seed, device), settings)

    @cached_property
    def digest(self) -> str:
        return digest(self.weights.to_arrays())

    @property
    def trained_cells(self) -> np.ndarray:
        return self.weights.trained_cells

    @cached_property
    def _scored(self) -> tuple[Scorer, list[Strip]]:
        return score_study(self.study, self.weights)

    @property
    def scorer(self) -> Scorer:
        return self._scored[0]

    @property
    def strips(self) -> list[Strip]:
        return self._scored[1]

    @cached_property
    def texture(self) -> Texture:
        def calibrate() -> Arrays:
            return {"texture": np.array(astuple(self._calibrate_texture()))}

        key = digest(scores_key(self.study, self.weights), code_digest(Path(allocation.__file__).parent))
        return Texture(*cached_arrays("textures", key, calibrate)["texture"].tolist())

    def _calibrate_texture(self) -> Texture:
        return fit_texture(
            self.study, self.scorer, *busiest_window(recent_activity(self.scorer), self.study.grid.shape)
        )

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.scorer, list(self.study.drivers))

    def drift(self, scenario: Scenario, year: int) -> Drift:
        changed = changed_drivers(self.study, scenario, year)
        return self._lattice.drift(changed) if changed else Drift()

    def follower(self, plan: Plan) -> Follower:
        strips = self.strips

        def follow(move: Move) -> Land:
            nonlocal strips
            strips = self.scorer.after_change(strips, move.just_changed, move.before)
            return scored_land(move.before, strips, plan.constraints, self.study.grid.areas)

        return follow

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        follow = self.follower(plan)

        def advance(move: Move) -> Changes:
            # Rescoring waits for the next step, so that each map is shown as soon as it is placed.
            land = follow(move)
            self.place(land, plan, seed, move.from_year, move.year, move.flows)
            return land.granted

        return advance

    def place(self, land: Land, plan: Plan, seed: int, from_year: int, year: int, flows: np.ndarray) -> None:
        """Grant one step's `flows` on `land`."""
        start_year, scenario = self.study.start_year, plan.scenario
        surface = Surface(self.weights.table, self.texture.after(year - start_year), self.drift(scenario, from_year))
        # The noise stands for what the drivers miss about a place, so it is the same at every step.
        rules = plan.constraints.during(year)
        place_flows(land, flows, surface.dispersed(scenario.dispersal), rules, seed=seed, year=start_year)

    def potential(self, target: int) -> np.ndarray:
        start, table = self.study.start_cover, self.weights.table
        history = self.study.history
        counts = history.changes[history.intervals[-1]].cells + 0.5
        base = np.log(counts[:, target] / counts.diagonal())
        base[target] = np.nan
        odds, classes = np.empty(start.shape, np.float32), np.arange(len(table))
        pull, staying = table[:, target] + base[:, None], table[classes, classes]

        def fill(strip: Strip) -> None:
            odds[strip.rows], own = np.nan, strip.static[target] / POINTS_PER_LOGIT
            write_odds(start, (strip.rows.start, strip.rows.stop), own, pull, staying, target, odds)

        in_threads(fill, self.strips)
        return odds


def plain_network(model: Model, where: str) -> NetworkModel:
    if not isinstance(model, NetworkModel):
        raise only_plain(where)
    return model


def only_plain(where: str) -> InputError:
    return InputError(
        f"Only the default method, fitted to the whole study, runs {where}. Choose it, or run this model without."
    )
