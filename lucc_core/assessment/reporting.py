"""One report as text for a terminal, HTML for a notebook, and values for JSON."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..display import summary_html

_TEXT_WIDTH = 100


class Report(ABC):
    @abstractmethod
    def _parts(self) -> list[str | pd.DataFrame]:
        """Paragraphs and tables, in order. The first is the title."""

    def summary(self) -> str:
        """The verdict and the main tables as plain text."""
        return "\n\n".join(_wrapped(part) if isinstance(part, str) else part.to_string() for part in self._shown())

    def _shown(self) -> list[str | pd.DataFrame]:
        return [part for part in self._parts() if len(part)]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        title, *parts = self._shown()
        return summary_html(str(title), parts)


def _wrapped(text: str) -> str:
    return textwrap.fill(text.replace(" %", "\N{NO-BREAK SPACE}%"), _TEXT_WIDTH).replace("\N{NO-BREAK SPACE}%", " %")


def figure(value: float, form: str = ".3f") -> str:
    return "undefined" if math.isnan(value) else format(value, "z" + form)


def plain(value: Any) -> Any:
    """`value` as strict JSON holds it: built-in types, tables as records, and None for undefined."""
    if isinstance(value, pd.DataFrame):
        return plain(value.reset_index().to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
