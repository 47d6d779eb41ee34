"""Potentials from any classifier that has `fit` and `predict_proba`."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from ..cache import digest
from ..errors import InputError
from ..explanation.adapter import SETTLED_LOG_ODDS, Features, Lens, lattice_scored_by
from ..potential.drift import Lattice
from ..potential.examples import draw_examples
from ..potential.neighbourhood import RADIUS
from ..potential.scores import Scorer
from ..potential.settings import Settings
from ..potential.surface import Drift, Strip, Texture, to_points
from ..potential.weights import Weights
from ..progress import track
from ..scenario import Scenario
from ..simulation.conditions import changed_drivers
from ..study.study import Study
from .supplied import SuppliedModel

FEWEST_EXAMPLES = 10
_TEXTURE = Texture(0.2, 0.6)
_LEAST_CHANCE = 1e-5
_BATCH = 100_000
_WITNESSES = 500
# Nothing says that a classifier can be called from two threads.
_PREDICTING = Lock()


@dataclass(frozen=True)
class Fitted:
    """The classifier of one class's cells. Its label n stands for the class `outcomes[n]`."""

    learner: Any
    outcomes: np.ndarray
    sampled_odds: np.ndarray

    def logits(self, table: pd.DataFrame) -> np.ndarray:
        """(outcome, cell) log chances, less those that the drawing of the sample alone would give."""
        with _PREDICTING:
            chances = np.asarray(self.learner.predict_proba(table), np.float32)
        if chances.shape != (len(table), self.outcomes.size) or not (np.isfinite(chances) & (chances >= 0)).all():
            raise InputError(
                f"{type(self.learner).__name__}.predict_proba gave an array of shape {chances.shape}. It must hold a "
                f"probability from 0 to 1 for each of {len(table)} rows and {self.outcomes.size} labels."
            )
        by_label = np.argsort(getattr(self.learner, "classes_", self.outcomes))
        return np.log(chances.T[by_label] + np.float32(_LEAST_CHANCE)) - self.sampled_odds[:, None]


class LearnerModel(SuppliedModel):
    """Made by ``fit(study, learner=...)``. `fitted` holds a clone for each class that changed often enough."""

    method = "learner"
    reach = RADIUS

    def __init__(self, study: Study, sampled: Weights, fitted: dict[int, Fitted], witnesses: np.ndarray) -> None:
        known = np.zeros((len(study.legend),) * 2, bool)
        for land, one in fitted.items():
            known[land, one.outcomes] = True
        super().__init__(study, known)
        self.fitted, self._sampled, self._witnesses = fitted, sampled, witnesses

    @classmethod
    def fit(cls, study: Study, learner: Any, settings: Settings, seed: int) -> "LearnerModel":
        if isinstance(learner, type) or not all(hasattr(learner, name) for name in ("fit", "predict_proba")):
            raise InputError(
                f"The learner {learner!r} is no object with `fit` and `predict_proba`. "
                "Give a classifier, such as RandomForestClassifier()."
            )
        examples, classes = draw_examples(study, settings, seed), len(study.legend)
        layout, features = Features(study, examples.encodings), np.hstack([examples.inputs, examples.neighbours]).T
        fitted = {}
        for land in track(range(classes), "Training the learner"):
            counts = np.bincount(examples.after[examples.before == land], minlength=classes)
            outcomes = np.flatnonzero(counts >= FEWEST_EXAMPLES)
            if land in outcomes and outcomes.size > 1:
                chosen, clone = (examples.before == land) & np.isin(examples.after, outcomes), _clone(learner, seed)
                clone.fit(_table(layout, features[:, chosen]), outcomes.searchsorted(examples.after[chosen]))
                fitted[land] = Fitted(clone, outcomes, np.log(counts[outcomes], dtype=np.float32))
        no_network = np.zeros((classes, 0), np.float32)
        sampled = Weights(examples.encodings, [], no_network, no_network, np.unique(examples.cells))
        return cls(study, sampled, fitted, features[:, :: 1 + features.shape[1] // _WITNESSES].copy())

    @cached_property
    def digest(self) -> str:
        """A classifier has no bytes that are sure to repeat, so its answers stand for it."""
        return digest(self.known, [self._logits(self._witnesses, land).round(3) for land in self.fitted])

    @property
    def trained_cells(self) -> np.ndarray:
        return self._sampled.trained_cells

    @cached_property
    def lens(self) -> Lens:
        layout = Features(self.study, self._sampled.encodings)
        return Lens(
            self,
            layout,
            self._logits,
            self.table,
            lambda: self._scorer,
            lambda: _TEXTURE,
            lambda now: self._lattice.drift(now),
        )

    @cached_property
    def _start_strips(self) -> list[Strip]:
        _ = self._scorer  # here, where its progress is reported, and not in the first thread that needs it
        return super()._start_strips

    def points(self, cover: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return self._points(cover, cells, cover.ravel()[cells], None)

    def potential(self, target: int) -> np.ndarray:
        history = self.study.history
        counts = history.changes[history.intervals[-1]].cells + 0.5
        usual = np.log(counts[:, target] / counts.diagonal(), dtype=np.float32)
        return super().potential(target) + usual.take(self.study.start_cover, mode="clip")

    def texture(self, years: int) -> Texture:
        return _TEXTURE.after(years)

    def drift(self, scenario: Scenario, year: int) -> Drift:
        changed = changed_drivers(self.study, scenario, year)
        return self._lattice.drift(changed) if changed else Drift()

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer.read(self.study, self._sampled)

    @cached_property
    def _lattice(self) -> Lattice:
        start = self.study.start_cover
        return lattice_scored_by(self._scorer, list(self.study.drivers), lambda *cells: self._points(start, *cells))

    def _points(
        self, cover: np.ndarray, cells: np.ndarray, classes: np.ndarray, codes: np.ndarray | None
    ) -> np.ndarray:
        logits = np.zeros((len(self.known), cells.size), np.float32)
        for land in self.fitted:
            own = np.flatnonzero(classes == land)
            for first in range(0, own.size, _BATCH):
                at = own[first : first + _BATCH]
                some = None if codes is None else codes[:, at]
                features = self.lens.features.on_map(self._scorer, cover, cells[at], classes[at], some)
                logits[:, at] = self._logits(features, land)
        # New land looks like classification flicker to a learner, which would turn it straight back.
        began = self.study.start_cover.ravel()[cells]
        moved = np.flatnonzero(began != classes)
        logits[began[moved], moved] -= SETTLED_LOG_ODDS
        return to_points(logits, classes)

    def _logits(self, features: np.ndarray, source: int) -> np.ndarray:
        logits = np.zeros((len(self.known), features.shape[1]), np.float32)
        if one := self.fitted.get(source):
            answers = one.logits(_table(self.lens.features, features))
            logits[one.outcomes] = answers - answers[one.outcomes.searchsorted(source)]
        return logits


def _table(layout: Features, features: np.ndarray) -> pd.DataFrame:
    """The features under their names, without the cell's own class: each class has its own classifier."""
    kept = np.delete(np.arange(len(features)), layout.own_class)
    return pd.DataFrame(features[kept].T, columns=[layout.names[row] for row in kept], copy=False)


def _clone(learner: Any, seed: int) -> Any:
    """A copy to fit. One of scikit-learn's forgets any earlier fit, and is seeded wherever it is not yet."""
    if not hasattr(learner, "__sklearn_clone__"):
        return deepcopy(learner)
    clone = learner.__sklearn_clone__()
    unseeded = [name for name, value in clone.get_params().items() if name.endswith("random_state") and value is None]
    return clone.set_params(**dict.fromkeys(unseeded, seed % 2**32))
