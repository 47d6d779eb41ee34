"""A model for each zone."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from ..allocation.constraints import Constraints, lay_out_rules
from ..cache import digest
from ..demand.base import Demand
from ..errors import InputError
from ..simulation.course import Automaton
from ..simulation.model import Model
from ..simulation.plan import Plan
from ..simulation.run import Run
from ..study.regions import Region, regions_of
from ..study.study import Study

FEWEST_CHANGES = 100


class ZonedModel(Model):
    """Made by ``fit(study, by=...)``. `models` is by region; one with too little change has the study's model."""

    def __init__(self, study: Study, models: Mapping[Region, Model], demand: Callable[[], Demand]) -> None:
        super().__init__(study)
        self.models, self._make_demand = dict(models), demand
        region, model = next(iter(models.items()))
        self.method, self.settings, self.by = model.method, model.settings, region.by

    @classmethod
    def fit(
        cls, study: Study, by: str, fit_one: Callable[[Study], Model], demand: Callable[[], Demand]
    ) -> "ZonedModel":
        models, shared = {}, None
        for region in regions_of(study, by):
            history = region.study.history
            change = history.changes[history.intervals[-1]].cells
            if change.sum() - change.trace() >= FEWEST_CHANGES:
                models[region] = fit_one(region.study)
            else:
                models[region] = shared = shared or fit_one(study)
        return cls(study, models, demand)

    @cached_property
    def digest(self) -> str:
        return digest([(region.inside, model.digest) for region, model in self.models.items()])

    @property
    def notes(self) -> tuple[str, ...]:
        borrowed = f"Fewer than {FEWEST_CHANGES} cells changed, so it uses the model of the whole study."
        return tuple(
            f"{region.name}: {note}"
            for region, model in self.models.items()
            for note in ([borrowed] if model.study is self.study else model.notes)
        )

    @cached_property
    def trained_cells(self) -> np.ndarray:
        cells = []
        for region, model in self.models.items():
            rows, columns = np.divmod(model.trained_cells, model.study.grid.width)
            top, left = (0, 0) if model.study is self.study else (region.rows.start, region.columns.start)
            cells.append((rows + top) * self.study.grid.width + columns + left)
        return np.unique(np.concatenate(cells))

    @cached_property
    def demand(self) -> Demand:
        return self._make_demand()

    @cached_property
    def constraints(self) -> Constraints:
        return lay_out_rules(self.study, tuple(self.models))

    def potential(self, target: int) -> np.ndarray:
        odds = np.full(self.study.grid.shape, np.nan, np.float32)
        for region in self.models:
            np.copyto(odds[region.rows, region.columns], self.within(region).potential(target), where=region.inside)
        return odds

    def prepare(self) -> Model:
        return self

    def on(self, study: Study) -> Model:
        raise InputError(
            "A model that was fitted by zone runs only from the last map, so its hindcast needs three maps. "
            "Fit it without `by`."
        )

    def within(self, region: Region) -> Model:
        own = next(own for own in self.models if own.code == region.code)
        return self.models[own].within(own)

    def start(self, plan: Plan, *, seed: int = 0) -> Run:
        if plan.constraints.by != self.constraints.by:
            first, second, last = *plan.years[:2], plan.years[-1]
            plan = self.plan(plan.scenario, to=last, step=second - first, demand=plan.demand)
        return super().start(plan, seed=seed)

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        return self.automaton_by_zone(plan, seed)
