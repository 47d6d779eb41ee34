"""Measures of how change is arranged on the map."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ..study.legend import OUTSIDE

_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Pattern:
    """How the change between two maps is arranged. A patch is a set of touching cells that gained the same class.

    Attributes
    ----------
    edge_ratio
        The later map's edge density over the earlier one's.
    patch_cells
        The size of the patch that a changed cell lies in: the geometric mean over all of them.
    edge_share
        The share of the changed cells whose patch touches land that had its class before.
    """

    edge_ratio: float
    patch_cells: float
    edge_share: float

    @classmethod
    def measure(cls, before: np.ndarray, after: np.ndarray) -> "Pattern":
        """The pattern on the cells valid in both maps of indices. Without change, size and share are NaN.

        >>> Pattern.measure(np.uint8([[1, 0, 0, 0, 0, 0]]), np.uint8([[1, 1, 0, 0, 1, 0]]))
        Pattern(edge_ratio=3.0, patch_cells=1.0, edge_share=0.5)
        """
        valid = (before != OUTSIDE) & (after != OUTSIDE)
        changed = valid & (before != after)
        rows, columns = np.nonzero(changed)
        gained, around = after[changed], np.pad(before, 1, constant_values=OUTSIDE)
        touches = np.any([around[rows + y, columns + x] == gained for y, x in product(range(3), repeat=2)], axis=0)
        patch, patches = np.zeros(gained.size, int), 0
        for land in np.unique(gained):
            labels, count = ndimage.label(changed & (after == land), _TOUCHING)
            patch[gained == land] = patches + labels[rows[gained == land], columns[gained == land]]
            patches += count
        edge_ratio = _count_edges(after, valid) / max(_count_edges(before, valid), 1)
        if not patches:
            return cls(edge_ratio, np.nan, np.nan)
        sizes, at_edge = np.bincount(patch)[patch], np.bincount(patch, touches)[patch] > 0
        return cls(edge_ratio, float(np.exp(np.log(sizes).mean())), float(at_edge.mean()))


def _count_edges(cover: np.ndarray, valid: np.ndarray) -> int:
    """The sides that two valid cells of different classes share."""
    down = (cover[1:] != cover[:-1]) & valid[1:] & valid[:-1]
    across = (cover[:, 1:] != cover[:, :-1]) & valid[:, 1:] & valid[:, :-1]
    return int(np.count_nonzero(down) + np.count_nonzero(across))
