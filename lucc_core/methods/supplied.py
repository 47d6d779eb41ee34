"""An analyst's own potentials, placed by the engine's allocation."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from scipy.ndimage import maximum_filter
from scipy.special import expit

from ..allocation.changes import Changes
from ..allocation.placement import place_flows, scored_land
from ..cache import digest
from ..errors import InputError
from ..kernels.parallel import in_threads
from ..potential.neighbourhood import NEIGHBOURS, write_odds
from ..potential.surface import POINTS_PER_LOGIT, Drift, Strip, Surface, Texture, lay_strips
from ..scenario import Scenario
from ..simulation.course import Automaton, Move
from ..simulation.model import Model
from ..simulation.plan import Plan
from ..study.findings import Findings
from ..study.layers import Layer, align
from ..study.legend import OUTSIDE
from ..study.schema import LayerEntry
from ..study.sources import Sources
from ..study.study import Study
from .samples import valid_cells

_EDGE_LOG_ODDS = 4.0
_HOLE = -127
_RANKED_CELLS = 2_000_000


class SuppliedModel(Model):
    """Scores the start map once. A run scores again only the cells within `reach` of one that changed.

    Attributes
    ----------
    known
        By (class, target class): whether the analyst's potential covers it. Other transitions grow from edges.
    """

    reach = 0

    def __init__(self, study: Study, known: np.ndarray) -> None:
        super().__init__(study)
        self.known = known
        edges = _EDGE_LOG_ODDS * np.sqrt(np.linspace(0, 1, NEIGHBOURS + 1))
        self.table = (~known & ~np.eye(len(known), dtype=bool))[:, :, None] * edges

    @abstractmethod
    def points(self, cover: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The (target, cell) int8 points by which each class beats staying, for sorted `cells` of `cover`."""

    def texture(self, years: int) -> Texture:
        return Texture(0.0)

    def drift(self, scenario: Scenario, year: int) -> Drift:
        return Drift()

    @property
    def notes(self) -> tuple[str, ...]:
        history = self.study.history
        moved = np.sum([history.changes[years].km2 for years in history.intervals], axis=0)
        np.fill_diagonal(moved, 0)
        if not (uncovered := moved[~self.known].sum()):
            return ()
        share = f"{100 * uncovered / moved.sum():.3g} % of past change"
        return (f"Transitions that made up {share} have no potential, and grow from the edges of their class.",)

    def prepare(self) -> Model:
        """A trial run would call the analyst's learner for nothing."""
        _ = self._start_strips
        return self

    def potential(self, target: int) -> np.ndarray:
        start = self.study.start_cover
        odds, no_pull = np.full(start.shape, np.nan, np.float32), np.zeros(self.table.shape[1:], np.float32)
        pull = np.where((np.arange(len(self.known)) == target)[:, None], np.nan, self.table[:, target])

        def fill(strip: Strip) -> None:
            own = strip.static[target] / POINTS_PER_LOGIT
            write_odds(start, (strip.rows.start, strip.rows.stop), own, pull, no_pull, target, odds)

        in_threads(fill, self._start_strips)
        return odds

    def automaton(self, plan: Plan, seed: int) -> Automaton:
        study, start = self.study, self.study.start_cover
        laid: list[Strip] = []

        def advance(move: Move) -> Changes:
            nonlocal laid
            stale = np.zeros(start.shape, bool)
            stale.ravel()[move.just_changed] = True
            if self.reach and move.just_changed.size:
                stale = maximum_filter(stale, 2 * self.reach + 1)

            def refresh(strip: Strip) -> Strip:
                rows = strip.rows
                cells = np.flatnonzero(stale[rows] & (start[rows] != OUTSIDE)) + rows.start * start.shape[1]
                return strip.overlaid(cells, self.points(move.before, cells)) if cells.size else strip

            laid = in_threads(refresh, laid or self._start_strips)
            texture, drift = self.texture(move.year - study.start_year), self.drift(plan.scenario, move.from_year)
            surface = Surface(self.table, texture, drift).dispersed(plan.scenario.dispersal)
            rules = plan.constraints.during(move.year)
            land = scored_land(move.before, laid, rules, study.grid.areas)
            place_flows(land, move.flows, surface, rules, seed=seed, year=study.start_year)
            return land.granted

        return advance

    @cached_property
    def _start_strips(self) -> list[Strip]:
        start = self.study.start_cover
        return lay_strips(start.shape, lambda rows: self.points(start, valid_cells(start, rows)), task="Scoring")


class RasterModel(SuppliedModel):
    """Made by ``fit(study, potentials=...)``. `layers` is by (class or None for any, target class)."""

    method = "potentials"

    def __init__(self, study: Study, layers: Mapping[tuple[int | None, int], Layer], remarks: tuple[str, ...]) -> None:
        known = np.zeros((len(study.legend),) * 2, bool)
        for source, target in layers:
            known[slice(None) if source is None else source, target] = True
        super().__init__(study, known)
        # A raster for one transition comes last, and so overrides that for its whole class.
        self.layers = dict(sorted(layers.items(), key=lambda entry: (entry[0][0] is not None, entry[0][1])))
        self._remarks = remarks

    @classmethod
    def open(cls, study: Study, potentials: Mapping[Any, Any]) -> "RasterModel":
        if not isinstance(potentials, Mapping) or not potentials:
            raise InputError('Give the potentials as a dictionary by class, such as {"Urban": "urban.tif"}.')
        sources, layers = Sources(Path(), Findings()), dict[tuple[int | None, int], Layer]()
        sources.grid, remarks = study.grid, []
        for key, given in potentials.items():
            pair = _transition(study, key)
            label = " → ".join(study.legend.names[land] for land in pair if land is not None)
            if pair in layers:
                raise InputError(f"There are two potentials for {label}. Remove one.")
            layer = layers[pair] = _open_layer(sources, f"the potential for {label}", given)
            values = _candidate_values(study, layer, *pair)
            known = values[~np.isnan(values)]
            if values.size and not known.size:
                raise InputError(
                    f"{layer.source} has no value on any cell that could make the change {label}. "
                    "Check its CRS, its nodata value and the class that it is given for."
                )
            if holes := values.size - known.size:
                share = f"{100 * holes / values.size:.3g} %"
                remarks.append(f"The potential for {label} has no value on {share} of its land, which changes last.")
        return cls(study, layers, (*(found.message for found in sources.findings), *remarks))

    @cached_property
    def digest(self) -> str:
        return digest([(pair, layer.digest) for pair, layer in self.layers.items()])

    @property
    def trained_cells(self) -> np.ndarray:
        return np.empty(0, np.int64)

    @property
    def notes(self) -> tuple[str, ...]:
        fixed = "Supplied potentials are fixed: drivers that change with time do not move them."
        leak = "A hindcast of them is fair only if they were made without the map that it predicts."
        return (*self._remarks, *super().notes, f"{fixed} {leak}")

    def points(self, cover: np.ndarray, cells: np.ndarray) -> np.ndarray:
        points, land = np.zeros((len(self.known), cells.size), np.int8), cover.ravel()[cells]
        for (source, target), ranked in zip(self.layers, self._ranked, strict=True):
            np.copyto(points[target], ranked.ravel()[cells], where=land != target if source is None else land == source)
        return points

    @cached_property
    def _ranked(self) -> list[np.ndarray]:
        grid = self.study.grid
        return [_rank(self.study, align(layer, grid, categorical=False), *pair) for pair, layer in self.layers.items()]


def _transition(study: Study, key: Any) -> tuple[int | None, int]:
    if not isinstance(key, tuple):
        return None, study.legend.index(key)
    if len(key) != 2 or study.legend.index(key[0]) == study.legend.index(key[1]):
        raise InputError(f"{key!r} is no transition. Give one class, or two different ones as (from, to).")
    return study.legend.index(key[0]), study.legend.index(key[1])


def _open_layer(sources: Sources, label: str, given: Any) -> Layer:
    try:
        entry = LayerEntry(path=given)
    except ValidationError as error:
        raise InputError(f"Give {label} as a path, a DataArray or an array, not a {type(given).__name__}.") from error
    layer = sources.located(label, entry, sources.raster(label, entry), like=sources.grid)
    return sources.aligned(label, entry, layer, categorical=False)


def _candidate_values(study: Study, layer: Layer, source: int | None, target: int) -> np.ndarray:
    """The values of the start map's cells that could make the change; on a large map, of an even sample."""
    start, sizes = study.start_cover, study.history.start.cells
    stride = 1 + int(sizes.sum() - sizes[target] if source is None else sizes[source]) // _RANKED_CELLS

    def read(rows: slice) -> np.ndarray:
        land = start[rows]
        return layer.read(rows)[(land != OUTSIDE) & (land != target) if source is None else land == source][::stride]

    return np.concatenate(in_threads(read, study.grid.strips))


def _rank(study: Study, layer: Layer, source: int | None, target: int) -> np.ndarray:
    """The log odds of each cell's rank, in points. That scale is finest at the top, where change is placed."""
    values = _candidate_values(study, layer, source, target)
    values = np.sort(values[~np.isnan(values)])
    shares = expit((np.arange(_HOLE + 1, 127) + 0.5) / POINTS_PER_LOGIT)
    edges = values[(shares * values.size).astype(int)] if values.size else values

    def rank(rows: slice) -> np.ndarray:
        band = layer.read(rows)
        # Tied cells take their middle rank, which keeps them apart from the values on both sides.
        middle = (edges.searchsorted(band, "left") + edges.searchsorted(band, "right")) // 2
        return np.where(np.isnan(band), _HOLE, _HOLE + 1 + middle).astype(np.int8)

    return np.concatenate(in_threads(rank, study.grid.strips))
