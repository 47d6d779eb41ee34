"""The four tables of assumptions: what each shows of a scenario, and what an edit of a cell does to it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from lucc_core import InputError, Markov, Scenario
from lucc_core.demand.system_dynamics import SystemDynamics
from lucc_core.planning.assumptions import conversion_costs, demand_under

from ..session.simulation import Simulation
from ..views.table import Cell

Rows = tuple[list[str], list[list[Cell]]]

_SHARED = {
    "urban_population": "Urban land's answer to population",
    "urban_development": "Urban land's answer to development",
    "urban_food": "Urban land's answer to the need for farmland",
    "food_warming": "Share of the harvest lost for each °C",
    "development_scale": "Log growth of GDP over which development levels off",
    "adjustment_per_year": "Part of the gap to its target that an area closes in a year",
}
_ON_TREND = {
    "cropland_food": "Cropland's answer to the need for farmland",
    "trend_kept_per_year": "Part of the past trend that is left a year later",
}
_ON_PRESET = {
    "forest_policy": "Forest's answer to its target",
    "forest_development": "Forest's answer to development",
    "forest_food": "Forest's answer to the need for farmland",
    "bamboo_development": "Bamboo's answer to development",
    "bamboo_warming": "Bamboo's answer to warming",
    "conifer_warming": "Conifers' answer to warming",
    "conifer_policy": "Conifers' answer to the forest target",
    "water_fish": "Water's answer to the need for fish",
}


def parsed_number(text: str) -> float:
    """As typed, with a point for decimals. A comma is refused, since 1,500 has two meanings.

    >>> parsed_number(" −0.5 ")
    -0.5
    """
    try:
        if math.isfinite(number := float(text.replace("−", "-"))):
            return number
    except ValueError:
        pass
    raise InputError(f"{text!r:.40} is not a number. Write it like 1500 or 0.25.")


class Sheet(ABC):
    """`setting` is the scenario's, and `reading` says what the table means."""

    setting: str
    reading: str

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._study, self._names = simulation, simulation.study, simulation.study.legend.names

    @abstractmethod
    def rows(self, scenario: Scenario) -> Rows: ...

    @abstractmethod
    def edited(self, scenario: Scenario, row: int, column: int, number: float) -> Any:
        """The setting, with `number` in a cell of the table."""

    def _by_name(self, edits: dict[str, float]) -> dict[str, float]:
        """A scenario from a file may name classes by code."""
        return {self._names[self._study.legend.index(key)]: value for key, value in edits.items()}


class Coefficients(Sheet):
    setting = "coefficients"
    reading = "An answer is the change in a class's log odds for one unit of a pressure. Zero cuts the link."

    def _labels(self) -> dict[str, str]:
        if not isinstance(demand := self._simulation.demand, SystemDynamics):
            return {}
        return _SHARED | (_ON_PRESET if demand.preset else _ON_TREND)

    def rows(self, scenario: Scenario) -> Rows:
        edits, rows = scenario.coefficients or {}, []
        for name, label in self._labels().items():
            own = getattr(self._simulation.demand.coefficients, name)  # type: ignore[attr-defined]
            entry = Cell("input", f"{edits.get(name, own):g}", label, name in edits)
            rows.append([Cell("text", label), entry, Cell("number", f"{own:g}")])
        return ["Coefficient", "Value", "The study's"], rows

    def edited(self, scenario: Scenario, row: int, column: int, number: float) -> Any:
        return (scenario.coefficients or {}) | dict.fromkeys(list(self._labels())[row : row + 1], number)


class _FromTo(Sheet):
    _scale = 1

    @abstractmethod
    def _values(self, scenario: Scenario) -> np.ndarray: ...

    def _edits(self, scenario: Scenario) -> dict[str, dict[str, float]]:
        given = getattr(scenario, self.setting) or {}
        return {self._names[self._study.legend.index(left)]: self._by_name(row) for left, row in given.items()}

    def rows(self, scenario: Scenario) -> Rows:
        values, edits = self._scale * self._values(scenario), self._edits(scenario)

        def cells(row: int, left: str) -> Iterable[Cell]:
            for column, entered in enumerate(self._names):
                text = f"{round(values[row, column], 5):.4g}"
                if column == row:
                    yield Cell("number", text if self._scale > 1 else "")
                elif self._study.rules.forbidden[row, column]:
                    yield Cell("number", "never")
                else:
                    yield Cell("input", text, f"{left} to {entered}", entered in edits.get(left, {}))

        rows = [[Cell("text", left), *cells(row, left)] for row, left in enumerate(self._names)]
        return ["From ↓ to →", *self._names], rows

    def edited(self, scenario: Scenario, row: int, column: int, number: float) -> Any:
        if not 0 <= number <= self._scale:
            raise InputError(f"This cannot be {number:g}. Use a number from 0 to {self._scale}.")
        edits = self._edits(scenario)
        edits.setdefault(self._names[row], {})[self._names[column - 1]] = number / self._scale
        return edits


class Costs(_FromTo):
    setting = "costs"
    reading = "How hard each change is, from 0, free, to 1, ruled out. Costs decide which class gives up its land."

    def _values(self, scenario: Scenario) -> np.ndarray:
        return conversion_costs(self._study, scenario)


class Matrix(_FromTo):
    setting, _scale = "matrix", 100
    reading = "The % of a class that changes in a year. Once edited, it sets the areas instead of the levers."

    def _values(self, scenario: Scenario) -> np.ndarray:
        demand = demand_under(self._study, scenario, self._simulation.demand)
        return (demand if isinstance(demand, Markov) else Markov(self._study.history)).annual


class Totals(Sheet):
    """`balance` is the index of the class that gives or takes what an edit adds or frees."""

    setting, balance = "totals", 0
    reading = "Areas in km². Once edited, straight lines through the marked years set the areas instead of the levers."

    def rows(self, scenario: Scenario) -> Rows:
        rows = []
        for year, areas in self._simulation.plan.areas_km2.iloc[1:].iterrows():
            marked = str(year) in (scenario.totals or {})
            cells = (
                Cell(
                    "number" if place == self.balance else "input",
                    f"{float(f'{km2:.5g}'):.10g}",
                    f"{name} in {year}",
                    marked,
                )
                for place, (name, km2) in enumerate(areas.items())
            )
            rows.append([Cell("text", str(year)), *cells])
        return ["Year", *self._names], rows

    def edited(self, scenario: Scenario, row: int, column: int, number: float) -> Any:
        planned, name, balance = self._simulation.plan.areas_km2, self._names[column - 1], self._names[self.balance]
        year, totals = (
            planned.index[row + 1],
            {year: self._by_name(km2) for year, km2 in (scenario.totals or {}).items()},
        )
        # A table ends where its last row does, and the run must not.
        for needed in (year, planned.index[-1]):
            totals.setdefault(str(needed), planned.loc[needed].to_dict())
        areas = totals[str(year)]
        if not 0 <= number <= (most := areas[name] + areas[balance]):
            raise InputError(
                f"{name} cannot be {number:g} km² in {year}. With {balance} taking up the difference, "
                f"it can be 0 to {most:,.1f} km²."
            )
        areas |= {name: number, balance: most - number}
        return totals
