"""Layers for results: where two runs differ, how often a cell changes, and a figure for each district."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from lucc_core.planning.differences import Difference
from lucc_core.simulation.ensemble import Ensemble
from lucc_core.study.legend import OUTSIDE

from .layers import UNCHANGED, Palette, Picture, over_unchanged
from .plotting import format_number
from .pyramid import Window, changed_blocks

# All of these differ in lightness as well as in hue.
KIND_COLORS = ("#f08c00", "#1565c0", "#3b2f4a")
_OFTEN = ("#fbe3a1", "#f6b24e", "#e2702a", "#b02a37", "#4d0f3a")
_MORE = ("#e1f0ec", "#abd6cc", "#68b3a5", "#2b8577", "#0c4840")
_LESS = ("#fdebd3", "#f8c98f", "#eb9c4b", "#c2650f", "#7a3a05")
_SHARES, _OPACITIES = (0, 0.05, 0.12, 0.25, 0.5), (0.22, 0.32, 0.45, 0.7, 1)
_RARE_SHARE = 0.002
_BORDER_PIXELS = 200


class DifferenceLayer:
    """Zoomed out, a pixel has the commonest kind of difference among its cells, paler where few differ.

    Making one reads the whole map.
    """

    def __init__(self, difference: Difference, *, title: str, labels: Sequence[str] | None = None) -> None:
        self.title, self._kinds = title, difference.kinds
        self._same = (difference.kinds == OUTSIDE) * np.uint8(OUTSIDE)
        same, *others = labels or difference.labels
        km2 = difference.areas_km2
        # Differences too rare to add up to a tint would vanish if they were pale.
        least = 0.85 if km2.iloc[1:].sum() < _RARE_SHARE * km2.sum() else 0
        colors = [over_unchanged(color, max(opacity, least)) for color in KIND_COLORS for opacity in _OPACITIES]
        names = [label for label in others for _ in _OPACITIES]
        areas = (f"{label}: {format_number(area)} km²" for label, area in zip(others, km2.iloc[1:], strict=True))
        key = (*zip(KIND_COLORS, areas, strict=True), (UNCHANGED, same))
        note = "Each dot holds a cell or more that differs." if least else "Paler where less of the land differs."
        self.palette = Palette((UNCHANGED, *colors), (same, *names), key, note)

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        size = math.ceil(cells_per_pixel)
        blocks = window.in_blocks(size)
        share, kind = changed_blocks(self._same, self._kinds, blocks, size)
        values = np.where(share > 0, (kind - 1) * len(_SHARES) + np.searchsorted(_SHARES, share), kind)
        return Picture(values.astype(np.uint8), blocks.in_cells(size))


class FrequencyLayer:
    """The share of replicates in which a cell changes. Zoomed out, one cell stands for a pixel."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.title, self._ensemble = f"How often each cell has changed by {ensemble.years[-1]}", ensemble
        runs = len(ensemble.replicates)
        bands = [math.ceil(len(_OFTEN) * count / runs) for count in range(runs + 1)]
        colors = (UNCHANGED, *_OFTEN)
        names = ["Never", *(f"{low}–{high} %" for low, high in pairwise(range(0, 101, 100 // len(_OFTEN))))]
        self.palette = Palette(
            tuple(colors[band] for band in bands),
            tuple(f"Changes in {count} of {runs} runs" for count in range(runs + 1)),
            tuple(zip(colors, names, strict=True)),
            "Dark land changes in nearly every run; pale land only in a few.",
        )

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        seen, cells = window.sampled(cells_per_pixel)
        outside = self._ensemble.study.start_cover[seen] == OUTSIDE
        return Picture(np.where(outside, len(self.palette.colors), self._ensemble.changes[seen]), cells)


class DistrictLayer:
    """Each zone in the shade of its figure. `values` is by name, in the order of the zones' `indices`."""

    def __init__(self, indices: np.ndarray, cover: np.ndarray, values: pd.Series, *, title: str, unit: str) -> None:
        self.title, self._indices, self._cover, self._zones = title, indices, cover, len(values)
        step = _round_step((np.nan_to_num(values.abs().max()) or 1) / len(_MORE))
        signed = np.sign(values) * np.ceil(values.abs() / step).clip(1, len(_MORE))
        bands = signed.fillna(0).astype(int).tolist()
        shades = {0: UNCHANGED} | dict(enumerate(_MORE, 1)) | {-band: color for band, color in enumerate(_LESS, 1)}

        def span(band: int) -> str:
            ends = sorted((band - np.sign(band), band))
            return " to ".join(format_number(step * end) for end in ends) if band else "0"

        labels = [f"{name}: {format_number(value)} {unit}" for name, value in values.items()]
        self.palette = Palette(
            (*(shades[band] for band in bands), "#f7f8f9", "#5b6b76"),
            (*labels, "In no zone", "Border"),
            tuple((shades[band], span(band)) for band in sorted(set(bands))),
            "Point at a zone for its name and figure.",
        )

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        seen, cells = window.sampled(cells_per_pixel)
        outside = self._cover[seen] == OUTSIDE
        values = np.where(outside, self._zones + 2, np.minimum(self._indices[seen].astype(np.uint16), self._zones))
        # Borders of whole cells would hide the cells of a small or magnified map.
        parts = math.ceil(_BORDER_PIXELS / max(values.shape))
        values = values.repeat(parts, axis=0).repeat(parts, axis=1)
        border = np.zeros(values.shape, bool)
        border[1:] = values[1:] != values[:-1]
        border[:, 1:] |= values[:, 1:] != values[:, :-1]
        values[border] = self._zones + 1
        return Picture(values, cells)


def _round_step(least: float) -> float:
    power = 10 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if power * factor >= least)
