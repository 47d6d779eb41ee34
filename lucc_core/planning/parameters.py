"""The parameters of a scenario that hold more than one value. Each keeps its own copy, as plain data."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd
import param

from ..errors import InputError
from .drawings import checked_drawings

MAX_ENTRIES = 20_000


class Drawings(param.Parameter):
    """A tuple of `Drawing`s. It may be given their settings."""

    def __set__(self, owner: Any, value: Any) -> None:
        super().__set__(owner, checked_drawings(value))


class Numbers(param.Parameter):
    """Numbers under `depth` levels of names, or None. A DataFrame is taken row by row. `form` says how to write it."""

    __slots__ = ("bounds", "depth", "form")

    def __init__(
        self, *, depth: int, form: str, bounds: tuple[float, float] = (-math.inf, math.inf), **options: Any
    ) -> None:
        self.depth, self.form, self.bounds = depth, form, bounds
        super().__init__(default=None, **options)

    def __set__(self, owner: Any, value: Any) -> None:
        value = value.to_dict("index") if isinstance(value, pd.DataFrame) else value
        plain = None if value is None else self._plain(value, str(self.name), self.depth)
        if plain and sum(len(row) if self.depth > 1 else 1 for row in plain.values()) > MAX_ENTRIES:
            raise InputError(f"{self.name} has more than {MAX_ENTRIES:,} entries, the limit. Give fewer.")
        super().__set__(owner, plain or None)

    def _plain(self, value: Any, place: str, depth: int) -> Any:
        if depth and isinstance(value, Mapping):
            entries = {str(key): self._plain(entry, f"{place}.{key}", depth - 1) for key, entry in value.items()}
            return {key: entry for key, entry in entries.items() if entry != {}}
        low, high = self.bounds
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if depth or not (is_number and abs(value) < 1e15 and low <= value <= high):
            raise InputError(f"{place:.200} cannot be {value!r:.60}. {self.form}")
        return float(value)
