"""The Land Change Modeler as Shoyama (2021) used it: transition potentials, Markov quantities and ranked allocation."""

from functools import cached_property

import numpy as np
import pandas as pd

from ..allocation.flows import fit_flows
from ..cache import Arrays
from ..demand.base import Demand
from ..demand.markov import DominantMarkov, Markov
from ..demand.shares import ratio
from ..errors import InputError
from ..kernels.parallel import kernel
from ..planning.assumptions import conversion_costs
from ..potential.neighbourhood import NEIGHBOURS, count_neighbours
from ..simulation.course import Automaton, Move, by_maps
from ..simulation.plan import Plan, favoured
from ..study.layers import Layer
from ..study.study import Study
from .published import LogOdds, PublishedModel, Score
from .ranking import place_by_rank
from .samples import draw_cells, driver_reader, sample_drivers, split
from .scaling import Scaling, evidence_likelihood
from .settings import LcmSettings

HIDDEN = 16
NOT_MODELLED = -30.0
"""The log odds of a transition that was not selected."""
# Allocation ranks to a tenth of a score. Stretching the log odds keeps weak potentials apart.
_STRETCH = 2
# The yearly rate of a transition that only the class totals can call for.
_LAST_RESORT = 1e-7


def select_transitions(study: Study, settings: LcmSettings) -> np.ndarray:
    """(from, to): whether a transition of the last interval is modelled. None is that the rules forbid."""
    years, legend = study.history.intervals[-1], study.legend
    possible = ~study.rules.forbidden & (study.rules.costs < 1) & ~np.eye(len(legend), dtype=bool)
    moved, selected = study.history.changes[years].units * possible, np.zeros(possible.shape, bool)
    for left, entered in settings.transitions:
        pair = legend.index(left), legend.index(entered)
        if not moved[pair]:
            raise InputError(
                f"The transition from {legend[pair[0]].name} to {legend[pair[1]].name} cannot be modelled: it did not "
                f"occur in {years[0]}–{years[1]}, or the rules forbid it. Remove it from `transitions`."
            )
        selected[pair] = True
    if not settings.transitions:
        order = np.argsort(-moved, axis=None, kind="stable")
        larger = np.cumsum(moved.ravel()[order]) - moved.ravel()[order]
        selected.ravel()[order] = larger < settings.change_share * moved.sum()
    return selected


class LcmModel(PublishedModel):
    """One perceptron has an output for each selected transition, and for the persistence of each class they leave."""

    method = "lcm"
    demand_by_zone = True
    settings: LcmSettings

    @classmethod
    def default_demand(cls, study: Study, settings: LcmSettings | None = None) -> Demand:
        return DominantMarkov(study.history, transitions=select_transitions(study, settings or LcmSettings()))

    @classmethod
    def learn(cls, study: Study, settings: LcmSettings, seed: int) -> Arrays:
        from .training import train  # torch takes seconds to import

        years, classes = study.history.intervals[-1], len(study.legend)
        change, selected = study.history.changes[years], select_transitions(study, settings)
        outcomes = selected | np.diag(selected.any(axis=1) if selected.any() else np.ones(classes, bool))
        rates = np.minimum(outcomes * settings.samples / np.maximum(change.cells, 1), 1)
        first = study.cover(years[0])
        cells = draw_cells(study, first, study.start_cover, rates, seed)
        before, after = first.ravel()[cells], study.start_cover.ravel()[cells]
        drivers = sample_drivers(study, years[0], cells)
        # Each sampled cell stands for 1 / rate cells of the map.
        scaling = Scaling.learn(study, drivers, changed=(before != after) / rates[before, after])
        evidence = evidence_likelihood(np.arange(classes), (change.units * selected).sum(axis=1), classes)
        output_of = np.where(outcomes, outcomes.cumsum().reshape(classes, classes) - 1, -1)
        sources = np.nonzero(outcomes)[0]
        training, validation = split(cells.size, [0.5, 0.5], seed)
        network, epochs = train(
            lambda chosen: _inputs(scaling, drivers[:, chosen], evidence[before[chosen]]),
            output_of[before, after],
            sizes=[HIDDEN, sources.size],
            training=training,
            watched=validation,
            learning_rate=0.01,
            batch=int(np.clip(training.size // 100, 32, 1024)),
            epochs=500,
            patience=6,
            seed=seed,
            rivals=sources[:, None] == sources,
        )
        # Rare transitions have fewer samples. Without that handicap, 0.5 means as like change as like persistence.
        drawn = np.log(np.maximum(change.cells * rates, 1))[outcomes]
        network.layers[-1][:, -1] -= drawn.astype(np.float32)
        chain = DominantMarkov(study.history, transitions=selected)
        facts = {"trained_cells": cells, "epochs": np.array(epochs), "km2": change.km2, "annual": chain.annual}
        return network.to_arrays() | scaling.to_arrays() | facts | {"evidence": evidence, "output_of": output_of}

    @cached_property
    def selected(self) -> np.ndarray:
        """(from, to): whether the transition is modelled."""
        return (self.arrays["output_of"] >= 0) & ~np.eye(len(self.study.legend), dtype=bool)

    @property
    def transitions(self) -> pd.DataFrame:
        """The modelled transitions, largest first: `from, to, area_km2` in the calibration interval."""
        names, pairs = np.array(self.study.legend.names), np.nonzero(self.selected)
        table = pd.DataFrame({"from": names[pairs[0]], "to": names[pairs[1]], "area_km2": self.arrays["km2"][pairs]})
        return table.sort_values("area_km2", ascending=False, ignore_index=True)

    @property
    def notes(self) -> tuple[str, ...]:
        km2 = self.arrays["km2"]
        share = 100 * km2[self.selected].sum() / ((km2.sum() - km2.trace()) or 1)
        return (f"{self.selected.sum()} transitions are modelled. They hold {share:.1f} % of the last change.",)

    def log_odds(self, cover: np.ndarray, drivers: dict[str, Layer]) -> LogOdds:
        output_of, evidence = self.arrays["output_of"], self.arrays["evidence"]

        def within(rows: slice) -> Score:
            read = driver_reader(drivers, rows)

            def score(cells: np.ndarray) -> np.ndarray:
                land = cover.ravel()[cells]
                logits = self.network.logits(_inputs(self.scaling, read(cells), evidence.take(land)))
                return _against_staying(logits, land, output_of)

            return score

        return within

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        grid, classes, costs = self.study.grid, len(self.study.legend), self.study.rules.costs
        # The past rates already reflect the study's costs, so only an edit weighs on them.
        ease = ratio(1 - conversion_costs(self.study, plan.scenario), 1 - costs, otherwise=1)
        annual = plan.demand.annual if isinstance(plan.demand, Markov) else self.arrays["annual"]

        def advance(move: Move) -> np.ndarray:
            years, cover, rules = move.year - move.from_year, move.before, plan.constraints.during(move.year)
            rates = (np.linalg.matrix_power(annual, years) + _LAST_RESORT * years) * (1 - np.eye(classes))
            if not isinstance(plan.demand, Markov) or isinstance(plan.demand, DominantMarkov):
                # A power of the matrix also holds detours through a third class, which have no potential.
                rates = np.where(self.selected, rates, np.minimum(rates, _LAST_RESORT * years))
            strata = move.flows.sum(axis=1)
            expected = favoured(rates * ease * move.sizes[:, None], strata, rules)
            flows = fit_flows(strata, rules.allowed, move.flows.sum(axis=0), expected)
            log_odds = self.log_odds(cover, self.drivers(plan.scenario, move.from_year))
            wanted = flows.reshape(-1, classes, classes).any(axis=0)
            lacks_potential = (wanted & ~self.selected & ~np.eye(classes, dtype=bool)).any(axis=1)

            def within(rows: slice) -> Score:
                modelled = log_odds(rows)

                def score(cells: np.ndarray) -> np.ndarray:
                    doubtful = np.flatnonzero(lacks_potential.take(cover.ravel()[cells]))
                    odds = modelled(cells) * _STRETCH
                    _favour_edges(odds, doubtful, count_neighbours(cover, cells[doubtful], classes))
                    return odds

                return score

            return place_by_rank(cover, flows, within, rules, grid, seed=seed, year=move.year)

        return by_maps(advance)


@kernel
def _against_staying(logits: np.ndarray, classes: np.ndarray, output_of: np.ndarray) -> np.ndarray:
    """(class, cell) log odds from the network's (output, cell) logits."""
    odds = np.full((len(output_of), classes.size), NOT_MODELLED, np.float32)
    for cell, land in enumerate(classes):
        for target in range(len(output_of)):
            if output_of[land, target] >= 0:
                odds[target, cell] = logits[output_of[land, target], cell] - logits[output_of[land, land], cell]
        odds[land, cell] = 0
    return odds


@kernel
def _favour_edges(odds: np.ndarray, places: np.ndarray, neighbours: np.ndarray) -> None:
    """A transition without a potential goes beside land of its new class: it scores from −2 to 2 by `neighbours`."""
    for target in range(len(odds)):
        for at, place in enumerate(places):
            if odds[target, place] == NOT_MODELLED * _STRETCH:
                odds[target, place] = neighbours[at, target] * (4 / NEIGHBOURS) - 2


def _inputs(scaling: Scaling, drivers: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    return np.concatenate([*scaling.inputs(drivers), evidence[None]], dtype=np.float32)
