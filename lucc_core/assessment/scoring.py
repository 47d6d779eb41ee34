"""All the measures of one simulated map."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..kernels.counting import cross_tabulate
from ..study.study import Zones
from . import merit
from .confusion import CONFUSION, class_accuracy, quantity_exchange_shift
from .intensity import Intensity, undated_intensity
from .maps import Map, Maps, Nodata, read_maps
from .merit import COMPONENT_LABELS, COMPONENTS
from .reporting import Report, figure, plain
from .resolution import merit_by_block, winning_size
from .tables import amounts_in, matrix, ratio
from .verdict import percent, verdict

_FRACTIONS = ["figure_of_merit", "overall_accuracy", "kappa", "kappa_simulation"]


def assess(
    start: Map,
    observed: Map,
    simulated: Map,
    *,
    nodata: Nodata = None,
    zones: Map | Zones | None = None,
    names: Mapping[int, str] | None = None,
) -> "Assessment":
    """Score a simulated map against the change that happened, over the cells that are valid in all three maps.

    Parameters
    ----------
    start, observed, simulated
        Raster files, xarray maps, or plain or masked arrays. They are aligned to the grid of `start`.
    nodata
        Values that are no class, besides those that the maps declare.
    zones
        A map of districts, or one of a study's `zones`, for `by_zone`.
    names
        Labels by class code.

    Examples
    --------
    >>> result = assess([[1, 1, 1, 1]], [[2, 2, 1, 1]], [[2, 1, 1, 1]])
    >>> result.figure_of_merit, result.beats_no_change, result.agreement.tolist()
    (0.5, True, [[1, 0, 4, 4]])
    """
    given = {"the start map": start, "the observed map": observed, "the simulated map": simulated}
    maps = read_maps(given, nodata=nodata, names=names)
    return Assessment(maps, zones=None if zones is None else maps.zone_indices(zones))


class Assessment(Report):
    """Made by `assess`, or from `Maps.of_study(study, [start, observed, simulated])`.

    Making one takes a single counting pass; the rest is worked out when it is asked for. Amounts are in `unit`,
    fractions are weighted by true area, and what is undefined is NaN.

    Attributes
    ----------
    unit
        "km2", or "cells" for maps without a CRS.
    counts
        The three-way cross-tabulation of start, observed and simulated class.
    provisional
        Whether the simulation has yet to reach the observed map's year.
    caveat, notice
        What the verdict begins with, and what every view must say of the data.
    """

    def __init__(
        self,
        maps: Maps,
        *,
        zones: tuple[np.ndarray, pd.Index] | None = None,
        provisional: bool = False,
        caveat: str = "",
    ) -> None:
        self.maps, self._zones = maps, zones
        self.provisional, self.caveat, self.notice = provisional, caveat, maps.notice
        self.counts = maps.count()
        self._triple, self.unit = amounts_in(self.counts)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """The scores of the "model", of "no change", and of the model's transitions placed at "random"."""
        return self._in_unit(merit.baselines_of(self.counts.units))

    @property
    def scores(self) -> pd.Series:
        """The five components, figure of merit, quantity and allocation of change, accuracy and both kappas."""
        return self.baselines.iloc[0]

    def _in_unit(self, table: pd.DataFrame) -> pd.DataFrame:
        # Scores come from whole units of area, so that a tie is exactly a tie.
        scale = self.counts.unit_km2 if self.unit == "km2" else 1
        return table.assign(**{name: table[name] * scale for name in table.columns if name not in _FRACTIONS})

    @property
    def figure_of_merit(self) -> float:
        return float(self.scores.figure_of_merit)

    @cached_property
    def components(self) -> pd.DataFrame:
        """A row for each of `COMPONENTS`, with its `cells`, `area_km2` and `share` of the area."""
        cells, units = (merit.components_by_start(table).sum(0) for table in (self.counts.cells, self.counts.units))
        columns = {"cells": cells, "area_km2": units * self.counts.unit_km2, "share": units / units.sum()}
        return pd.DataFrame(columns, pd.Index(COMPONENTS, name="component"))

    @property
    def by_class(self) -> pd.DataFrame:
        """The components and the figure of merit within each class of the start map."""
        return merit.merit_by_start(self._triple, self.maps.classes)

    @property
    def by_transition(self) -> pd.DataFrame:
        """The components and the figure of merit of each transition that was observed or simulated."""
        return merit.merit_by_pair(self._triple, self.maps.classes)

    @cached_property
    def by_zone(self) -> pd.DataFrame | None:
        """The components and the figure of merit within each zone, if zones were given."""
        if self._zones is None:
            return None
        indices, labels = self._zones
        counted = cross_tabulate([self.agreement, indices], [len(COMPONENTS), len(labels)], self.maps.areas)
        return pd.DataFrame(merit.merit_of(amounts_in(counted)[0]), labels.rename("zone"))

    @cached_property
    def by_resolution(self) -> pd.DataFrame:
        """`at_resolutions` for blocks of 1, 2, 4, … cells, up to the whole map."""
        return merit_by_block(self.maps, self.counts.units.sum())

    def at_resolutions(self, block_cells: Iterable[int]) -> pd.DataFrame:
        """For each size of square block: the components, `error` and `no_change_error`, as shares of the area."""
        return merit_by_block(self.maps, self.counts.units.sum(), block_cells)

    @property
    def confusion(self) -> pd.DataFrame:
        """The observed map in rows and the simulated map in columns."""
        return matrix(self._triple.sum(0), self.maps.classes, CONFUSION)

    @property
    def observed_change(self) -> pd.DataFrame:
        return matrix(self._triple.sum(2), self.maps.classes)

    @property
    def simulated_change(self) -> pd.DataFrame:
        return matrix(self._triple.sum(1), self.maps.classes)

    @cached_property
    def intensity(self) -> Intensity:
        """The observed and the simulated change at the three levels, over the whole interval rather than a year."""
        return replace(undated_intensity(self.observed_change, self.simulated_change), notice=self.notice)

    @property
    def class_accuracy(self) -> pd.DataFrame:
        """Each class's observed and simulated size, and its producer's and user's accuracy."""
        return class_accuracy(self._triple.sum(0), rows="observed").set_axis(self.maps.classes.rename("class"))

    @property
    def quantity_exchange_shift(self) -> pd.DataFrame:
        """The difference between the observed and the simulated map. Its quantity is of class sizes, not of change."""
        labels = pd.Index([*self.maps.classes, "Overall"], name="class")
        return quantity_exchange_shift(self._triple.sum(0)).set_axis(labels)

    @cached_property
    def agreement(self) -> np.ndarray:
        """A uint8 map of positions in `COMPONENTS`, with 255 where a map has no class."""
        return merit.agreement_map(*self.maps.covers)

    @property
    def beats_no_change(self) -> bool:
        """Whether it is wrong on less land than predicting no change, which is when hits exceed false alarms."""
        return bool(self.scores.hits > self.scores.false_alarms)

    @property
    def beats_no_change_from(self) -> int | None:
        """The side, in cells, of the smallest block at which it wins, and after which it never loses."""
        return winning_size(self.by_resolution)

    @cached_property
    def beats_chance(self) -> bool:
        """Whether it has more hits than the same transitions placed at random, by more than luck would give."""
        return merit.exceeds_chance(self.counts.cells) and self.times_chance > 1

    @property
    def times_chance(self) -> float:
        """Its figure of merit as a multiple of that of random placement."""
        own, _, chance = self.baselines.figure_of_merit
        return float(ratio(own, chance))

    @property
    def verdict(self) -> str:
        return verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """The results for `json.dumps`, with None for undefined. The five components at the top are in cells."""
        zones = {} if self.by_zone is None else {"by_zone": self.by_zone}
        tables = ("components", "baselines", "by_class", "by_transition", "by_resolution", "class_accuracy")
        return plain(
            {
                "verdict": self.verdict,
                **self.components.cells.to_dict(),
                **self.scores[_FRACTIONS].to_dict(),
                "beats_chance": self.beats_chance,
                "times_chance": self.times_chance,
                "beats_no_change": self.beats_no_change,
                "beats_no_change_from_cells": self.beats_no_change_from,
                "provisional": self.provisional,
                "notice": self.notice,
                "notes": self.maps.notes,
                "unit": self.unit,
                **{name: getattr(self, name) for name in (*tables, "quantity_exchange_shift")},
                **zones,
            }
        )

    def _parts(self) -> list[str | pd.DataFrame]:
        components = pd.DataFrame(
            {
                "Cells": [f"{cells:,}" for cells in self.components.cells],
                **({"km²": [figure(km2, ",.2f") for km2 in self.components.area_km2]} if self.unit == "km2" else {}),
                "Share": [percent(share) for share in self.components.share],
            },
            COMPONENT_LABELS,
        )
        scores = score_table({str(name).capitalize(): row for name, row in self.baselines.iterrows()})
        return ["Assessment", self.notice, self.verdict, scores, components, *self.maps.notes]


def score_table(columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Rows of `baselines` side by side, as text."""
    labels = ["Figure of merit", "Overall accuracy", "Kappa", "Kappa simulation"]
    forms: list[Callable[[float], str]] = [percent, percent, figure, figure]
    texts = {
        title: [form(scores[name]) for name, form in zip(_FRACTIONS, forms, strict=True)]
        for title, scores in columns.items()
    }
    return pd.DataFrame(texts, labels)
