"""The levers. Widgets, `--set` and scenario files all take their bounds, units and help from here."""

import json
import math
import re
from collections.abc import Mapping
from copy import deepcopy
from numbers import Real
from typing import Any, cast

import pandas as pd
import param

from .cache import digest
from .display import summary_html
from .errors import InputError, suggest
from .planning.drawings import Drawing
from .planning.parameters import Drawings, Numbers

PRESETS: dict[str, dict[str, str]] = {
    "slow": {"rcp": "rcp26", "population": "P4", "gdp": "G4", "technology": "T4", "forest_cover": "E1"},
    "harmonious": {"rcp": "rcp45", "population": "P3", "gdp": "G3", "technology": "T3", "forest_cover": "E2"},
    "baseline": {"rcp": "rcp60", "population": "P2", "gdp": "G2", "technology": "T2", "forest_cover": "E3"},
    "fast": {"rcp": "rcp85", "population": "P1", "gdp": "G1", "technology": "T1", "forest_cover": "E4"},
}
LEVERS = tuple(PRESETS["baseline"])
DEFAULT_HORIZON_YEARS = 70
ASSUMPTIONS = ("coefficients", "costs", "matrix", "totals")
_SETTINGS = (*LEVERS, "dispersal", "horizon", "shift", "drawings", *ASSUMPTIONS)


class Lever(param.Parameter):
    """A named pattern or, if it has `bounds`, a number in `unit`. `patterns` gives each name's label."""

    __slots__ = ("bounds", "patterns", "step", "unit")

    def __init__(
        self,
        default: str | float,
        *,
        patterns: Mapping[str, str],
        bounds: tuple[float, float] | None = None,
        step: float = 0.1,
        unit: str = "",
        **options: Any,
    ) -> None:
        self.patterns, self.bounds, self.step, self.unit = dict(patterns), bounds, step, unit
        super().__init__(default=default, **options)

    def _validate_value(self, value: object, allow_None: bool) -> None:
        if isinstance(value, str) and value in self.patterns:
            return
        choices = [f"one of {', '.join(self.patterns)}"] if self.patterns else []
        if self.bounds:
            low, high = self.bounds
            if isinstance(value, Real) and not isinstance(value, bool) and low <= cast(float, value) <= high:
                return
            choices.append(f"a number from {low:g} to {high:g} ({self.unit})")
        raise InputError(f"{self.name} cannot be {value!r}. Use {', or '.join(choices)}.")

    def spell(self, value: str | float) -> str:
        """`value` in words."""
        return f"{self.patterns[value]} ({value})" if isinstance(value, str) else f"{value:g} ({self.unit})"

    def parse(self, text: str) -> str | float:
        """The value that `text` spells: a pattern in any letter case, such as `RCP4.5`, or a number."""
        plain = "".join(filter(str.isalnum, text)).casefold()
        for pattern in self.patterns:
            if pattern.casefold() == plain:
                return pattern
        return _number_or_text(text.removesuffix("%"))


def _number_or_text(text: str) -> float | str:
    if re.fullmatch(r"[-−+]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"The comma in {text} may mark decimals or thousands. Use a point for decimals, or no mark.")
    try:
        return float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        return text


class Scenario(param.Parameterized):
    """One future: a climate pathway, and patterns or numbers for people, money, yields and forest.

    Examples
    --------
    >>> Scenario.preset("slow", gdp=3.5).levers
    {'rcp': 'rcp26', 'population': 'P4', 'gdp': 3.5, 'technology': 'T4', 'forest_cover': 'E1'}
    """

    rcp = Lever(
        PRESETS["baseline"]["rcp"],
        patterns={
            "rcp26": "RCP2.6",
            "rcp45": "RCP4.5",
            "rcp60": "RCP6.0",
            "rcp85": "RCP8.5",
            "ssp119": "SSP1-1.9",
            "ssp126": "SSP1-2.6",
            "ssp245": "SSP2-4.5",
            "ssp370": "SSP3-7.0",
            "ssp585": "SSP5-8.5",
        },
        label="Climate pathway",
        doc="How far the climate warms. Warming lowers harvests, so more land is farmed.",
    )
    population = Lever(
        PRESETS["baseline"]["population"],
        patterns={"P1": "High", "P2": "Steady", "P3": "Moderate", "P4": "Slow"},
        bounds=(-3, 5),
        step=0.05,
        unit="% a year",
        label="Population growth",
        doc="More people need more urban land and more food.",
    )
    gdp = Lever(
        PRESETS["baseline"]["gdp"],
        patterns={"G1": "High", "G2": "Steady", "G3": "Moderate", "G4": "Slow"},
        bounds=(-2, 20),
        step=0.25,
        unit="% a year",
        label="GDP growth",
        doc="A richer economy builds on more land.",
    )
    technology = Lever(
        PRESETS["baseline"]["technology"],
        patterns={"T1": "Rapid", "T2": "Steady", "T3": "Moderate", "T4": "None"},
        bounds=(-2, 5),
        step=0.05,
        unit="% a year",
        label="Technology",
        doc="Growth of the grain yield. Better yields need less cropland.",
    )
    forest_cover = Lever(
        PRESETS["baseline"]["forest_cover"],
        patterns={"E1": "Higher", "E2": "High", "E3": "Medium", "E4": "Low"},
        bounds=(0, 100),
        step=0.5,
        unit="% of the area",
        label="Forest-cover target",
        doc="The share of the area to be forest in the horizon year.",
    )
    dispersal = Lever(
        0.0,
        patterns={},
        bounds=(-1, 1),
        unit="compact to dispersed",
        label="Growth pattern",
        doc="Whether new land clings to what is there or scatters. At 0 it looks like the past. No area changes.",
    )
    horizon = param.Integer(
        None,
        bounds=(1, 9999),
        doc="The year in which ramps end and the forest target falls due. Default: 70 years after the last map.",
    )
    shift = Numbers(
        depth=1,
        form="Name a driver and an amount, as in shift.elevation=-0.5. Use a number in the driver's own unit.",
        doc="By driver: an amount in its own unit, added on a ramp that ends at the horizon. "
        "An elevation of -0.5 stands for half a metre of sea-level rise.",
    )
    drawings = Drawings((), doc="Protected areas, areas that favour or bar a class, and planned roads.")
    coefficients = Numbers(
        depth=1,
        bounds=(-100, 100),
        form="Give a number from -100 to 100, as in coefficients.urban_population=0.8.",
        doc="By name: those of the system-dynamics model that are to differ from the study's.",
    )
    costs = Numbers(
        depth=2,
        bounds=(0, 1),
        form="Give a cost from 0 to 1 by class left and class entered, as in costs.Forest.Urban=0.9.",
        doc="By class left and class entered: conversion costs that are to differ from the study's. 1 rules it out.",
    )
    matrix = Numbers(
        depth=2,
        bounds=(0, 1),
        form="Give a yearly share from 0 to 1 by class left and class entered, as in matrix.Forest.Urban=0.002.",
        doc="By class left and class entered: yearly shares of a Markov chain, which sets the areas instead of the "
        "levers. Those not given are as in the last interval.",
    )
    totals = Numbers(
        depth=2,
        bounds=(0, math.inf),
        form="Give an area of 0 km² or more by year and class, as in totals.2050.Urban=1500.",
        doc="By year and class: areas in km², which are met instead of the levers.",
    )

    def __init__(self, /, *unnamed: object, **settings: Any) -> None:
        if unnamed:
            raise InputError('Give settings by name, as in Scenario(gdp="G3"), or use Scenario.preset("fast").')
        for key in settings:
            self._check_key(key)
        horizon = settings.pop("horizon", None)
        super().__init__(**settings)
        try:
            self.horizon = horizon
        except ValueError as error:
            raise InputError(f"horizon cannot be {horizon!r}. Use a year, such as 2080.") from error

    @classmethod
    def _check_key(cls, key: str) -> None:
        if key not in _SETTINGS:
            raise InputError(f"A scenario has no setting {key!r}. {suggest(key, _SETTINGS)}")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Scenario":
        """One of the four named scenarios, with any `changes`."""
        if name not in PRESETS:
            raise InputError(f"There is no scenario named {name!r}. {suggest(name, PRESETS)}")
        return cls(**{**PRESETS[name], **changes})

    @property
    def levers(self) -> dict[str, str | float]:
        return {lever: getattr(self, lever) for lever in LEVERS}

    @property
    def settings(self) -> dict[str, Any]:
        """All that defines the scenario, as data that JSON holds: `Scenario(**settings)` equals it."""
        plain = {key: deepcopy(getattr(self, key)) for key in _SETTINGS if key != "drawings"}
        numbers = {key: float(plain[key]) for key in (*LEVERS, "dispersal") if not isinstance(plain[key], str)}
        return {**plain, **numbers, "drawings": [drawing.settings for drawing in self.drawings] or None}

    @property
    def digest(self) -> str:
        """A hash of the `settings`."""
        return digest(
            json.dumps({key: value for key, value in self.settings.items() if value is not None}, sort_keys=True)
        )

    @property
    def preset_name(self) -> str | None:
        """The named scenario that has these levers, if any."""
        return next((name for name, levers in PRESETS.items() if levers == self.levers), None)

    def changed(self, /, **changes: Any) -> "Scenario":
        """A copy with `changes`."""
        return type(self)(**{**{key: getattr(self, key) for key in _SETTINGS}, **changes})

    def with_drawings(self, *drawings: Drawing) -> "Scenario":
        """A copy with these drawings too."""
        return self.changed(drawings=(*self.drawings, *drawings))

    def without_drawing(self, name: str) -> "Scenario":
        if name not in (names := [drawing.name for drawing in self.drawings]):
            raise InputError(f"The scenario has no drawing {name!r}. {suggest(name, names)}")
        return self.changed(drawings=[drawing for drawing in self.drawings if drawing.name != name])

    def with_text(self, key: str, text: str) -> "Scenario":
        """A copy with one setting changed, as typed on a command line: `gdp`, `shift.NAME` or `costs.FROM.TO`."""
        setting, _, path = key.partition(".")
        self._check_key(setting)
        if path and isinstance(self.param[setting], Numbers):
            entries = row = deepcopy(getattr(self, setting)) or {}
            *outer, name = path.split(".", self.param[setting].depth - 1)
            for part in outer:
                row = row.setdefault(part, {})
            row[name] = _number_or_text(text.strip())
            return self.changed(**{setting: entries})
        self._check_key(key)
        if isinstance(self.param[key], Lever):
            return self.changed(**{key: self.param[key].parse(text.strip())})
        return self.changed(**{key: int(text) if text.strip().isdecimal() else text})

    def horizon_after(self, start_year: int) -> int:
        """The horizon year of a run that starts in `start_year`."""
        if self.horizon is None:
            return start_year + DEFAULT_HORIZON_YEARS
        if self.horizon <= start_year:
            raise InputError(f"The horizon, {self.horizon}, must come after the last map, of {start_year}.")
        return self.horizon

    def __repr__(self) -> str:
        shown = {key: getattr(self, key) for key in _SETTINGS} | {"drawings": [one.name for one in self.drawings]}
        given = (f"{key}={value!r}" for key, value in shown.items() if key in LEVERS or value)
        return f"Scenario({', '.join(given)})"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        levers = {self.param[key].label: self.param[key].spell(getattr(self, key)) for key in (*LEVERS, "dispersal")}
        others = [key for key in _SETTINGS if key not in (*LEVERS, "dispersal", "drawings") and getattr(self, key)]
        parts = [f"{key}: {getattr(self, key)}" for key in others]
        parts += [f"{drawing.kind}: {drawing.name}" for drawing in self.drawings]
        return summary_html(f"Scenario: {self.preset_name or 'custom'}", [pd.DataFrame({"setting": levers}), *parts])
