"""A study cut up by its zones, so that each can have its own model and its own demand."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from affine import Affine
from scipy.ndimage import find_objects

from ..cache import digest
from ..errors import InputError, suggest
from .areas import CellAreas
from .grid import Grid
from .layers import Layer
from .legend import OUTSIDE
from .study import Study, Zones

MAX_REGIONS = 100
UNZONED = "Outside the zones"
# A zone's cells see this far into their neighbours' land.
_MARGIN_CELLS = 64


@dataclass(frozen=True, eq=False)
class Region:
    """One zone of the zones `by`, in a window of `rows` and `columns` where `inside` marks its cells.

    `code` is None for the land that lies in no zone.
    """

    whole: Study = field(repr=False)
    by: str
    code: int | None
    name: str
    rows: slice
    columns: slice
    inside: np.ndarray = field(repr=False)

    @cached_property
    def window(self) -> Study:
        """The study within the window, the land of other zones included."""
        study = self.whole

        @cache  # a layer that occurs twice must stay one layer
        def crop(layer: Layer) -> Layer:
            return _Cropped(layer, self._grid, self.rows, self.columns)

        def series(layers: Mapping[int, Layer]) -> dict[int, Layer]:
            return {year: crop(layer) for year, layer in layers.items()}

        drivers = {
            name: replace(
                driver,
                layer=crop(driver.layer),
                dated=series(driver.dated),
                futures={pathway: series(layers) for pathway, layers in driver.futures.items()},
            )
            for name, driver in study.drivers.items()
        }
        restrictions = tuple(replace(area, layer=crop(area.layer)) for area in study.rules.restrictions)
        rules, name = replace(study.rules, restrictions=restrictions), f"{study.name}, {self.name}"
        landcover = series(study.landcover)
        return replace(study, name=name, grid=self._grid, landcover=landcover, drivers=drivers, zones={}, rules=rules)

    @cached_property
    def study(self) -> Study:
        """The zone as a study of its own."""
        landcover = {
            year: _Cropped(layer, self._grid, self.rows, self.columns, self.inside)
            for year, layer in self.whole.landcover.items()
        }
        return replace(self.window, landcover=landcover)

    @cached_property
    def _grid(self) -> Grid:
        grid, areas = self.whole.grid, self.whole.grid.areas.rows(self.rows)
        areas = replace(areas, units=np.ascontiguousarray(areas.units[:, self.columns.start >> areas.column_shift :]))
        transform = grid.transform @ Affine.translation(self.columns.start, self.rows.start)
        height, width = self.inside.shape
        return _WindowGrid(height, width, transform, grid.crs, areas)


def zones_named(study: Study, name: str) -> Zones:
    if name not in study.zones:
        raise InputError(f"{study.name} has no zones {name!r}. {suggest(name, study.zones)}")
    return study.zones[name]


def regions_of(study: Study, by: str) -> tuple[Region, ...]:
    """Each of the zones `by` that has land on the start map, and then the land outside them, if there is any."""
    zones, (height, width), areas = zones_named(study, by), study.grid.shape, study.grid.areas
    if len(zones.names) > MAX_REGIONS:
        raise InputError(
            f"{by!r} has {len(zones.names)} zones, and at most {MAX_REGIONS} can have their own model or demand. "
            "Merge some."
        )
    labels = np.minimum(zones.indices(), len(zones.names)) + np.uint8(1)
    labels[study.start_cover == OUTSIDE] = 0
    # Columns share entries in the table of cell areas, so a window starts where an entry does.
    block = 1 << areas.column_shift if areas.units.shape[1] > 1 else 1
    named: list[tuple[int | None, str]] = [*zones.names.items(), (None, UNZONED)]
    regions = []
    for label, ((code, name), box) in enumerate(zip(named, find_objects(labels, len(named)), strict=True), start=1):
        if box is not None:
            rows = slice(max(box[0].start - _MARGIN_CELLS, 0), min(box[0].stop + _MARGIN_CELLS, height))
            left = max(box[1].start - _MARGIN_CELLS, 0) // block * block
            columns = slice(left, min(box[1].stop + _MARGIN_CELLS, width))
            regions.append(Region(study, by, code, name, rows, columns, labels[rows, columns] == label))
    return tuple(regions)


@dataclass(frozen=True)
class _WindowGrid(Grid):
    """It keeps the whole grid's unit of area, so that flows mean the same in both."""

    shared_areas: CellAreas = field(repr=False, compare=False)

    @cached_property
    def areas(self) -> CellAreas:
        return self.shared_areas


class _Cropped(Layer):
    def __init__(self, layer: Layer, grid: Grid, rows: slice, columns: slice, keep: np.ndarray | None = None) -> None:
        self._layer, self.grid, self.source = layer, grid, layer.source
        self._rows, self._columns, self._keep = range(rows.start, rows.stop), range(columns.start, columns.stop), keep

    def read(self, rows: slice, columns: slice = slice(None)) -> np.ndarray:
        down, across = self._rows[rows], self._columns[columns]
        values = self._layer.read(slice(down.start, down.stop), slice(across.start, across.stop))
        return values if self._keep is None else np.where(self._keep[rows, columns], values, np.nan)

    @cached_property
    def digest(self) -> str:
        return digest(self._layer.digest, self._rows, self._columns, self._keep)
