"""Two maps with one zoom: under a swipe, side by side, or the first alone."""

from typing import Any

import panel as pn

from lucc_core import Study

from ..views.card import STYLESHEET, Text, column, markup, plot_pane, row
from ..views.chart import key_markup
from ..views.layers import CoverLayer, Layer
from ..views.map import RasterMap


class MapPair(pn.viewable.Viewer):
    def __init__(self, study: Study) -> None:
        super().__init__()
        today = CoverLayer(study.legend, lambda: study.start_cover)
        self.first = RasterMap(study, today)
        self.second = RasterMap(study, today, follows=self.first)
        self._tags = [Text(css_classes=["tag", side], sizing_mode=None) for side in ("left", "right")]
        self._left, self._right = (
            column(plot_pane(one.plot), tag, style="view half")
            for one, tag in zip((self.first, self.second), self._tags, strict=True)
        )
        styled: dict[str, Any] = {"margin": 0, "sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
        self._divider = pn.widgets.FloatSlider(
            label="Divider", start=0, end=100, step=1, value=50, tooltips=False, css_classes=["divider"], **styled
        )
        self._pair = row(self._left, self._right, self._divider, style="view pair")
        # The browser moves the divider by itself, so it follows the finger.
        self._divider.jscallback({"half": self._right}, value="half.styles = {'--split': `${source.value}%`}")
        self._key = Text(css_classes=["legend", "roomy"])
        self._credit = Text(markup("{}", study.credit), css_classes=["credit"], visible=bool(study.credit))
        self.first.param.watch(self._write_key, "drawn")
        self._write_key()

    def __panel__(self) -> pn.Column:
        return column(self._pair, self._key, self._credit, style="view")

    def draw(self, first: Layer, second: Layer | None = None, *, swipe: bool = False) -> None:
        """Each map is tagged with its layer's title."""
        with pn.io.hold():
            self.first.layer, self._right.visible, self._divider.visible = first, bool(second), bool(second) and swipe
            self._left.css_classes = ["view", "half", *["under"] * swipe]
            self._right.css_classes = ["view", "half", *["over"] * swipe]
            self._tags[0].object = markup("{}", first.title)
            if second:
                self.second.layer, self._tags[1].object = second, markup("{}", second.title)

    def _write_key(self, *_events: object) -> None:
        self._key.object = key_markup(self.first.drawn.palette.key)
