"""Everything about one score: the verdict, the map of hits and errors, and the charts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import panel as pn

from lucc_core.assessment import Assessment, Intensity

from .agreement import AgreementLayer
from .card import STYLESHEET, Card, Text, column, markup, row
from .chart import ChartCard, csv_bytes, download
from .intensity import IntensityCards
from .map import RasterMap
from .merit import block_error_chart, components_chart, resolution_chart
from .navigation import Navigation


def verdict_markup(assessment: Assessment, notes: Iterable[str] = ()) -> str:
    """The verdict's first sentence as a headline, and the rest under it."""
    headline, stop, rest = assessment.verdict.removeprefix(assessment.caveat).strip().partition(". ")
    caveat = markup("<mark>{}</mark>", assessment.caveat) if assessment.caveat else ""
    details = " ".join([rest, *assessment.maps.notes, *notes])
    return markup("<h2>{}</h2><p>{} ", headline + stop.strip(), details) + f"{caveat}</p>"


def block_charts(assessment: Assessment) -> pn.Row:
    return row(ChartCard(resolution_chart(assessment)), ChartCard(block_error_chart(assessment)))


class AssessmentView(pn.viewable.Viewer):
    """The verdict, map and charts of an `Assessment`, for a page or a notebook cell.

    Parameters
    ----------
    intensity
        To show in place of the assessment's own.
    height
        In pixels. With None it fills its container.
    under_map, tabs
        A part to put under the map, and more tabs of charts, as for `Navigation`.

    Attributes
    ----------
    verdict, map, components, levels
        The parts. `levels` has the cards `interval`, `category` and `transition`.
    """

    def __init__(
        self,
        assessment: Assessment,
        intensity: Intensity | None = None,
        *,
        height: int | None = 780,
        credit: str = "",
        under_map: Iterable[Any] = (),
        tabs: Mapping[str, Callable[[], Any]] | None = None,
    ) -> None:
        super().__init__()
        self.assessment, self._height, self._under_map = assessment, height, list(under_map)
        self.verdict = Text(verdict_markup(assessment), css_classes=["card", "verdict"])
        self.map = RasterMap(assessment.maps, AgreementLayer(assessment), credit=credit)
        saving = download("agreement", lambda: csv_bytes(self.assessment.components, assessment.notice))
        self._map_card = Card(self.map, controls=[saving], title="Hits and errors", reading=self.map.layer.palette.note)
        self.components = ChartCard(components_chart(assessment))
        self.levels = IntensityCards(intensity or assessment.intensity)
        own = {"Block size": lambda: block_charts(assessment)}
        self.navigation = Navigation({"Score and intensity": self._charts, **(tabs or own)}, style="subtabs")

    def __panel__(self) -> pn.Column:
        mapped = column(self._map_card, *self._under_map, style="stack third")
        parts = self.verdict, row(mapped, column(self.navigation, style="stack rest"))
        if self._height is None:
            return column(*parts)
        styled: dict[str, Any] = {"css_classes": ["dashboard"], "stylesheets": [STYLESHEET]}
        return pn.Column(*parts, height=self._height, sizing_mode="stretch_width", **styled)

    def draw(self, assessment: Assessment, intensity: Intensity, *, title: str, notes: Iterable[str] = ()) -> None:
        """Move on to another score of the same land, keeping the zoom."""
        self.assessment, self._map_card.title = assessment, title
        self.verdict.object = verdict_markup(assessment, notes)
        self.map.layer = AgreementLayer(assessment)
        self.components.draw(components_chart(assessment))
        self.levels.draw(intensity)

    def _charts(self) -> pn.Column:
        return column(
            row(self.components, self.levels.interval, style="stack short"),
            row(self.levels.category, self.levels.transition, style="stack tall"),
        )
