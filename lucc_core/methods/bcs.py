"""The BCS model of Huang et al. (2022): where each class occurs, and a roulette with adaptive inertia."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..allocation.constraints import Constraints
from ..allocation.flows import no_change, reroute
from ..cache import Arrays
from ..kernels.parallel import in_threads, kernel
from ..planning.assumptions import conversion_costs
from ..potential.neighbourhood import NEIGHBOURS, count_neighbours
from ..scenario import Scenario
from ..simulation.course import Automaton, Move, by_maps
from ..simulation.plan import Plan
from ..study.layers import Layer
from ..study.study import Study
from .perceptron import in_batches, sigmoid
from .published import LogOdds, PublishedModel, Score
from .ranking import finish
from .roulette import grant, openness, planned_change, shuffled, spin, strata_of, units_of
from .samples import area_under_curve, draw_cells, driver_reader, sample_drivers, split, valid_cells
from .scaling import Scaling
from .settings import BcsSettings

HIDDEN = (30, 14)
LEARNING_RATE = 0.0005
INERTIA_BOUNDS = (1e-3, 1e3)
# Suitability is kept as a byte a class, on a log scale: to 2 %, and down to 0.00002.
_STEPS_PER_LOG = 24
SUITABILITY_OF_BYTE = np.exp(-np.arange(256) / _STEPS_PER_LOG).astype(np.float32)
_CHANGE_PER_ITERATION = 0.1
_FIRST_VISITS = 0.02
# In the ranked finish a class that is absent from the window counts as this many neighbours, so that it can start.
_TRACE = 0.05


class BcsModel(PublishedModel):
    """Pro = suitability × share of the 5 × 5 window × inertia × (1 − cost), drawn by roulette until demand is met."""

    method = "bcs"
    settings: BcsSettings

    @classmethod
    def learn(cls, study: Study, settings: BcsSettings, seed: int) -> Arrays:
        from .training import train  # torch takes seconds to import

        start, classes = study.start_cover, len(study.legend)
        rate = settings.samples / study.history.start.cells.sum()
        cells = draw_cells(study, start, start, np.full((classes, classes), rate), seed)
        drivers = sample_drivers(study, study.start_year, cells)
        scaling, land = Scaling.learn(study, drivers), start.ravel()[cells]
        inputs = _inputs(scaling, drivers)
        training, test = split(cells.size, [0.7, 0.3], seed)
        network, epochs = train(
            lambda chosen: inputs[:, chosen],
            land,
            sizes=[*HIDDEN, classes],
            training=training,
            watched=training,
            learning_rate=LEARNING_RATE,
            batch=int(np.clip(training.size // 300, 16, 256)),
            epochs=settings.epochs,
            patience=3 if settings.stop_early else None,
            seed=seed,
            squared_error=True,
        )
        scores = network.logits(inputs[:, test])
        auc = [area_under_curve(scores[kind], land[test] == kind) for kind in range(classes)]
        facts = {"trained_cells": cells[np.sort(training)], "epochs": np.array(epochs), "auc": np.array(auc)}
        return network.to_arrays() | scaling.to_arrays() | facts

    @property
    def auc(self) -> pd.Series:
        """By class: the AUC of its suitability on the 30 % of the sample that was held back."""
        return pd.Series(self.arrays["auc"], pd.Index(self.study.legend.names, name="class"), name="auc")

    @property
    def notes(self) -> tuple[str, ...]:
        listed = ", ".join(f"{name} {auc:.2f}" for name, auc in self.auc.dropna().items())
        return (f"AUC of the suitability after {self.epochs} epochs: {listed}.",)

    def prepare(self) -> "BcsModel":
        self._bands(self.start_drivers)
        return self

    def log_odds(self, cover: np.ndarray, drivers: dict[str, Layer]) -> LogOdds:
        return self._ranking(cover, self._bands(drivers), self._ease(Scenario()))

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        grid, ease = self.study.grid, self._ease(plan.scenario)

        def advance(move: Move) -> np.ndarray:
            bands, before = self._bands(self.drivers(plan.scenario, move.year)), move.before
            rules = plan.constraints.during(move.year)
            drawn = self._iterate(move, bands, rules, ease, seed)
            cells = np.flatnonzero(drawn != before)
            cells, targets = shuffled([(cells, drawn.ravel()[cells])], [seed, move.year])
            strata, units = strata_of(cells, before, rules), units_of(cells, grid.areas, grid.width)
            reached = no_change(move.flows.sum(axis=1), rules.classes)
            np.add.at(reached, (strata, targets), units)
            np.add.at(reached, (strata, before.ravel()[cells]), -units)
            # Under tight rules, some draws must be undone for the totals to be within reach.
            left = reroute(reached, rules.allowed, move.flows.sum(axis=0))
            undone = cells[~grant(strata, targets, units, left)]
            drawn.ravel()[undone] = before.ravel()[undone]
            return finish(move, drawn, left, self._ranking(drawn, bands, ease), rules, grid, seed)

        return by_maps(advance)

    def _iterate(
        self, move: Move, bands: Sequence["_Band"], rules: Constraints, ease: np.ndarray, seed: int
    ) -> np.ndarray:
        grid, cover = self.study.grid, move.before.copy()
        gaps = move.flows.sum(axis=0) - move.flows.sum(axis=1).reshape(-1, rules.classes).sum(axis=0)
        planned, cell = planned_change(move.flows, rules), int(grid.areas.units.max())
        exchange = planned - int(gaps.clip(0).sum())
        inertia, earlier_gaps, visits = np.ones(rules.classes), gaps.copy(), _FIRST_VISITS
        opening = openness(rules)

        def draw(band: _Band) -> tuple[np.ndarray, np.ndarray]:
            def choose(ranks: np.ndarray, cells: np.ndarray, land: np.ndarray, chance: np.ndarray) -> np.ndarray:
                neighbours = count_neighbours(cover, cells, rules.classes)
                weights = overall_probability(band.suitability.take(ranks, axis=0), neighbours, inertia, ease, land)
                return spin(weights * opening.take(strata_of(cells, move.before, rules), axis=1), land, chance)

            rng = np.random.default_rng([seed, move.year, iteration, band.rows.start])
            ranks = np.flatnonzero(rng.random(band.cells.size, np.float32) < visits)
            ranks = ranks[may_lose[cover.ravel()[band.cells[ranks]]]]
            cells = band.cells[ranks].astype(np.int64)
            land = cover.ravel()[cells]
            targets = in_batches(choose, ranks, cells, land, rng.random(cells.size))
            useful = (targets != land) & may_gain[targets]
            return cells[useful], targets[useful]

        for iteration in range(self.settings.iterations):
            if not (gaps >= cell).any():
                break
            may_lose, may_gain = (gaps <= -cell) | (exchange >= cell), (gaps >= cell) | (exchange >= cell)
            cells, targets = shuffled(in_threads(draw, bands), [seed, move.year, iteration])
            units, goal = units_of(cells, grid.areas, grid.width), max(planned * _CHANGE_PER_ITERATION, cell)
            exchange, moved = _accept(cover.ravel(), cells, targets, units, gaps, exchange, goal)
            inertia, earlier_gaps = adapt_inertia(inertia, gaps, earlier_gaps), gaps.copy()
            goal = min(goal, 2 * gaps.clip(0).sum() + exchange)
            if visits == 1 and moved < goal / 20:
                break
            visits = min(visits * min(goal / max(units.sum(), 1), 8), 1)
        return cover

    def _ranking(self, cover: np.ndarray, bands: Sequence["_Band"], ease: np.ndarray) -> LogOdds:
        classes = len(self.study.legend)

        def within(rows: slice) -> Score:
            band, first = next(band for band in bands if band.rows == rows), rows.start * cover.shape[1]
            ranks = np.empty(cover[rows].size, np.uint32)
            ranks[band.cells - first] = np.arange(band.cells.size, dtype=np.uint32)

            def score(cells: np.ndarray) -> np.ndarray:
                suitability = band.suitability.take(ranks[cells - first], axis=0)
                neighbours = np.maximum(count_neighbours(cover, cells, classes), np.float32(_TRACE))
                weights = overall_probability(suitability, neighbours, np.ones(classes), ease, cover.ravel()[cells])
                return np.log(np.maximum(weights, 1e-12))

            return score

        return within

    def _ease(self, scenario: Scenario) -> np.ndarray:
        return 1 - conversion_costs(self.study, scenario)

    @cached_property
    def _start_bands(self) -> list["_Band"]:
        return self._score(self.start_drivers)

    def _bands(self, drivers: dict[str, Layer]) -> list["_Band"]:
        return self._start_bands if drivers == self.start_drivers else self._score(drivers)

    def _score(self, drivers: dict[str, Layer]) -> list["_Band"]:
        start = self.study.start_cover

        def score(rows: slice) -> _Band:
            def as_bytes(cells: np.ndarray) -> np.ndarray:
                suitability = sigmoid(self.network.logits(_inputs(self.scaling, read(cells))))
                steps = np.log(np.maximum(suitability, SUITABILITY_OF_BYTE[-1])) * -_STEPS_PER_LOG
                return np.rint(steps).astype(np.uint8)

            read, cells = driver_reader(drivers, rows), valid_cells(start, rows)
            return _Band(rows, cells.astype(np.uint32), np.ascontiguousarray(in_batches(as_bytes, cells).T))

        return in_threads(score, self.study.grid.strips, task="Scoring the map")


@dataclass(frozen=True)
class _Band:
    """The valid cells of some rows, and their (cell, class) suitability as bytes."""

    rows: slice
    cells: np.ndarray
    suitability: np.ndarray


def _inputs(scaling: Scaling, drivers: np.ndarray) -> np.ndarray:
    """Without drivers, one blank input lets the network learn each class's share."""
    return np.concatenate(scaling.inputs(drivers) or [np.zeros((1, drivers.shape[1]))], dtype=np.float32)


@kernel
def overall_probability(
    suitability: np.ndarray, neighbours: np.ndarray, inertia: np.ndarray, ease: np.ndarray, current: np.ndarray
) -> np.ndarray:
    """The paper's equation 2, by (class, cell), from (cell, class) bytes and counts. `ease` is 1 − cost."""
    weights, pull = np.empty((inertia.size, current.size), np.float32), (ease * inertia / NEIGHBOURS).astype(np.float32)
    for cell in range(current.size):
        for land in range(inertia.size):
            suited = SUITABILITY_OF_BYTE[suitability[cell, land]]
            weights[land, cell] = suited * neighbours[cell, land] * pull[current[cell], land]
    return weights


def adapt_inertia(inertia: np.ndarray, gaps: np.ndarray, earlier_gaps: np.ndarray) -> np.ndarray:
    """The paper's equation 4, for gaps of demand − allocated. After a zero or a change of sign, inertia holds.

    >>> adapt_inertia(np.ones(4), np.array([6, -8, 1, -9]), np.array([3, -2, 5, 2])).tolist()
    [2.0, 0.25, 1.0, 1.0]
    """
    widened = (np.sign(gaps) == np.sign(earlier_gaps)) & (np.abs(gaps) > np.abs(earlier_gaps))
    growth = np.divide(gaps, earlier_gaps, out=np.ones(gaps.size), where=widened)
    return np.clip(inertia * growth ** np.sign(gaps), *INERTIA_BOUNDS)


@kernel
def _accept(
    cover: np.ndarray,
    cells: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    gaps: np.ndarray,
    exchange: int,
    goal: float,
) -> tuple[int, int]:
    """Apply draws until `goal` has moved. Returns what is left of `exchange`, and the area moved.

    A draw from a class with too much land to one with too little is free. Any other uses up `exchange`: its own
    area, and as much again if it adds to what must yet be put right.
    """
    moved = 0
    for draw in range(cells.size):
        land, target, area = cover[cells[draw]], targets[draw], units[draw]
        price = area * (int(gaps[land] > -area) + int(gaps[target] < area))
        if price <= exchange:
            cover[cells[draw]] = target
            gaps[land] += area
            gaps[target] -= area
            exchange, moved = exchange - price, moved + area
            if moved >= goal:
                break
    # If no draw could be paid for, what is left is too little to spend.
    return (exchange if moved else 0), moved
