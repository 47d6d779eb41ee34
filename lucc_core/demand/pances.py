"""The PANCES demand formulas: Table A1 of Shoyama (2021)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InfeasibleDemand, InputError, as_path, suggest
from ..scenario import Scenario
from ..study.history import History
from ..study.schema import read_toml
from .base import Demand, Projection, checked_history
from .markov import Markov
from .shares import resize
from .table import TotalsTable

Use = Literal["residential", "agricultural", "plantation", "natural_forest", "secondary_forest", "remainder"]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]

_NATURAL = {"release": 0.4, "farm_ha": 6.5, "plantation_km2": 2.7, "natural_ratio": 1.02, "secondary_ratio": 1.0}
_PRODUCED = {"release": 0.2, "farm_ha": 13.0, "plantation_km2": 5.5, "natural_ratio": 1.0, "secondary_ratio": 1.1}
_COMPACT, _DISPERSED = {"residential_m2": 120.0}, {"residential_m2": 149.0}
PRESETS: dict[str, dict[str, float]] = {
    "BaU": {},
    "NC": _NATURAL | _COMPACT,
    "ND": _NATURAL | _DISPERSED,
    "PC": _PRODUCED | _COMPACT,
    "PD": _PRODUCED | _DISPERSED,
}
_PEOPLE_OF_USE: dict[Use, str] = {
    "residential": "population",
    "agricultural": "farm_workers",
    "plantation": "forestry_workers",
}


class _Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid")

    year: int = Field(le=9999)
    classes: dict[Use, list[int | str] | int | str]
    population: Amount | None = None
    farm_workers: Amount | None = None
    forestry_workers: Amount | None = None
    residential_m2: Amount = 0
    release: Annotated[Amount, Field(le=1)] = 0
    farm_ha: Amount = 0
    plantation_km2: Amount = 0
    natural_ratio: Amount = 1
    secondary_ratio: Amount = 1


class Pances(Demand):
    """Totals for one future year from its population and workforces, reached along a straight line.

    - residential = need + (today's − need) × (1 − `release`), where need = `population` × `residential_m2`
    - agricultural = `farm_workers` × `farm_ha`
    - plantation = `forestry_workers` × `plantation_km2`
    - natural forest = today's × `natural_ratio`, and secondary forest = today's × `secondary_ratio`

    The `remainder` classes take up the difference, and classes without a use keep their area.

    Parameters
    ----------
    inputs
        A TOML file or a dict with `year`, the three counts, and `classes`, which lists the classes of each use.
        It may set any of the six parameters. A table named after a preset holds values for that preset alone.
    preset
        NC, ND, PC, PD, or BaU, which has no formulas and follows the Markov chain.

    Attributes
    ----------
    areas_km2
        The area of each class in `year`.
    """

    name = "the PANCES formulas"

    def __init__(self, inputs: Path | str | Mapping[str, Any], history: History, *, preset: str) -> None:
        if (named := {name.casefold(): name for name in PRESETS}.get(preset.casefold())) is None:
            raise InputError(f"There is no PANCES scenario {preset!r}. Choose from: {', '.join(PRESETS)}.")
        self._source = "The PANCES inputs" if isinstance(inputs, Mapping) else str(inputs)
        self.history, self.preset = checked_history(history), named
        self.inputs = self._checked(inputs if isinstance(inputs, Mapping) else read_toml(as_path(inputs)))
        groups, start = self._groups(), history.start.km2
        self._path: Demand
        if named == "BaU":
            self._path = Markov(history)
            areas = self._path.project(Scenario())(history.start_year, self.inputs.year, start).areas_km2
        else:
            areas = self._areas(groups)
            table = pd.DataFrame([areas], columns=history.legend.codes).assign(year=self.inputs.year)
            self._path = TotalsTable(table, history)
        self.areas_km2 = pd.Series(areas, history.legend.names, name=self.inputs.year)
        self.notes = (f"The class totals follow the PANCES scenario {named}.", *self._path.notes)

    @property
    def last_year(self) -> int:
        return self.inputs.year

    def project(self, scenario: Scenario) -> Projection:
        return self._path.project(scenario)

    def _checked(self, given: Mapping[str, Any]) -> _Inputs:
        common, own = {key: value for key, value in given.items() if key not in PRESETS}, given.get(self.preset, {})
        if not isinstance(own, Mapping):
            raise InputError(f"{self._source}: {self.preset} must be a table. Write [{self.preset}] above its values.")
        merged = {**PRESETS[self.preset], **common, **own}
        for key in sorted(merged.keys() - _Inputs.model_fields.keys()):
            raise InputError(f"{self._source}: unknown key {key!r}. {suggest(key, [*_Inputs.model_fields, *PRESETS])}")
        try:
            inputs = _Inputs.model_validate(merged)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{self._source}, {'.'.join(map(str, problem['loc'][:2]))}: {problem['msg']}.") from error
        if inputs.year <= self.history.start_year:
            raise InputError(f"{self._source}: the year must come after the last map, of {self.history.start_year}.")
        return inputs

    def _groups(self) -> dict[Use, np.ndarray]:
        legend = self.history.legend
        groups = {use: np.zeros(len(legend), bool) for use in get_args(Use)}
        for use, keys in self.inputs.classes.items():
            groups[use][[legend.index(key) for key in (keys if isinstance(keys, list) else [keys])]] = True
        for land in np.flatnonzero(np.sum(list(groups.values()), axis=0) > 1)[:1]:
            raise InputError(f"{self._source}: {legend[land].name} has two uses under [classes]. Give it one.")
        return groups

    def _areas(self, groups: Mapping[Use, np.ndarray]) -> np.ndarray:
        given, areas = self.inputs, self.history.start.km2.astype(float)
        for use, people in _PEOPLE_OF_USE.items():
            if groups[use].any() and getattr(given, people) is None:
                raise InputError(
                    f"{self._source} has {use} classes, so it needs `{people}`: the count in {given.year}."
                )
        if not groups["remainder"].any():
            raise InputError(f"{self._source} needs `remainder` under [classes]: those that take the land left over.")
        today = {use: areas[group].sum() for use, group in groups.items()}
        need = (given.population or 0) * given.residential_m2 / 1e6
        formulas: dict[Use, float] = {
            "residential": need + (today["residential"] - need) * (1 - given.release),
            "agricultural": (given.farm_workers or 0) * given.farm_ha / 100,
            "plantation": (given.forestry_workers or 0) * given.plantation_km2,
            "natural_forest": today["natural_forest"] * given.natural_ratio,
            "secondary_forest": today["secondary_forest"] * given.secondary_ratio,
        }
        wanted = {use: km2 for use, km2 in formulas.items() if groups[use].any()}
        left = today["remainder"] + sum(today[use] - km2 for use, km2 in wanted.items())
        if left < 0:
            listed = ", ".join(f"{use} {km2:,.1f}" for use, km2 in wanted.items())
            raise InfeasibleDemand(
                f"The PANCES scenario {self.preset} needs {-left:,.1f} km² more than there is ({listed} km²). "
                "Give the counts for the study area alone, or add classes to `remainder`."
            )
        wanted["remainder"] = left
        for use, km2 in wanted.items():
            resize(areas, groups[use], np.array(km2))
        return areas
