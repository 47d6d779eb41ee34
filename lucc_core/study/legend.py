"""Land classes: the codes in users' files, their names, roles and colours, and the indices that the engine uses."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError, suggest

Role = Literal["urban", "water", "cropland", "forest", "other"]

OUTSIDE = 255
"""The index of a cell without land cover."""
MAX_CLASSES = 100

_SHADES: dict[Role, list[str]] = {
    "urban": ["#c0392b", "#7b241c", "#e98b80", "#8e5a8a"],
    "water": ["#4a90c9", "#1f4e79", "#9fd0ea", "#49b6b0"],
    "cropland": ["#ecd98b", "#d9a441", "#b5772e", "#f5b78a", "#c7c04f", "#8a6d3b", "#fbeec1", "#e58139"],
    "forest": ["#5fa55a", "#1e5f3c", "#a3cf7a", "#2f8f83", "#6b7f2a"],
    "other": ["#b9c9a3", "#a89a8c", "#b48ec6", "#6f7d8c", "#e3a6c4", "#5e548e", "#d6d2c4", "#3d3d3d", "#7fc8c2"],
}


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str
    role: Role
    color: str


@dataclass(frozen=True)
class Legend:
    """The classes in order of code. A class's position is its index in every map and table of the engine."""

    classes: tuple[LandClass, ...]

    @classmethod
    def describe(cls, codes: Iterable[int], declared: Mapping[int, Mapping[str, str]] | None = None) -> "Legend":
        """A legend of `codes` and the `declared` classes, with defaults for missing names, roles and colours.

        >>> Legend.describe([7, 0], {7: {"name": "Town", "role": "urban"}}).names
        ['Class 0', 'Town']
        """
        declared = declared or {}
        all_codes = sorted({*map(int, codes), *declared})
        if len(all_codes) > MAX_CLASSES:
            raise InputError(f"There are {len(all_codes)} classes and the limit is {MAX_CLASSES}. Merge some.")
        shades = {role: cycle(colors) for role, colors in _SHADES.items()}
        classes = []
        for code in all_codes:
            given: Mapping = declared.get(code, {})
            role = given.get("role", "other")
            name = given.get("name", f"Class {code}")
            classes.append(LandClass(code, name, role, given.get("color") or next(shades[role])))
        if twice := [name for name, count in Counter(_folded(c.name) for c in classes).items() if count > 1]:
            raise InputError(f"Two classes are named {twice[0]!r}. Give each class its own name.")
        return cls(tuple(classes))

    def __len__(self) -> int:
        return len(self.classes)

    def __iter__(self) -> Iterator[LandClass]:
        return iter(self.classes)

    def __getitem__(self, index: int) -> LandClass:
        return self.classes[index]

    @property
    def codes(self) -> list[int]:
        return [land.code for land in self]

    @property
    def names(self) -> list[str]:
        return [land.name for land in self]

    @property
    def colors(self) -> list[str]:
        return [land.color for land in self]

    def with_role(self, role: Role) -> np.ndarray:
        """Whether each class has `role`."""
        return np.array([land.role == role for land in self])

    def index(self, code_or_name: int | str) -> int:
        """The index of a class, given by code or by name in any letter case.

        >>> Legend.describe([], {7: {"name": "Forêt"}}).index("FORE\N{COMBINING CIRCUMFLEX ACCENT}T")
        0
        """
        wanted = _folded(str(code_or_name))
        for keys in (map(str, self.codes), map(_folded, self.names)):
            if wanted in (listed := list(keys)):
                return listed.index(wanted)
        raise InputError(f"There is no class {code_or_name!r}. {suggest(code_or_name, [*self.names, *self.codes])}")

    @cached_property
    def nodata(self) -> np.integer:
        """The value for cells outside the study, in the smallest type that holds it and every code."""
        for dtype in (np.uint8, np.uint16, np.int32):
            if np.iinfo(dtype).min <= self.codes[0] and self.codes[-1] < np.iinfo(dtype).max:
                return dtype(np.iinfo(dtype).max)
        return np.int64(-(2**53))

    def decode(self, cover: np.ndarray) -> np.ndarray:
        """Turn a map of indices into a map of the user's codes."""
        codes = np.full(OUTSIDE + 1, self.nodata)
        codes[: len(self)] = self.codes
        return codes[cover]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.classes).set_index("code")


def hex_color(given: object) -> str:
    """A colour as people write it: hex with or without "#", a CSS name, or red, green and blue from 0 to 255.

    >>> hex_color("C0392B"), hex_color("#f00"), hex_color("navy"), hex_color("0, 128, 255")
    ('#c0392b', '#ff0000', '#000080', '#0080ff')
    """
    text = str(given).strip().lower()
    if re.fullmatch("#?[0-9a-f]{6}", text):
        return "#" + text[-6:]
    from PIL.ImageColor import getrgb

    if channels := re.fullmatch(r"[\[(]?(\d+)[ ,;]+(\d+)[ ,;]+(\d+)([ ,;]+\d+)?[\])]?", text):
        text = "rgb({}, {}, {})".format(*channels.groups())
    try:
        return "#" + bytes(getrgb(text)[:3]).hex()
    except ValueError as error:
        raise InputError(f"{given!r} is no colour. Write it like '#c0392b'.") from error


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
