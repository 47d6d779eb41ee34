"""The numbers of the system-dynamics model that are not read from a study."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from ..errors import InputError, suggest


@dataclass(frozen=True, kw_only=True)
class Coefficients:
    """How land answers to people, money, yields and climate. Edit them with `dataclasses.replace`.

    A name such as `urban_population` is the change in that class's log-odds for one unit of that pressure.
    The defaults are assumptions, for studies that follow their own trend. `ZHEJIANG` holds the tuned ones.

    Attributes
    ----------
    adjustment_per_year
        The part of the gap to its target that an area closes in a year.
    trend_kept_per_year
        The part of the observed rate of change that is left a year later.
    development_scale
        The log ratio of GDP over which development saturates.
    food_warming
        The loss of log yield for each °C.
    """

    adjustment_per_year: float = 0.2
    trend_kept_per_year: float = 0.97
    development_scale: float = 4.0
    food_warming: float = 0.06
    urban_development: float = 0.6
    urban_population: float = 0.4
    urban_food: float = -0.1
    cropland_food: float = 0.5

    # Only the Zhejiang preset has the splits that these act on.
    water_fish: float = 0.05
    forest_policy: float = 1.513
    forest_development: float = 0.111
    forest_food: float = -0.1
    bamboo_development: float = 0.094
    bamboo_warming: float = 0.102
    conifer_warming: float = -0.064
    conifer_policy: float = 0.573

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not math.isfinite(value):
                raise InputError(f"{name} cannot be {value}. Use a finite number.")
            if name.endswith("_per_year") and not 0 < value <= 1:
                raise InputError(f"{name} cannot be {value}. Use a number above 0 and at most 1.")
        if self.development_scale <= 0:
            raise InputError(f"development_scale cannot be {self.development_scale}. Use a number above 0.")

    def edited(self, edits: Mapping[str, float]) -> "Coefficients":
        for name in edits:
            if name not in vars(self):
                raise InputError(f"There is no coefficient {name!r}. {suggest(name, vars(self))}")
        return replace(self, **edits)


ZHEJIANG = Coefficients(food_warming=0.03, urban_development=0.444, urban_population=0.3)
