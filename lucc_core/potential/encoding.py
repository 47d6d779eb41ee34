"""Drivers as one byte a cell, and that byte as inputs to the network.

Continuous drivers enter by rank, so that units, skew and outliers do not matter.
"""

from dataclasses import dataclass

import numpy as np

from ..kernels.parallel import kernel

MISSING = 255
MAX_CATEGORIES = 32


@dataclass(frozen=True)
class Encoding:
    """A value's byte is the number of `edges` at or below it, and `inputs[byte]` is what the network sees."""

    edges: np.ndarray
    inputs: np.ndarray

    @classmethod
    def learn(cls, sample: np.ndarray, *, categorical: bool) -> "Encoding":
        known = sample[~np.isnan(sample)].astype(np.float64)
        edges, inputs = _by_category(known) if categorical else _by_rank(known)
        if known.size < sample.size:
            # A hole takes the median, and the network is told: holes often mean something, such as flat ground.
            inputs = np.column_stack([inputs, np.arange(MISSING + 1) == MISSING])
        return cls(edges, inputs.astype(np.float32))

    def encode(self, values: np.ndarray) -> np.ndarray:
        edges = np.full(MISSING, np.inf)
        edges[: self.edges.size] = self.edges
        return _count_edges(values.astype(np.float64), edges)


def _by_rank(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inputs = np.zeros((MISSING + 1, 1))
    if not known.size:
        return known, inputs
    edges = np.unique(np.quantile(known, np.linspace(0, 1, MISSING)[1:], method="inverted_cdf"))
    shares = np.bincount(np.searchsorted(edges, known, side="right"), minlength=MISSING) / known.size
    middle_rank = shares.cumsum() - shares / 2
    inputs[:MISSING, 0] = (middle_rank - 0.5) * np.sqrt(12)
    return edges, inputs


def _by_category(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest categories get an input each. The others share all zeros."""
    values, counts = np.unique(known, return_counts=True)
    kept = np.sort(values[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]])
    inputs = np.zeros((MISSING + 1, kept.size))
    inputs[1 : 2 * kept.size : 2] = np.eye(kept.size)
    return np.column_stack([kept, np.nextafter(kept, np.inf)]).ravel(), inputs


@kernel
def _count_edges(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    codes = np.empty(values.size, np.uint8)
    for cell in range(values.size):
        value, below = values[cell], np.uint64(0)
        for level in range(8):
            stride = np.uint64(128 >> level)
            below += stride * np.uint64(edges[below + stride - np.uint64(1)] <= value)
        codes[cell] = MISSING if np.isnan(value) else below
    return codes
