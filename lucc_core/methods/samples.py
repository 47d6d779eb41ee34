"""Cells to train and test on, and their drivers."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..errors import InputError
from ..kernels.parallel import in_threads
from ..potential import examples
from ..study.layers import Layer
from ..study.legend import OUTSIDE
from ..study.study import Study

_FEWEST_CELLS = 10


def valid_cells(cover: np.ndarray, rows: slice) -> np.ndarray:
    """The flat indices of the cells that have a class, in a band of rows."""
    return np.flatnonzero(cover[rows] != OUTSIDE) + rows.start * cover.shape[1]


def draw_cells(study: Study, first: np.ndarray, second: np.ndarray, rates: np.ndarray, seed: int) -> np.ndarray:
    """Sorted cells, each drawn with the chance `rates[class in first, class in second]`."""
    drawn = in_threads(
        lambda rows: examples.draw_cells(first, second, rates, rows, [seed, rows.start]), study.grid.strips
    )
    cells = np.concatenate(drawn)
    if cells.size < _FEWEST_CELLS:
        raise InputError(
            f"{study.name} gives only {cells.size} cells to train on, and at least {_FEWEST_CELLS} are needed. "
            "Check that its maps overlap, or take a larger sample."
        )
    return cells


def split(cells: int, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    """The positions from 0 to `cells`, dealt at random into parts of these `shares`.

    >>> [part.size for part in split(20, [0.7, 0.15, 0.15], seed=0)]
    [14, 3, 3]
    """
    return np.split(np.random.default_rng(seed).permutation(cells), np.rint(np.cumsum(shares)[:-1] * cells).astype(int))


def gather(
    study: Study, cells: np.ndarray, read: Callable[[slice, np.ndarray], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """The arrays that `read(rows, the cells in them)` gives for every band of rows, joined along their last axis."""

    def read_band(rows: slice) -> Sequence[np.ndarray]:
        first, last = np.searchsorted(cells, np.array([rows.start, rows.stop]) * study.grid.width)
        return read(rows, cells[first:last])

    bands = in_threads(read_band, study.grid.strips, task="Reading the sample")
    return [np.concatenate(parts, axis=-1) for parts in zip(*bands, strict=True)]


def driver_reader(layers: Mapping[str, Layer], rows: slice) -> Callable[[np.ndarray], np.ndarray]:
    """Reads `rows` once. Its result gives the (driver, cell) values of any cells in them."""
    bands = [(layer.read(rows).ravel(), rows.start * layer.grid.width) for layer in layers.values()]

    def read(cells: np.ndarray) -> np.ndarray:
        values = [band.take(cells - first) for band, first in bands]
        return np.array(values or np.empty((0, cells.size), np.float32))

    return read


def sample_drivers(study: Study, year: int, cells: np.ndarray) -> np.ndarray:
    """The (driver, cell) values of sorted `cells` in a past year."""
    layers = {name: driver.at(year) for name, driver in study.drivers.items()}
    return gather(study, cells, lambda rows, inside: [driver_reader(layers, rows)(inside)])[0]


def area_under_curve(scores: np.ndarray, present: np.ndarray) -> float:
    """The chance that a cell that is `present` outscores one that is not, with ties as half. NaN without both kinds.

    >>> area_under_curve(np.array([1, 2, 2, 3]), np.array([False, False, True, True]))
    0.875
    """
    found, others = np.sort(scores[present]), np.sort(scores[~present])
    beaten = others.searchsorted(found, "left").sum() + others.searchsorted(found, "right").sum()
    return float(beaten / (2 * found.size * others.size)) if found.size and others.size else np.nan
