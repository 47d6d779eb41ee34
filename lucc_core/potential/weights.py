"""A fitted potential as plain arrays: what is cached, and all that scoring needs."""

from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from ..cache import Arrays
from .encoding import Encoding


@dataclass(frozen=True)
class Weights:
    """
    Attributes
    ----------
    layers
        The network's matrices, (outputs, inputs + 1), with the bias last. All but the last are followed by a ReLU.
    shortcut
        A matrix of the same form from the surroundings straight to the outputs.
    table
        Log odds by (class, target class, neighbours of the target class).
    trained_cells
        The flat index of every cell that was sampled.
    """

    encodings: list[Encoding]
    layers: list[np.ndarray]
    shortcut: np.ndarray
    table: np.ndarray
    trained_cells: np.ndarray

    def to_arrays(self) -> Arrays:
        arrays = {"shortcut": self.shortcut, "table": self.table, "trained_cells": self.trained_cells}
        arrays |= {f"layer{number}": layer for number, layer in enumerate(self.layers)}
        for number, encoding in enumerate(self.encodings):
            arrays |= {f"edges{number}": encoding.edges, f"inputs{number}": encoding.inputs}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Weights":
        def numbered(name: str) -> list[np.ndarray]:
            return [arrays[key] for key in takewhile(arrays.__contains__, (f"{name}{n}" for n in count()))]

        encodings = list(map(Encoding, numbered("edges"), numbered("inputs")))
        return cls(encodings, numbered("layer"), arrays["shortcut"], arrays["table"], arrays["trained_cells"])
