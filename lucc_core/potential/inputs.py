"""The network's inputs for a set of cells. Training and scoring both come through here."""

from collections.abc import Sequence

import numpy as np

from ..kernels.parallel import in_threads, kernel
from ..study.layers import Layer
from .encoding import Encoding
from .surroundings import WINDOWS, interpolate


def assemble_inputs(
    surroundings: np.ndarray,
    cells: np.ndarray,
    width: int,
    classes: np.ndarray,
    drivers: np.ndarray,
    encodings: Sequence[Encoding],
) -> np.ndarray:
    """A row for each input and a column for each cell: surroundings, then the cell's class, then the drivers.

    `drivers` holds encoded bytes, a row for each driver.
    """
    around = np.empty((surroundings.shape[2], cells.size), np.float32)
    interpolate(surroundings, cells, width, around)
    return join_inputs(around, classes, drivers, encodings)


def join_inputs(
    around: np.ndarray, classes: np.ndarray, drivers: np.ndarray, encodings: Sequence[Encoding]
) -> np.ndarray:
    """`assemble_inputs` for the (input, cell) surroundings `around` the cells."""
    depth = len(around)
    lookups = [(classes, np.eye(depth // len(WINDOWS), dtype=np.float32))]
    lookups += [(codes, encoding.inputs) for codes, encoding in zip(drivers, encodings, strict=True)]
    inputs = np.empty((depth + sum(table.shape[1] for _, table in lookups), classes.size), np.float32)
    inputs[:depth] = around
    for codes, table in lookups:
        _look_up(np.ascontiguousarray(codes), table, inputs[depth : depth + table.shape[1]])
        depth += table.shape[1]
    return inputs


def read_cells(layer: Layer, cells: np.ndarray) -> np.ndarray:
    """The values of `layer` at the sorted flat indices `cells`."""
    width = layer.grid.width

    def read(rows: slice) -> np.ndarray:
        first, last = np.searchsorted(cells, [rows.start * width, rows.stop * width])
        return layer.read(rows).ravel()[cells[first:last] - rows.start * width] if last > first else np.empty(0)

    return np.concatenate(in_threads(read, layer.grid.strips))


@kernel
def _look_up(codes: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for row in range(table.shape[1]):
        for cell in range(codes.size):
            out[row, cell] = table[codes[cell], row]
