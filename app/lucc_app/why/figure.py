"""A card with a chart, a sentence on how to read it, and its table for download."""

from collections.abc import Callable
from typing import Any

import holoviews as hv
import pandas as pd
import panel as pn

from lucc_core import Study

from ..views.card import Card, Text, column, markup, plot_pane
from ..views.chart import csv_bytes, download

Drawing = Callable[[pd.DataFrame, Study], hv.core.Dimensioned]


class Figure(pn.viewable.Viewer):
    """`plot` is the HoloViews object on show, and `table` the numbers behind it. Both are None while it only `say`s."""

    def __init__(
        self, study: Study, title: str, name: str, *, controls: tuple[Any, ...] = (), above: Any = None
    ) -> None:
        super().__init__()
        self._study, self._charts = study, dict[Drawing, tuple[hv.streams.Pipe, pn.pane.HoloViews]]()
        self.plot: hv.core.Dimensioned | None = None
        self.table: pd.DataFrame | None = None
        self._reading, self._body = Text(css_classes=["caption"], styles={"flex": "none"}), column(style="view")
        self._download = download(name, self._csv)
        parts = [part for part in (above, self._reading, self._body) if part is not None]
        self.card = Card(column(*parts, style="view"), title=title, controls=[*controls, self._download])

    def __panel__(self) -> pn.Column:
        return self.card.__panel__()

    def present(self, draw: Drawing, table: pd.DataFrame, reading: str, *, whole: pd.DataFrame | None = None) -> None:
        """Each `draw` keeps its plot and is sent new tables. A browser may still be reporting on a plot that it had."""
        if draw in self._charts:
            self._charts[draw][0].send(table)
        else:
            tables = hv.streams.Pipe(table)
            live = hv.DynamicMap(lambda data: draw(data, self._study), streams=[tables])
            self._charts[draw] = tables, plot_pane(live)
            self._body.append(self._charts[draw][1])
        self._put(self._charts[draw][1], table if whole is None else whole, reading)

    def say(self, sentence: str, *, table: pd.DataFrame | None = None) -> None:
        self._put(None, table, sentence)

    def _put(self, shown: pn.pane.HoloViews | None, table: pd.DataFrame | None, sentence: str) -> None:
        self.plot, self.table = None if shown is None else shown.object, table
        self._reading.object, self._download.visible = markup("{}", sentence), table is not None
        for _, pane in self._charts.values():
            pane.visible = pane is shown

    def _csv(self) -> bytes:
        return b"" if self.table is None else csv_bytes(self.table, self._study.notice)
