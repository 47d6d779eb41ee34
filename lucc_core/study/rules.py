"""What may change into what, where, and at what cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cache import digest
from .layers import Layer


@dataclass(frozen=True)
class Restriction:
    """Where `layer` holds one of `values`, no cell may turn into a class that `bars` marks."""

    name: str
    layer: Layer
    values: Sequence[float]
    bars: np.ndarray

    def covers(self, rows: slice) -> np.ndarray:
        return np.isin(self.layer.read(rows), self.values)


@dataclass(frozen=True)
class Rules:
    """Rows of both matrices are the class that is left, and columns the class that is entered.

    Attributes
    ----------
    forbidden
        Transitions that never happen: not in one step, and not from the start map by way of a third class.
    costs
        From 0 to 1. A transition's flow is weighted by 1 − cost, so a cost of 1 rules it out within a step.
    """

    forbidden: np.ndarray
    costs: np.ndarray
    restrictions: tuple[Restriction, ...] = ()

    @property
    def digest(self) -> str:
        areas = [(area.layer.digest, area.values, area.bars) for area in self.restrictions]
        return digest(self.forbidden, self.costs, areas)

    @classmethod
    def none(cls, classes: int) -> "Rules":
        return cls(np.zeros((classes, classes), bool), np.zeros((classes, classes)))
