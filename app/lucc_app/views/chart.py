"""A chart with all that a reader needs: a title, a key, a sentence on how to read it, and its table."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import holoviews as hv
import pandas as pd
import panel as pn

from lucc_core.tables import write_csv

from .card import STYLESHEET, Text, column, markup, plot_pane

_ALONE_PIXELS = 480

Key = tuple[tuple[str, str], ...]
"""Pairs of a CSS background and what it stands for."""


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """It shows itself in a notebook or a Panel layout. `plot` is its HoloViews object, and `name` names its file.

    `chart * element` lays a HoloViews element over it, and `chart + other` puts anything beside it.
    """

    name: str
    title: str
    reading: str
    plot: hv.core.Dimensioned
    table: pd.DataFrame
    key: Key = ()
    notice: str = ""

    def __panel__(self) -> pn.Column:
        """At a height of its own. A `ChartCard` fills its container instead."""
        card = ChartCard(self).__panel__()
        card.param.update(sizing_mode="stretch_width", height=_ALONE_PIXELS)
        return card

    def __mul__(self, other: Any) -> "Chart":
        return replace(self, plot=self.plot * (other.plot if isinstance(other, Chart) else other))

    def __add__(self, other: Any) -> pn.Row:
        return pn.Row(self, other)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.__panel__()._repr_mimebundle_(include, exclude)

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"


class ChartCard(pn.viewable.Viewer):
    """The frame of a chart, with `controls` beside its title. `draw` replaces it by another of the same kind."""

    def __init__(self, chart: Chart, *, controls: Iterable[Any] = (), style: str = "") -> None:
        super().__init__()
        self.chart, self._style = chart, style
        self._plots = hv.streams.Pipe(chart.plot)
        self._title, self._reading = Text(css_classes=["title"]), Text(css_classes=["caption", "reading"])
        self._key = Text(css_classes=["legend", "key"])
        self._controls = [*controls, download(chart.name, lambda: csv_bytes(self.chart.table, self.chart.notice))]
        self._write()

    def __panel__(self) -> pn.Column:
        styled: dict[str, Any] = {"sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
        heading = pn.Row(self._title, *self._controls, css_classes=["heading"], **styled)
        plot = plot_pane(hv.DynamicMap(lambda data: data, streams=[self._plots]))
        return column(heading, self._reading, plot, self._key, style=f"card fills {self.chart.name} {self._style}")

    def draw(self, chart: Chart) -> None:
        self.chart = chart
        self._write()
        self._plots.send(chart.plot)

    def _write(self) -> None:
        self._title.object = markup("<h2>{}</h2>", self.chart.title)
        self._reading.object = markup("{}", self.chart.reading)
        self._key.object = key_markup(self.chart.key)


def key_markup(key: Key) -> str:
    entries = " ".join(markup('<li><i style="background: {}"></i>{}</li>', *entry) for entry in key)
    return f"<ul>{entries}</ul>"


def csv_bytes(table: pd.DataFrame, notice: str) -> bytes:
    buffer = io.BytesIO()
    write_csv(table.assign(note=notice) if notice else table, buffer)
    return buffer.getvalue()


def download(name: str, content: Any) -> pn.widgets.FileDownload:
    """A button that saves `content()`, which is bytes, as `name`.csv."""
    return pn.widgets.FileDownload(
        callback=lambda: io.BytesIO(content()),
        filename=f"{name}.csv",
        label="CSV",
        margin=0,
        align="center",
        css_classes=["download"],
        stylesheets=[STYLESHEET],
    )
