"""The ANN-CA of Qiang and Lam (2015): a network of changing surroundings, and a draw among its top three classes."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from ..allocation.constraints import Constraints
from ..cache import Arrays
from ..demand.base import Demand
from ..demand.markov import PastPace
from ..kernels.focal import Distances, disc_sums
from ..kernels.parallel import in_threads, kernel, shifted
from ..simulation.course import Automaton, Move, by_maps
from ..simulation.plan import Plan
from ..study.layers import Layer
from ..study.legend import OUTSIDE, Role
from ..study.study import Study
from .perceptron import in_batches
from .published import LogOdds, PublishedModel, Score
from .ranking import finish
from .roulette import grant, openness, planned_change, shuffled, spin, strata_of, units_of
from .samples import draw_cells, driver_reader, gather, sample_drivers, split
from .scaling import Scaling
from .settings import AnnCaSettings

HIDDEN = 20
RADIUS, WINDOW_CELLS = 7, 149
CONTINUOUS: dict[Role, tuple[int, int]] = {"urban": (50, 40), "water": (7, 24)}
"""A radius, and the number of cells within it that urban land must exceed to be continuous, and water to be open."""
_MOST_ITERATIONS = 100
# Given totals, the ranked finish takes over once an iteration places less than this share of what is wanted.
_STALLED = 0.2
_FEWEST_SAMPLES = 1000


class Surroundings:
    """The inputs that come from a map: class counts within `RADIUS`, and distances to urban land and open water."""

    def __init__(self, study: Study, cover: np.ndarray) -> None:
        self._cover, self._classes, self._distances = cover, len(study.legend), []
        for role, (radius, threshold) in CONTINUOUS.items():
            if classes := np.flatnonzero(study.legend.with_role(role)).tolist():
                present = reduce(np.logical_or, (cover == land for land in classes))
                marked = _crowded(present, radius, threshold, study.grid.strips)
                self._distances.append(Distances(marked))

    def within(self, rows: slice) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Its result gives the (class, cell) counts and the (role, cell) distances of any cells in `rows`."""
        top, first = max(rows.start - RADIUS, 0), rows.start * self._cover.shape[1]
        near, inner = self._cover[top : rows.stop + RADIUS], shifted(rows, -top)
        counts = np.empty((self._classes, self._cover[rows].size), np.uint8)
        for land in range(self._classes):
            counts[land] = disc_sums(near == land, inner, RADIUS).ravel()
        distances = np.array([one.within(rows) for one in self._distances], np.float32).reshape(-1, counts.shape[1])
        return lambda cells: (counts.take(cells - first, axis=1), distances.take(cells - first, axis=1))


def _crowded(present: np.ndarray, radius: int, threshold: int, bands: list[slice]) -> np.ndarray:
    return np.concatenate(in_threads(lambda rows: disc_sums(present, rows, radius) > threshold, bands))


class AnnCaModel(PublishedModel):
    """Each iteration reads the map anew, and every cell draws one of its three likeliest classes."""

    method = "ann-ca"
    demand_by_zone = True
    settings: AnnCaSettings

    @classmethod
    def default_demand(cls, study: Study, settings: object = None) -> Demand:
        return PastPace(study.history)

    @classmethod
    def learn(cls, study: Study, settings: AnnCaSettings, seed: int) -> Arrays:
        from .training import train  # torch takes seconds to import

        years, classes = study.history.intervals[-1], len(study.legend)
        first = study.cover(years[0])
        rate = max(settings.sample_share, _FEWEST_SAMPLES / max(study.history.changes[years].cells.sum(), 1))
        cells = draw_cells(study, first, study.start_cover, np.full((classes, classes), rate), seed)
        around, drivers = Surroundings(study, first), sample_drivers(study, years[0], cells)
        counts, distances = gather(study, cells, lambda rows, inside: around.within(rows)(inside))
        scaling, before, after = Scaling.learn(study, drivers), first.ravel()[cells], study.start_cover.ravel()[cells]
        reach = distances.max(axis=1, where=np.isfinite(distances), initial=1, keepdims=True)

        def inputs(chosen: np.ndarray | slice) -> np.ndarray:
            return _inputs(scaling, drivers[:, chosen], before[chosen], counts[:, chosen], distances[:, chosen], reach)

        training, validation, test = split(cells.size, [0.7, 0.15, 0.15], seed)
        network, epochs = train(
            inputs,
            after,
            sizes=[HIDDEN, classes],
            training=training,
            watched=validation,
            learning_rate=0.01,
            batch=int(np.clip(training.size // 150, 32, 4096)),
            epochs=settings.epochs,
            patience=6,
            seed=seed,
        )
        test.sort()
        likeliest = in_batches(lambda chosen: network.logits(inputs(chosen)).argmax(axis=0), test)
        accuracy, persistence = (likeliest == after[test]).mean(), (before[test] == after[test]).mean()
        facts = {"trained_cells": cells, "epochs": np.array(epochs), "test": np.array([accuracy, persistence])}
        return network.to_arrays() | scaling.to_arrays() | facts | {"reach": reach}

    @property
    def notes(self) -> tuple[str, ...]:
        accuracy, persistence = 100 * self.arrays["test"]
        tested = (
            f"After {self.epochs} epochs, the likeliest class is right for {accuracy:.1f} % of the test cells; "
            f"{persistence:.1f} % of them did not change."
        )
        lacking = [role for role in CONTINUOUS if not self.study.legend.with_role(role).any()]
        return (tested, *(f'No class has the role "{role}", so the distance to it is no input.' for role in lacking))

    def log_odds(self, cover: np.ndarray, drivers: dict[str, Layer]) -> LogOdds:
        surroundings = Surroundings(self.study, cover)

        def within(rows: slice) -> Score:
            read, around, reach = driver_reader(drivers, rows), surroundings.within(rows), self.arrays["reach"]
            return lambda cells: self.network.logits(
                _inputs(self.scaling, read(cells), cover.ravel()[cells], *around(cells), reach)
            )

        return within

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        grid, demand = self.study.grid, plan.demand

        def advance(move: Move) -> np.ndarray:
            drivers, after = self.drivers(plan.scenario, move.from_year), move.before.copy()
            rules = plan.constraints.during(move.year)
            # At the past pace, all transitions draw on one quota.
            pace = demand.changing_share(move.year - move.from_year) if isinstance(demand, PastPace) else None
            quotas = move.flows.copy() if pace is None else np.array([[round(pace * move.sizes.sum())]])
            wanted = planned_change(quotas, rules) if pace is None else quotas.sum()
            for iteration in range(_MOST_ITERATIONS):
                if wanted < grid.areas.units.max():
                    break
                cells, targets = self._draw(move.before, after, drivers, rules, [seed, move.year, iteration])
                units, one = units_of(cells, grid.areas, grid.width), np.zeros(cells.size, np.uint8)
                rows, columns = (strata_of(cells, move.before, rules), targets) if pace is None else (one, one)
                granted = grant(rows, columns, units, quotas)
                after.ravel()[cells[granted]] = targets[granted]
                placed = units[granted].sum()
                if pace is None and placed < _STALLED * wanted:
                    break
                wanted -= placed
            if pace is not None or not planned_change(quotas, rules):
                return after
            return finish(move, after, quotas, self.log_odds(after, drivers), rules, grid, seed)

        return by_maps(advance)

    def _draw(
        self, before: np.ndarray, cover: np.ndarray, drivers: dict[str, Layer], rules: Constraints, seed: list[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells that draw another class, of those that this step has not changed yet, and those classes."""
        log_odds, can_move, opening = self.log_odds(cover, drivers), rules.allowed.sum(axis=1) > 1, openness(rules)

        def draw(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            def choose(cells: np.ndarray, chance: np.ndarray) -> np.ndarray:
                logits = score(cells)
                weights = np.exp(logits - logits.max(axis=0)) * opening.take(strata_of(cells, before, rules), axis=1)
                return spin(top_three(weights), cover.ravel()[cells], chance)

            score, cells = log_odds(rows), np.flatnonzero((cover[rows] == before[rows]) & (cover[rows] != OUTSIDE))
            cells += rows.start * cover.shape[1]
            if not can_move.all():
                cells = cells[can_move[strata_of(cells, before, rules)]]
            targets = in_batches(choose, cells, np.random.default_rng([*seed, rows.start]).random(cells.size))
            moving = targets != cover.ravel()[cells]
            return cells[moving], targets[moving]

        return shuffled(in_threads(draw, self.study.grid.strips), seed)


@kernel
def top_three(weights: np.ndarray) -> np.ndarray:
    """The (class, cell) `weights`, with 0 for those below each cell's third largest."""
    classes, cells = weights.shape
    first = np.zeros(cells, weights.dtype)
    second, third = first.copy(), first.copy()
    for land in range(classes):
        for cell in range(cells):
            weight = weights[land, cell]
            third[cell] = max(third[cell], min(second[cell], weight))
            second[cell] = max(second[cell], min(first[cell], weight))
            first[cell] = max(first[cell], weight)
    kept = np.empty((classes, cells), weights.dtype)
    for land in range(classes):
        for cell in range(cells):
            kept[land, cell] = weights[land, cell] * (weights[land, cell] >= third[cell])
    return kept


def _inputs(
    scaling: Scaling,
    drivers: np.ndarray,
    land: np.ndarray,
    counts: np.ndarray,
    distances: np.ndarray,
    reach: np.ndarray,
) -> np.ndarray:
    """(input, cell), each from 0 to 1. `reach` is the longest of each distance in training."""
    current = land == np.arange(len(counts), dtype=np.uint8)[:, None]
    blocks = [*scaling.inputs(drivers), current, counts / np.float32(WINDOW_CELLS), np.minimum(distances / reach, 1)]
    return np.concatenate(blocks, dtype=np.float32)
