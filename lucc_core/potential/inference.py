"""The fitted network, evaluated without torch.

Every cell's sum runs in one fixed order, so a model gives the same scores on any number of threads, and a cached
model starts without importing torch.
"""

import numpy as np

from ..parallel import kernel
from .weights import Weights


def static_logits(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """(class, cell) outputs for (input, cell) inputs."""
    values = inputs
    for layer in weights.layers[:-1]:
        values = dense(layer, values, np.float32(0))
    unbounded = np.float32(-np.inf)
    return dense(weights.layers[-1], values, unbounded) + dense(weights.shortcut, inputs, unbounded)


@kernel
def dense(matrix: np.ndarray, values: np.ndarray, floor: np.float32) -> np.ndarray:
    """max(matrix × values + bias, floor), for a matrix with the bias as its last column."""
    outputs, inputs, cells = matrix.shape[0], matrix.shape[1] - 1, values.shape[1]
    result = np.empty((outputs, cells), np.float32)
    for output in range(outputs):
        total, row = result[output], matrix[output]
        for cell in range(cells):
            total[cell] = row[inputs]
        # Six inputs at a time, so that most of the adding happens in registers.
        for first in range(0, inputs - 5, 6):
            a, b, c, d, e, f = (
                row[first],
                row[first + 1],
                row[first + 2],
                row[first + 3],
                row[first + 4],
                row[first + 5],
            )
            u, v, w = values[first], values[first + 1], values[first + 2]
            x, y, z = values[first + 3], values[first + 4], values[first + 5]
            for cell in range(cells):
                total[cell] = (
                    total[cell] + a * u[cell] + b * v[cell] + c * w[cell] + d * x[cell] + e * y[cell] + f * z[cell]
                )
        for last in range(inputs - inputs % 6, inputs):
            a, u = row[last], values[last]
            for cell in range(cells):
                total[cell] += a * u[cell]
        for cell in range(cells):
            total[cell] = max(total[cell], floor)
    return result
