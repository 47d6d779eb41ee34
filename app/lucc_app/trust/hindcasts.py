"""Hindcasts and their replays, each computed once for all visitors."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import lucc_core as lucc
from lucc_core.assessment import Assessment, Frame, Hindcast, compare
from lucc_core.assessment.hindcast import Totals
from lucc_core.methods.fitting import METHODS

from ..tasks import Task, shared_task

_KEPT = 4


@dataclass(frozen=True)
class Recipe:
    """How a model is fitted, as arguments of `lucc.fit`."""

    method: str = "default"
    by: str | None = None
    settings: Any = field(default=None, hash=False)

    @classmethod
    def of(cls, model: lucc.Model) -> "Recipe":
        if model.method not in METHODS:
            raise lucc.InputError(
                "A model with your own learner or potentials cannot be fitted again here. Use lucc.validate for it."
            )
        return cls(model.method, model.by, model.settings)


class Replay:
    """The frames of a hindcast, by year. The first is there at once; `task` adds the rest, and gives the last score."""

    def __init__(self, hindcast: Hindcast, totals: Totals) -> None:
        self.hindcast, self.years = hindcast, list(hindcast.plans[totals].years[1:])
        self.frames: dict[int, Frame] = {}
        self._coming = hindcast.replay(totals)
        self._keep(next(self._coming))
        self.task = Task("Simulating the hindcast", self._finish)

    @property
    def reached(self) -> int:
        return self.years[len(self.frames) - 1]

    def resume(self) -> None:
        """Go on, if it stopped because nobody was watching."""
        self.task.deserted = False
        if self.task.done and self.task.result is None and not self.task.problem:
            self.task = Task("Simulating the hindcast", self._finish)

    def _keep(self, frame: Frame) -> None:
        if not frame.provisional:
            # The final verdict compares blocks, which must not be left to the event loop.
            _ = frame.assessment.by_resolution
        self.frames[frame.year] = frame

    def _finish(self) -> Assessment | None:
        for frame in self._coming:
            self._keep(frame)
            if frame.provisional and self.task.deserted:
                return None
        return self.frames[self.years[-1]].assessment


@shared_task("Fitting on the earlier maps", keep=_KEPT)
def hindcasting(study: lucc.Study, recipe: Recipe, start: int, end: int, seed: int) -> Hindcast:
    return lucc.validate(study, start=start, end=end, seed=seed, **vars(recipe))


# A replay holds a map for each year, so it lives only while a page has it.
@shared_task("Simulating the first year", keep=0)
def replaying(hindcast: Hindcast, totals: Totals) -> Replay:
    return Replay(hindcast, totals)


@shared_task("Ranking the potentials", keep=_KEPT)
def ranking(hindcast: Hindcast) -> pd.DataFrame:
    return hindcast.auc


@shared_task("Comparing the methods", keep=16)
def comparing(study: lucc.Study, start: int, end: int, seed: int) -> pd.DataFrame:
    return compare(study, start=start, end=end, seed=seed).table
