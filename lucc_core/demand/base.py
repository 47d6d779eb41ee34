"""The interface between a source of class totals and the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..errors import require
from ..scenario import LEVERS, Scenario
from ..study.history import History


@dataclass(frozen=True)
class Request:
    """The area that each class should have, in the legend's order. It sums to the mapped area.

    `limits` says, in plain sentences without a year that varies by step, where a lever asked for more than the
    demand model could give.
    """

    areas_km2: np.ndarray
    limits: tuple[str, ...] = ()


Projection = Callable[[int, int, np.ndarray], Request]
"""Called for each step in turn with its first year, its last year, and the map's areas in km² in the first."""


def checked_history(history: History) -> History:
    require(history, History, "Give study.history.")
    return history


class Demand(ABC):
    """A source of class totals for one study. It holds no state of a run, so sessions can share it."""

    name: ClassVar[str]
    binding: ClassVar[bool] = True
    """Whether totals that the rules do not allow are refused. If not, the run goes as far as it can."""
    notes: tuple[str, ...] = ()
    """What was assumed or adjusted, for the user."""

    @abstractmethod
    def project(self, scenario: Scenario) -> Projection:
        """Begin one run under `scenario`."""

    @property
    def last_year(self) -> int | None:
        """The last year that it has totals for, if there is one."""
        return None

    @property
    def idle_levers(self) -> dict[str, str]:
        """The levers that cannot act, each with the reason."""
        return dict.fromkeys(LEVERS, f"The class totals come from {self.name}, which takes no levers.")
