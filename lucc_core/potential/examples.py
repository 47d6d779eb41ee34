"""Training examples: a seeded sample of the cells that changed, and of those that did not."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..parallel import in_threads
from ..progress import track
from ..study.study import Study
from .encoding import Encoding
from .inputs import assemble_inputs, read_cells
from .neighbourhood import count_neighbours
from .settings import Settings
from .surroundings import describe_surroundings

# Below 1, rare transitions get more than their share of the sample.
_SAMPLING_POWER = 0.85
_FEWEST_STAYING = 200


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
    classes, intervals = len(study.legend), study.history.intervals
    cells, before, after, neighbours, offsets, surroundings = [], [], [], [], [], []
    moved = sum(study.history.changes[years].cells for years in intervals) * (1 - np.eye(classes))
    never_grew = moved.sum(axis=0) == 0
    second = study.cover(study.years[0])
    for years in track(intervals, "Sampling past change"):
        first, second = second, study.start_cover if years[1] == study.start_year else study.cover(years[1])
        rates = _sampling_rates(study.history.changes[years].cells, settings.examples / len(intervals))
        cells.append(chosen := _draw_cells(first, second, rates, study.grid.strips, [seed, years[0]]))
        after.append(second.ravel()[chosen])
        before.append(_imagine_gains(first.ravel()[chosen], never_grew[after[-1]], np.random.default_rng(seed)))
        neighbours.append(count_neighbours(first, chosen, classes))
        offsets.append(_log_odds(before[-1], after[-1], classes)[before[-1]])
        surroundings.append(describe_surroundings(first, classes))
    all_cells = np.concatenate(cells)
    if not all_cells.size:
        raise InputError(f"No cell of {study.name} has a class at two dates in a row. Check that its maps overlap.")
    encodings, drivers = _read_drivers(study, dict(zip(study.years[:-1], cells, strict=True)))
    by_interval = np.split(drivers, np.cumsum([part.size for part in cells])[:-1], axis=1)
    inputs = [
        assemble_inputs(around, chosen, study.grid.width, land, codes, encodings).T
        for around, chosen, land, codes in zip(surroundings, cells, before, by_interval, strict=True)
    ]
    return Examples(encodings, all_cells, *map(np.concatenate, (inputs, neighbours, before, after, offsets)))


def _sampling_rates(counts: np.ndarray, examples: float) -> np.ndarray:
    """The share of each transition to draw. A class gives about as many cells that stayed as cells that changed."""
    wanted = np.where(np.eye(len(counts), dtype=bool), 0, counts**_SAMPLING_POWER)
    wanted = np.minimum(wanted * examples / 2 / max(wanted.sum(), 1), counts)
    staying = wanted.sum(axis=1) + _FEWEST_STAYING
    np.fill_diagonal(wanted, staying * min(examples / 2 / staying.sum(), 4))
    return wanted / np.maximum(counts, 1)


def _draw_cells(
    first: np.ndarray, second: np.ndarray, rates: np.ndarray, bands: list[slice], seed: list[int]
) -> np.ndarray:
    rate_by_pair = np.zeros((256, 256), np.float32)
    rate_by_pair[: len(rates), : len(rates)] = rates

    def draw(rows: slice) -> np.ndarray:
        rate = rate_by_pair.take(first[rows].astype(np.uint16) << 8 | second[rows])
        chance = np.random.default_rng([*seed, rows.start]).random(rate.shape, np.float32)
        return np.flatnonzero(chance < rate) + rows.start * first.shape[1]

    return np.concatenate(in_threads(draw, bands))


def _imagine_gains(before: np.ndarray, never_grew: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pass off half the cells of a class that never grew as gains, so that it can be placed by where it occurs."""
    return np.where(never_grew & (rng.random(before.size) < 0.5), rng.permutation(before), before)


def _log_odds(before: np.ndarray, after: np.ndarray, classes: int) -> np.ndarray:
    counts = np.bincount(before.astype(np.int64) * classes + after, minlength=classes**2).reshape(classes, classes)
    return np.log(counts + 1e-6).astype(np.float32)


def _read_drivers(study: Study, cells_by_year: dict[int, np.ndarray]) -> tuple[list[Encoding], np.ndarray]:
    """Each driver's encoding, and its bytes at the sampled cells as it was at the start of their interval."""
    encodings, codes = [], np.empty((len(study.drivers), sum(map(len, cells_by_year.values()))), np.uint8)
    for encoded, driver in zip(codes, track(study.drivers.values(), "Reading the drivers"), strict=True):
        values = np.concatenate([read_cells(driver.at(year), cells) for year, cells in cells_by_year.items()])
        if np.isnan(values).all():
            raise InputError(f"{driver.layer.source} has no value inside the study area. Check its CRS and nodata.")
        encodings.append(Encoding.learn(values, categorical=driver.categorical))
        encoded[:] = encodings[-1].encode(values)
    return encodings, codes
