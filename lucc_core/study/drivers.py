"""Drivers, and how they change with the year and the climate pathway."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from ..cache import digest
from .filling import Filled, Footprint
from .layers import Layer


@dataclass(frozen=True)
class Driver:
    """
    Attributes
    ----------
    layer
        The driver at the date of the last map.
    dated
        If it changes: its layers by year, that of the last map included.
    futures
        More layers by year, for each climate pathway that has its own.
    warming
        Whether it is a temperature, to which the pathway's warming is added.
    fill
        The value of its holes, if they are not to be filled from their neighbours.
    """

    layer: Layer
    categorical: bool = False
    dated: Mapping[int, Layer] = field(default_factory=dict)
    futures: Mapping[str, Mapping[int, Layer]] = field(default_factory=dict)
    warming: bool = False
    fill: float | None = None

    def at(self, year: int, pathway: str | None = None) -> Layer:
        """The supplied layers at `year`: linear between dates, categories by the last date, and level beyond."""
        layers = {**self.dated, **self.futures.get(pathway or "", {})}
        if not layers:
            return self.layer
        earlier = max((date for date in layers if date <= year), default=min(layers))
        later = min((date for date in layers if date >= year), default=max(layers))
        if self.categorical or layers[earlier] is layers[later]:
            return layers[earlier]
        share = (year - earlier) / (later - earlier)
        return Blend([(layers[earlier], 1 - share), (layers[later], share)])

    def until(self, year: int) -> "Driver":
        """The driver as it was known in `year`. If no layer is that old, the oldest stands in."""
        if not self.dated:
            return self
        known = {date: layer for date, layer in self.dated.items() if date <= year}
        latest = known[max(known)] if known else self.dated[min(self.dated)]
        return replace(self, layer=latest, dated={**known, year: latest}, futures={})

    def filled_within(self, footprint: Footprint) -> "Driver":
        """The driver with its holes inside `footprint` filled. A hole in categories is a category of its own."""
        if self.categorical and self.fill is None:
            return self

        @cache  # one layer at two dates stays one layer
        def filled(layer: Layer) -> Layer:
            return Filled(layer.unfilled if isinstance(layer, Filled) else layer, footprint, self.fill)

        def series(layers: Mapping[int, Layer]) -> dict[int, Layer]:
            return {year: filled(layer) for year, layer in layers.items()}

        futures = {pathway: series(layers) for pathway, layers in self.futures.items()}
        return replace(self, layer=filled(self.layer), dated=series(self.dated), futures=futures)

    @property
    def digest(self) -> str:
        series = [
            {year: layer.digest for year, layer in dated.items()} for dated in (self.dated, *self.futures.values())
        ]
        return digest(self.layer.digest, self.categorical, series, list(self.futures), self.warming)


class Blend(Layer):
    """A weighted sum of layers on one grid, plus `shift`."""

    def __init__(self, parts: Sequence[tuple[Layer, float]], shift: float = 0.0) -> None:
        self.parts, self.shift = parts, shift
        self.grid, self.source = parts[0][0].grid, parts[0][0].source

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        return np.asarray(sum(layer.read(rows, columns) * weight for layer, weight in self.parts) + self.shift)

    @cached_property
    def digest(self) -> str:
        return digest([(layer.digest, weight) for layer, weight in self.parts], self.shift)
