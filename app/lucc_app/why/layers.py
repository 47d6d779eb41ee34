"""The potential of a transition as a layer of the map, and a ring round the chosen cell."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from bokeh.palettes import viridis

from lucc_core.kernels.parallel import in_threads, strips
from lucc_core.study.legend import OUTSIDE

from ..views.layers import Layer, Palette, Picture
from ..views.pyramid import Window

_TOP_PERCENTS = (100, 50, 25, 10, 5, 2, 1, 0)
_OTHER_LAND, _RING = "#e6e9eb", "#ff00e6"
_RANKED_CELLS = 1_000_000
_RING_PIXELS = 7


class PotentialLayer:
    """Log odds in bands by rank, since allocation takes the top cells. Making one reads the whole map."""

    def __init__(self, log_odds: np.ndarray, cover: np.ndarray, *, source: str, target: str) -> None:
        self.title, self._odds, self._cover = "Potential", log_odds, cover

        def known(rows: slice) -> np.ndarray:
            return log_odds[rows][~np.isnan(log_odds[rows])]

        bands = strips(*log_odds.shape)
        count = sum(in_threads(lambda rows: np.count_nonzero(~np.isnan(log_odds[rows])), bands))
        parts = in_threads(lambda rows: known(rows)[:: 1 + count // _RANKED_CELLS].copy(), bands)
        sample = np.concatenate(parts) if count else np.zeros(1)
        self._edges = np.percentile(sample, 100 - np.array(_TOP_PERCENTS[1:-1]))
        names = [f"{low}–{high} %" if low else f"Top {high} %" for high, low in pairwise(_TOP_PERCENTS)]
        colors = (*viridis(len(names)), _OTHER_LAND)
        labels = (*(f"{name} of {source}, by potential" for name in names), f"Not {source}")
        key = (*zip(colors[-2::-1], names[::-1], strict=True), (_OTHER_LAND, labels[-1]))
        note = f"{source}, ranked by its odds of becoming {target}. Yellow goes first. Click a cell for its story."
        self.palette = Palette(colors, labels, key, note)

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        """Zoomed out, one cell stands for a pixel. A majority would hide the narrow bands at the top."""
        seen, cells = window.sampled(cells_per_pixel)
        odds, other = self._odds[seen], len(self._edges) + 1
        # A value that many cells share takes their middle band.
        bands = (self._edges.searchsorted(odds, "left") + self._edges.searchsorted(odds, "right")) // 2
        values = np.where(np.isnan(odds), other + (self._cover[seen] == OUTSIDE), bands)
        return Picture(values.astype(np.uint8), cells)


class Ringed:
    """`layer`, with a ring round the cell at `row` and `column`."""

    def __init__(self, layer: Layer, row: int, column: int) -> None:
        self._layer, self._row, self._column, self.title = layer, row, column, layer.title
        colors, labels = layer.palette.colors, layer.palette.labels
        self.palette = replace(layer.palette, colors=(*colors, _RING), labels=(*labels, "Around the chosen cell"))

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        picture, ring = self._layer.draw(window, cells_per_pixel), len(self._layer.palette.colors)
        values, cells = picture.values.astype(np.uint16), picture.window
        values[values >= ring] = ring + 1
        rows, columns = np.arange(len(values))[:, None], np.arange(values.shape[1])
        down = rows - (self._row - cells.top) * values.shape[0] // cells.shape[0]
        across = columns - (self._column - cells.left) * values.shape[1] // cells.shape[1]
        # Zoomed far in, a value of the picture covers many pixels.
        radius = min(max(max(values.shape) / 60, 3), _RING_PIXELS)
        values[np.abs(np.hypot(down, across) - radius) < radius / 6 + 0.1] = ring
        return Picture(values, cells)
