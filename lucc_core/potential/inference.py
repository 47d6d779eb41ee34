"""The fitted network, evaluated without torch.

Every cell's sum runs in one fixed order, so a model gives the same scores on any number of threads, and a cached
model starts without importing torch.
"""

import numpy as np

from ..kernels.parallel import kernel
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
    # Two outputs and six inputs at a time, so that most of the adding happens in registers.
    result = np.empty((outputs + outputs % 2, cells), np.float32)
    for output in range(0, outputs, 2):
        one, other = result[output], result[output + 1]
        p, q = matrix[output], matrix[min(output + 1, outputs - 1)]
        for cell in range(cells):
            one[cell], other[cell] = p[inputs], q[inputs]
        for at in range(0, inputs - 5, 6):
            a, b, c, d, e, f = p[at], p[at + 1], p[at + 2], p[at + 3], p[at + 4], p[at + 5]
            g, h, i, j, k, m = q[at], q[at + 1], q[at + 2], q[at + 3], q[at + 4], q[at + 5]
            for cell in range(cells):
                u, v, w = values[at, cell], values[at + 1, cell], values[at + 2, cell]
                x, y, z = values[at + 3, cell], values[at + 4, cell], values[at + 5, cell]
                one[cell] = one[cell] + a * u + b * v + c * w + d * x + e * y + f * z
                other[cell] = other[cell] + g * u + h * v + i * w + j * x + k * y + m * z
        for at in range(inputs - inputs % 6, inputs):
            a, g = p[at], q[at]
            for cell in range(cells):
                u = values[at, cell]
                one[cell] += a * u
                other[cell] += g * u
        for cell in range(cells):
            one[cell], other[cell] = max(one[cell], floor), max(other[cell], floor)
    return result[:outputs]
