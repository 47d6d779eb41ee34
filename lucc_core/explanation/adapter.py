"""All that explanations and analysts' learners know of how the engine lays out its inputs and adds up a score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..allocation.bids import UNITS_PER_LOGIT
from ..allocation.constraints import Constraints
from ..allocation.noise import noise_offsets, noise_tile
from ..methods.default import NetworkModel
from ..potential.drift import Lattice
from ..potential.encoding import MISSING, Encoding
from ..potential.inference import static_logits
from ..potential.inputs import assemble_inputs
from ..potential.neighbourhood import count_neighbours
from ..potential.scores import SETTLED_POINTS, Scorer
from ..potential.surface import POINTS_PER_LOGIT, Drift, Surface, Texture
from ..potential.surroundings import BLOCK, WINDOWS
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..simulation.model import Model
from ..study.layers import Layer
from ..study.sources import COMPONENTS
from ..study.study import Study

NEIGHBOURHOOD, SURROUNDINGS = "Neighbourhood (5 × 5)", "Wide surroundings"
RECENT, DRIFT, SETTLED, CHANCE = "Recent change", "Changing drivers", "Time in its class", "Chance"
INCENTIVES = "Planning incentives"
SETTLED_LOG_ODDS = SETTLED_POINTS / POINTS_PER_LOGIT


class Features:
    """A row for each of the network's inputs, then one for each class's count among the neighbours.

    Attributes
    ----------
    names, rows
        The name of each row, and the rows of each of the study's drivers.
    drivers
        The study's drivers that make up each driver as people think of it: a direction has two.
    groups
        The rows of each of `drivers`, of the surroundings and of the neighbourhood.
    """

    def __init__(self, study: Study, encodings: list[Encoding]) -> None:
        self.study, self.encodings = study, dict(zip(study.drivers, encodings, strict=True))
        lands = study.legend.names
        self.names = [f"{land} in {BLOCK * window} × {BLOCK * window}" for window in WINDOWS for land in lands]
        surroundings = np.arange(len(self.names))
        self.own_class = self._add([f"is {land}" for land in lands])
        self.rows = {name: self._add(self._input_names(name)) for name in study.drivers}
        self.neighbours = self._add([f"{land} neighbours" for land in lands])
        self.drivers: dict[str, list[str]] = {}
        for name in study.drivers:
            self.drivers.setdefault(self._direction_of(name) or name, []).append(name)
        self.groups = {name: np.hstack([self.rows[part] for part in parts]) for name, parts in self.drivers.items()}
        self.groups |= {SURROUNDINGS: surroundings, NEIGHBOURHOOD: self.neighbours}

    def assemble(
        self, surroundings: np.ndarray, cover: np.ndarray, cells: np.ndarray, classes: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """(feature, cell) for `cells` of `cover`, if they had `classes` and the encoded drivers `codes`."""
        inputs = assemble_inputs(surroundings, cells, cover.shape[1], classes, codes, list(self.encodings.values()))
        return np.vstack([inputs, count_neighbours(cover, cells, len(self.study.legend)).T])

    def on_map(
        self, scorer: Scorer, cover: np.ndarray, cells: np.ndarray, classes: np.ndarray, codes: np.ndarray | None = None
    ) -> np.ndarray:
        """The features of sorted `cells` as a run sees them: only the neighbours come from `cover`."""
        codes = scorer.drivers.take(scorer.ranks(cells), axis=1) if codes is None else codes
        return self.assemble(scorer.surroundings, cover, cells, classes, codes)

    def of_value(self, driver: str, value: float) -> np.ndarray:
        """What the `rows` of a driver hold where it has `value`."""
        encoding = self.encodings[driver]
        return encoding.inputs[encoding.encode(np.array([value]))[0]]

    def categories(self, driver: str) -> np.ndarray:
        """The values of a categorical driver that have an input of their own."""
        return self.encodings[driver].edges[::2]

    def _add(self, names: list[str]) -> np.ndarray:
        self.names += names
        return np.arange(len(self.names) - len(names), len(self.names))

    def _input_names(self, name: str) -> list[str]:
        categorical = self.study.drivers[name].categorical
        names = [f"{name} = {value:.12g}" for value in self.categories(name)] if categorical else [name]
        return names + [f"{name} missing"] * bool(self.encodings[name].inputs[MISSING].any())

    def _direction_of(self, name: str) -> str | None:
        stem, _, way = name.rpartition("_")
        parts = [self.encodings.get(f"{stem}_{other}") for other in COMPONENTS]
        paired = all(part is not None and np.abs(part.edges).max() <= 1 + 1e-6 for part in parts)
        return stem if way in COMPONENTS and paired and stem not in self.encodings else None


@dataclass(frozen=True)
class Lens:
    """A model's score, open to inspection.

    Attributes
    ----------
    logits
        From the features of cells of one class, and that class, to (class, cell) log odds.
    table
        The neighbourhood table that is added to them.
    """

    model: Model
    features: Features
    logits: Callable[[np.ndarray, int], np.ndarray]
    table: np.ndarray
    scorer: Callable[[], Scorer]
    texture: Callable[[], Texture]
    drift: Callable[[Mapping[str, Layer]], Drift]

    def log_odds(self, features: np.ndarray, source: int, target: int) -> np.ndarray:
        """Of turning into `target` rather than staying, up to a constant."""
        logits = self.logits(np.ascontiguousarray(features), source)
        counts = features[self.features.neighbours[[target, source]]].astype(int)
        around = self.table[source, target, counts[0]] - self.table[source, source, counts[1]]
        return np.asarray(logits[target] - logits[source] + around, np.float64)


class StepLens:
    """The terms of the score that allocation gave to some sorted `cells`, all of one class, in one step."""

    def __init__(
        self,
        lens: Lens,
        cover: np.ndarray,
        cells: np.ndarray,
        scenario: Scenario,
        years: tuple[int, int],
        seed: int,
        rules: Constraints,
    ) -> None:
        """`cover` and the zone map of `rules` are on the grid of the lens's study."""
        study = self._study = lens.model.study
        texture = lens.texture().after(years[1] - study.start_year)
        surface = Surface(lens.table, texture).dispersed(scenario.dispersal)
        self.lens, self._noise = replace(lens, table=surface.table), noise_tile(surface.texture)
        self._cells, self._classes = cells, cover.ravel()[cells]
        self.source, self.features = (
            int(self._classes[0]),
            lens.features.on_map(lens.scorer(), cover, cells, self._classes),
        )
        rules = rules.during(years[1])
        strata = rules.zones_of(cells).astype(int) * rules.classes + self.source
        self._bonus = rules.bonus[strata] if rules.incentives else None
        self._offsets = noise_offsets(len(study.legend), seed, study.start_year)
        changed = changed_drivers(study, scenario, years[0])
        self._drift = lens.drift(changed) if changed else None

    def added(self, target: int) -> dict[str, np.ndarray]:
        """What is added to the log odds of the features, by name."""
        rows, columns = np.divmod(self._cells, self._study.grid.width)
        terms = {}
        if isinstance(self.lens.model, NetworkModel):
            terms[RECENT] = self._recent[target]
        if self._drift is not None:
            blocks = rows >> self._drift.shift, columns >> self._drift.shift
            terms[DRIFT] = self._drift.points[target, *blocks, self.source] / POINTS_PER_LOGIT
        if self._bonus is not None:
            terms[INCENTIVES] = self._bonus[:, target]
        if (going_back := self._study.start_cover.ravel()[self._cells] == target).any():
            terms[SETTLED] = -SETTLED_LOG_ODDS * going_back
        (down, across), side = self._offsets[target], len(self._noise)
        return terms | {CHANCE: self._noise[(rows + down) % side, (columns + across) % side] / UNITS_PER_LOGIT}

    @cached_property
    def _recent(self) -> np.ndarray:
        """The stored score less the network's, so it also holds the rounding to a tenth."""
        scorer, logits = self.lens.scorer(), self.lens.logits(self.features, self.source)
        stored = scorer.score(self._cells, scorer.ranks(self._cells), self._classes) / POINTS_PER_LOGIT
        return stored - (logits - logits[self.source]).clip(-127 / POINTS_PER_LOGIT, 127 / POINTS_PER_LOGIT)


def lens_of(model: Model) -> Lens | None:
    """None for a model whose score cannot be taken apart."""
    if not isinstance(model, NetworkModel):
        return getattr(model, "lens", None)
    weights, classes = model.weights, len(model.study.legend)
    return Lens(
        model,
        Features(model.study, weights.encodings),
        lambda features, _source: static_logits(weights, features[:-classes]),
        weights.table,
        lambda: model.scorer,
        lambda: model.texture,
        lambda changed: model._lattice.drift(changed),
    )


def lattice_scored_by(scorer: Scorer, names: list[str], points: Callable[..., np.ndarray]) -> Lattice:
    """The engine's lattice for changing drivers, with `points(cells, classes, encoded drivers)` as its score."""

    class Rescored(Scorer):
        def score(
            self, cells: np.ndarray, ranks: np.ndarray, classes: np.ndarray, drivers: np.ndarray | None = None
        ) -> np.ndarray:
            return points(cells, classes, drivers)

    return Lattice(Rescored(**{field.name: getattr(scorer, field.name) for field in fields(Scorer)}), names)
