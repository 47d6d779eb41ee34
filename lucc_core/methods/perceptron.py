"""The small sigmoid network of the published methods, evaluated without torch."""

from collections.abc import Callable, Sequence

import numpy as np

from ..cache import Arrays
from ..potential.inference import dense

# Not a power of two, at which the rows of a batch would compete for the same lines of the cache.
_BATCH_CELLS = 4048


def sigmoid(values: np.ndarray) -> np.ndarray:
    """By way of tanh, which NumPy vectorises and which never overflows."""
    result = np.tanh(values * np.float32(0.5))
    result += 1
    result *= 0.5
    return result


class Perceptron:
    """`layers` are (outputs, inputs + 1) matrices with the bias last. A sigmoid follows all but the last."""

    def __init__(self, layers: Sequence[np.ndarray]) -> None:
        self.layers = list(layers)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Perceptron":
        return cls([arrays[f"layer{depth}"] for depth in range(sum(key.startswith("layer") for key in arrays))])

    def to_arrays(self) -> Arrays:
        return {f"layer{depth}": layer for depth, layer in enumerate(self.layers)}

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """(output, cell) from (input, cell)."""
        values = np.ascontiguousarray(inputs, np.float32)
        for depth, layer in enumerate(self.layers):
            values = dense(layer, sigmoid(values) if depth else values, np.float32(-np.inf))
        return values


def in_batches(work: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """`work(*arrays)`, on so few cells at a time that they stay in the processor's cache. Cells are the last axis.

    >>> in_batches(np.add, np.arange(9000), np.ones((2, 9000), int))[:, -1].tolist()
    [9000, 9000]
    """
    firsts = range(0, arrays[0].shape[-1] or 1, _BATCH_CELLS)
    return np.concatenate([work(*(array[..., at : at + _BATCH_CELLS] for array in arrays)) for at in firsts], axis=-1)
