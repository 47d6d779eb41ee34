"""One year of a run, as a map and as layers."""

from dataclasses import dataclass

import numpy as np

from lucc_core import Run

from ..views.layers import ChangeLayer, CoverLayer


@dataclass(frozen=True, eq=False)
class Moment:
    """One year that a run has reached.

    Sliced by rows, it rebuilds that band of its map. A whole province would take longer to allocate than to draw.
    """

    run: Run
    year: int

    @property
    def previous_year(self) -> int:
        """The year in which this year's step began; the start year has no step, and gives itself."""
        years = self.run.years
        return years[max(years.index(self.year) - 1, 0)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.run.study.grid.shape

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.run.cover(self.year, slice(*rows.indices(self.shape[0])[:2]))

    def cover_layer(self, title: str = "") -> CoverLayer:
        return CoverLayer(self.run.study.legend, lambda: self, title=title or f"Land cover in {self.year}")

    def change_layer(self, title: str = "") -> ChangeLayer:
        study = self.run.study
        title = title or f"Change from {study.start_year} to {self.year}"
        return ChangeLayer(study.legend, lambda: study.start_cover, lambda: self, title=title)
