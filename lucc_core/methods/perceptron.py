"""The small sigmoid network of the published methods, evaluated without torch."""

from collections.abc import Callable, Sequence

import numpy as np

from ..cache import Arrays
from ..potential.inference import dense

_BATCH_CELLS = 4096


def sigmoid(values: np.ndarray) -> np.ndarray:
    """By way of tanh, which NumPy vectorises and which never overflows."""
    result = np.tanh(values * np.float32(0.5))
    result += 1
    result *= 0.5
    return result


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Log probabilities from (outcome, cell) logits."""
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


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


def in_batches(outputs: Callable[[slice], np.ndarray], cells: int, classes: int) -> np.ndarray:
    """(cell, class) from the (class, cell) `outputs` of batches that stay in the processor's cache."""
    result = np.empty((cells, classes), np.float32)
    for first in range(0, cells, _BATCH_CELLS):
        batch = slice(first, first + _BATCH_CELLS)
        result[batch] = outputs(batch).T
    return result
