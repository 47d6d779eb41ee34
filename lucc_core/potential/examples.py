"""Training examples: a seeded sample of the cells that changed, and of those that did not."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..kernels.parallel import in_threads, kernel, shifted
from ..progress import track
from ..study.legend import OUTSIDE
from ..study.study import Study
from .encoding import Encoding
from .inputs import join_inputs, read_cells
from .neighbourhood import count_neighbours
from .settings import Settings
from .surroundings import WINDOWS, describe_surroundings, interpolate, with_halo

# Below 1, rare transitions get more than their share of the sample.
_SAMPLING_POWER = 0.85
_FEWEST_STAYING = 200
_STRIPS_IN_A_BAND = 4


@dataclass(frozen=True)
class Examples:
    """A row for each sampled cell of each interval.

    `offsets` holds the log odds of each outcome among the sampled cells of that class and interval. With them added,
    the network is left to learn only where change happens, not how much, nor how the sample was drawn.
    """

    encodings: list[Encoding]
    cells: np.ndarray
    inputs: np.ndarray
    neighbours: np.ndarray
    before: np.ndarray
    after: np.ndarray
    offsets: np.ndarray


def draw_examples(study: Study, settings: Settings, seed: int) -> Examples:
    """The maps are read a band at a time, so they need not fit in memory."""
    classes, intervals, strips = len(study.legend), study.history.intervals, study.grid.strips
    moved = sum(study.history.changes[years].cells for years in intervals) * (1 - np.eye(classes))
    never_grew = moved.sum(axis=0) == 0
    rates = [
        _sampling_rates(study.history.changes[years].cells, settings.examples / len(intervals)) for years in intervals
    ]
    bands = [strips[first : first + _STRIPS_IN_A_BAND] for first in range(0, len(strips), _STRIPS_IN_A_BAND)]
    by_band = in_threads(lambda band: _sample_band(study, band, rates, seed), bands, task="Sampling past change")
    by_interval = [map(np.concatenate, zip(*parts, strict=True)) for parts in zip(*by_band, strict=True)]
    cells, before, after, neighbours, around = zip(*by_interval, strict=True)
    if not (all_cells := np.concatenate(cells)).size:
        raise InputError(f"No cell of {study.name} has a class at two dates in a row. Check that its maps overlap.")
    lands, offsets = [], []
    for first, second in zip(before, after, strict=True):
        lands.append(land := _imagine_gains(first, never_grew[second], np.random.default_rng(seed)))
        offsets.append(_log_odds(land, second, classes)[land])
    encodings, drivers = _read_drivers(study, dict(zip(study.years[:-1], cells, strict=True)))
    inputs = join_inputs(np.concatenate(around).T, np.concatenate(lands), drivers, encodings).T
    return Examples(encodings, all_cells, inputs, *map(np.concatenate, (neighbours, lands, after, offsets)))


def _sample_band(study: Study, strips: list[slice], rates: list[np.ndarray], seed: int) -> list[tuple[np.ndarray, ...]]:
    """For each interval: the cells drawn, their classes before and after, their neighbours and their surroundings."""
    seen, classes, width = (
        with_halo(slice(strips[0].start, strips[-1].stop), study.grid.height),
        len(study.legend),
        study.grid.width,
    )
    samples: list[tuple[np.ndarray, ...]] = []
    second = study.cover(study.years[0], seen)
    for (from_year, year), rate in zip(study.history.intervals, rates, strict=True):
        first, second = second, study.cover(year, seen)
        cells = np.concatenate(
            [
                draw_cells(first, second, rate, shifted(rows, -seen.start), [seed, from_year, rows.start])
                for rows in strips
            ]
        )
        around = np.empty((len(WINDOWS) * classes, cells.size), np.float32)
        interpolate(describe_surroundings(first, classes), cells, width, around)
        neighbours = count_neighbours(first, cells, classes)
        samples.append((cells + seen.start * width, first.ravel()[cells], second.ravel()[cells], neighbours, around.T))
    return samples


def _sampling_rates(counts: np.ndarray, examples: float) -> np.ndarray:
    """The share of each transition to draw. A class gives about as many cells that stayed as cells that changed."""
    wanted = np.where(np.eye(len(counts), dtype=bool), 0, counts**_SAMPLING_POWER)
    wanted = np.minimum(wanted * examples / 2 / max(wanted.sum(), 1), counts)
    staying = wanted.sum(axis=1) + _FEWEST_STAYING
    np.fill_diagonal(wanted, staying * min(examples / 2 / staying.sum(), 4))
    return wanted / np.maximum(counts, 1)


def draw_cells(first: np.ndarray, second: np.ndarray, rates: np.ndarray, rows: slice, seed: list[int]) -> np.ndarray:
    """Sorted cells of `rows`, each drawn with the chance `rates[class in first, class in second]`."""
    rate_by_pair = np.zeros((OUTSIDE + 1, OUTSIDE + 1), np.float32)
    rate_by_pair[: len(rates), : len(rates)] = rates
    chance = np.random.default_rng(seed).random(first[rows].size, np.float32)
    return (
        np.flatnonzero(_drawn(first[rows].ravel(), second[rows].ravel(), rate_by_pair, chance))
        + rows.start * first.shape[1]
    )


@kernel
def _drawn(first: np.ndarray, second: np.ndarray, rates: np.ndarray, chance: np.ndarray) -> np.ndarray:
    drawn = np.empty(chance.size, np.bool_)
    for cell in range(chance.size):
        drawn[cell] = chance[cell] < rates[first[cell], second[cell]]
    return drawn


def _imagine_gains(before: np.ndarray, never_grew: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pass off half the cells of a class that never grew as gains, so that it can be placed by where it occurs."""
    return np.where(never_grew & (rng.random(before.size) < 0.5), rng.permutation(before), before)


def _log_odds(before: np.ndarray, after: np.ndarray, classes: int) -> np.ndarray:
    counts = np.bincount(before.astype(np.int64) * classes + after, minlength=classes**2).reshape(classes, classes)
    return np.log(counts + 1e-6).astype(np.float32)


def _read_drivers(study: Study, cells_by_year: dict[int, np.ndarray]) -> tuple[list[Encoding], np.ndarray]:
    """Each driver's encoding, and its bytes at the sampled cells as it was at the start of their interval."""
    encodings, codes = [], np.empty((len(study.drivers), sum(map(len, cells_by_year.values()))), np.uint8)
    distinct, places = np.unique(np.concatenate(list(cells_by_year.values())), return_inverse=True)
    for encoded, driver in zip(codes, track(study.drivers.values(), "Reading the drivers"), strict=True):
        if driver.dated:
            values = np.concatenate([read_cells(driver.at(year), cells) for year, cells in cells_by_year.items()])
        else:
            values = read_cells(driver.layer, distinct)[places]
        if np.isnan(values).all():
            raise InputError(f"{driver.layer.source} has no value inside the study area. Check its CRS and nodata.")
        encodings.append(Encoding.learn(values, categorical=driver.categorical))
        encoded[:] = encodings[-1].encode(values)
    return encodings, codes
