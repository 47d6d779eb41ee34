"""The map of hits, misses, wrong hits and false alarms."""

import math

import numpy as np

from lucc_core.assessment import COMPONENT_LABELS, Assessment
from lucc_core.assessment.merit import agreement_map

from .layers import Palette, Picture
from .pyramid import Window

# They differ in lightness as well as in hue, so they stay apart for colour-blind readers and in grey.
COLORS = ("#f0b323", "#1565c0", "#14181b", "#e0719b", "#e9ecee")
_MEANINGS = (
    "changed, but simulated as unchanged",
    "changed as simulated",
    "changed, but to another class than simulated",
    "unchanged, but simulated as changed",
    "unchanged, as simulated",
)
PALETTE = Palette(
    COLORS,
    tuple(f"{label}: {meaning}" for label, meaning in zip(COMPONENT_LABELS, _MEANINGS, strict=True)),
    tuple(zip(COLORS, COMPONENT_LABELS, strict=True)),
    "Blue is change put in the right place, yellow was missed, and pink never happened.",
)


class AgreementLayer:
    """Zoomed out, a pixel shows one of its cells, drawn by lot, so each colour keeps its share of the land.

    A majority would hide the hits, which are few everywhere, and giving them priority would flatter the model.
    """

    palette = PALETTE

    def __init__(self, assessment: Assessment, *, title: str = "Hits and errors") -> None:
        self.title, self._covers = title, assessment.maps.covers

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        size = math.ceil(cells_per_pixel)
        blocks, (height, width) = window.in_blocks(size), self._covers[0].shape
        down, across = np.ogrid[blocks.top : blocks.bottom, blocks.left : blocks.right]
        # A lot for each column of blocks picks the row, and the other way round: no stripe can line up with them all,
        # and a block keeps its cell when the map is moved.
        rows = np.minimum(down * size + _lots(width, size, seed=0)[across], height - 1)
        columns = np.minimum(across * size + _lots(height, size, seed=1)[down], width - 1)
        return Picture(agreement_map(*(cover[rows, columns] for cover in self._covers)), blocks.in_cells(size))


def _lots(count: int, size: int, *, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(size, size=count)
