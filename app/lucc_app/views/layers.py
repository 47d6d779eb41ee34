"""What a map can show. A layer turns a window of cells into a picture of indices into its palette."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import Protocol

import numpy as np
from bokeh.colors import RGB

from lucc_core.study.legend import OUTSIDE, Legend

from .pyramid import Rows, Window, changed_blocks, majority, to_screen

_HOW_TO_EXPLORE = "Scroll to zoom, drag to move, and point at the land to name it."
UNCHANGED, _UNCHANGED_WATER = "#eceeef", "#d5dfe7"
_SHARE_LIMITS = (0, 0.02, 0.05, 0.12, 0.25, 0.5, 1)
# Stronger than the share itself, so that a lone cell shows; weak enough that thin, even change is only a tint.
_OPACITIES = (0.2, 0.3, 0.45, 0.6, 0.8, 1)


@dataclass(frozen=True)
class Palette:
    """A colour and a hover text for each value of a picture; larger values are transparent.

    `key` holds the colours and names that the legend lists, and `note` says in a line how to read them.
    """

    colors: tuple[str, ...]
    labels: tuple[str, ...]
    key: tuple[tuple[str, str], ...]
    note: str


@dataclass(frozen=True)
class Picture:
    values: np.ndarray
    window: Window


class Layer(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def palette(self) -> Palette: ...

    def draw(self, window: Window, cells_per_pixel: float) -> Picture: ...


class CoverLayer:
    """A map of classes. Zoomed out, a pixel has the class of most of its cells.

    `cover` gives the map, as class indices. It is called off the event loop, at every redraw.
    """

    def __init__(self, legend: Legend, cover: Callable[[], Rows], *, title: str = "") -> None:
        self.title, self._cover = title, cover
        self.palette = Palette(tuple(legend.colors), tuple(legend.names), _key(legend), _HOW_TO_EXPLORE)

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        level = int(math.log2(max(cells_per_pixel, 1)))
        blocks = window.in_blocks(1 << level)
        blocks_per_pixel = max(cells_per_pixel / (1 << level), 1)
        height, width = (round(size / blocks_per_pixel) for size in blocks.shape)
        return Picture(to_screen(majority(self._cover(), blocks, level), (height, width)), blocks.in_cells(1 << level))


class ChangeLayer:
    """Where two maps differ, in the colour of the class gained.

    Zoomed out, a majority would hide scattered change and "any change" would paint everything, so the colour's
    strength follows the share of a pixel's cells that changed. Zoomed in, each cell names its own transition.
    """

    def __init__(
        self, legend: Legend, before: Callable[[], np.ndarray], after: Callable[[], Rows], *, title: str = ""
    ) -> None:
        self.title, self._before, self._after, self._classes = title, before, after, len(legend)
        self.palette = _change_palette(legend)

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        size = math.ceil(cells_per_pixel)
        blocks, before = window.in_blocks(size), self._before()
        share, gained = changed_blocks(before, self._after(), blocks, size)
        shade = np.zeros(share.shape, np.uint16)
        for limit in _SHARE_LIMITS[:-1]:
            shade += share > limit
        if size == 1:
            lost = before[window.top : window.bottom, window.left : window.right]
            shade = np.where(shade, lost + np.uint16(len(_SHARE_LIMITS)), 0)
        transparent = len(self.palette.colors)
        values = np.where(gained == OUTSIDE, transparent, shade * self._classes + gained)
        return Picture(values.astype(np.min_scalar_type(transparent)), blocks.in_cells(size))


def _key(legend: Legend) -> tuple[tuple[str, str], ...]:
    return tuple(zip(legend.colors, legend.names, strict=True))


@lru_cache(maxsize=4)
def _change_palette(legend: Legend) -> Palette:
    """A row of classes for no change, then one for each band of the share changed, then one for each class lost."""
    entries = [(_UNCHANGED_WATER if land.role == "water" else UNCHANGED, f"{land.name}, unchanged") for land in legend]
    for ((low, high), opacity), land in product(zip(pairwise(_SHARE_LIMITS), _OPACITIES, strict=True), legend):
        band = f"{100 * low:g}–{high:.0%}" if low else f"Up to {high:.0%}"
        entries.append((over_unchanged(land.color, opacity), f"{band} changed, mostly to {land.name}"))
    entries += [(gained.color, f"{lost.name} → {gained.name}") for lost, gained in product(legend, legend)]
    colors, labels = zip(*entries, strict=True)
    note = "Colour is the class gained, paler where less of the land changed. Grey is unchanged."
    return Palette(colors, labels, _key(legend), note)


def over_unchanged(color: str, opacity: float) -> str:
    top, ground = (np.array([rgb.r, rgb.g, rgb.b]) for rgb in map(RGB.from_hex_string, (color, UNCHANGED)))
    return RGB(*np.rint(opacity * top + (1 - opacity) * ground).astype(int).tolist()).to_hex()
