"""Plan on the map, and see where the change went instead."""

import asyncio
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import panel as pn
import param

import lucc_core as lucc

from ..panels import Messages
from ..views.bars import row_bars
from ..views.card import Card, Text, column, markup, row
from ..views.chart import Chart, ChartCard
from ..views.controls import choice
from ..views.layers import Layer
from ..views.map import RasterMap
from ..views.plotting import format_km2
from ..views.result_layers import KIND_COLORS, DifferenceLayer
from .live import finished, run_beside
from .plan_form import PlanForm
from .sketch import Sketch, outlines_of

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_NO_PLAN = "Add something to the plan. This then compares the run with the same run without it."


class PlanView(pn.viewable.Viewer):
    layer: param.Selector = param.Selector(
        objects={"Land cover": "cover", "Change": "change", "Displaced change": "displaced"}
    )

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._simulation = simulation = dashboard.simulation
        self._player = dashboard.player
        study, navigation = simulation.study, dashboard.navigation
        self._is_open = navigation.open_test()
        self._sketch, self._outlined = Sketch(), tuple[lucc.Drawing, ...]()
        self._displaced: Layer | None = None
        self._map = RasterMap(study, self._layer(), hooks=[self._sketch.hook])
        self.form = PlanForm(simulation, self._sketch, self._map.redraw)
        self._card = Card(self._map, controls=[*self._map.basemap_switch(), choice(self.param.layer)])
        self.chart = ChartCard(displacement_chart(study, None, _NO_PLAN))
        self._note = Text(css_classes=["invitation"])
        self._bars, self._blank = column(self.chart, style="view"), column(self._note, style="card")
        self._bars.visible = False
        self._redraw, self._contrast = navigation.while_open(self._draw), navigation.while_open(self._compare)
        self._map.param.watch(self._entitle, "drawn")
        self.param.watch(self._redraw, "layer")
        simulation.param.watch(self._redraw, ["shown", "plan"])
        simulation.param.watch(self._contrast, "run")
        for start in (self._entitle, self._redraw, self._contrast):
            start()

    def __panel__(self) -> pn.Row:
        mapped = Messages(self._simulation), self.form.editor.message, self._card, self._player
        return row(
            self.form,
            column(*mapped, style="stack rest drawing"),
            column(self._bars, self._blank, style="stack third"),
            style="stack columns",
        )

    def _entitle(self, *_events: object) -> None:
        waiting = self.layer == "displaced" and self._displaced is None
        note = self.chart.chart.reading if waiting else self._map.drawn.palette.note
        if self.layer == "cover":
            note = "Click or tap to draw. Scroll or pinch to zoom, and drag to move."
        self._card.param.update(title=self._map.drawn.title, caption=note)

    def _layer(self) -> Layer:
        shown = self._simulation.shown
        if self.layer == "displaced" and self._displaced:
            return self._displaced
        return shown.change_layer() if self.layer == "change" else shown.cover_layer()

    async def _draw(self) -> None:
        if (drawings := self._simulation.plan.scenario.drawings) != self._outlined:
            self._sketch.outlines = await asyncio.to_thread(outlines_of, self._simulation.study, drawings)
            self._outlined = drawings
        self._map.layer = self._layer()

    async def _compare(self) -> None:
        simulation, run = self._simulation, self._simulation.run
        scenario = run.plan.scenario

        def wanted() -> bool:
            return simulation.run is run and self._is_open()

        self._show(None, "Running it with and without the plan…" if scenario.drawings else _NO_PLAN)
        if not scenario.drawings:
            return
        try:
            await finished(run, wanted=wanted)
            without = await run_beside(simulation, scenario.changed(drawings=None), wanted=wanted)
        except lucc.InputError as error:
            self._show(None, str(error))
            return
        if without is None or not run.finished:
            self._contrast()
            return
        moved = await asyncio.to_thread(lucc.displacement, run, without)
        layer = await asyncio.to_thread(DifferenceLayer, moved, title=f"Displaced change by {moved.year}")
        displaced, prevented, otherwise = map(format_km2, moved.areas_km2[1:])
        reading = (
            f"By {moved.year} the plan prevents change on {prevented}, and {displaced} changes instead. "
            f"Another {otherwise} changes into a different class, and counts on both sides."
        )
        self._show(moved.table, reading, layer)

    def _show(self, table: pd.DataFrame | None, reading: str, layer: Layer | None = None) -> None:
        self._displaced = layer
        with pn.io.hold():
            self._note.object = markup("<h2>What the plan moves</h2><p>{}</p>", reading) if table is None else ""
            self._bars.visible, self._blank.visible = table is not None, table is None
            self.chart.draw(displacement_chart(self._simulation.study, table, reading))
        self._redraw()


def displacement_chart(study: lucc.Study, table: pd.DataFrame | None, reading: str) -> Chart:
    """By class gained, the change that a plan prevents and the change that it moves. Without `table`, no bars."""
    names = study.legend.names
    if table is None:
        table = pd.DataFrame(np.nan, pd.Index(names, name="class"), ["displaced_km2", "prevented_km2"])
    sides = (("prevented_km2", -1, KIND_COLORS[1], "prevented"), ("displaced_km2", 1, KIND_COLORS[0], "moved"))
    bars = [
        {"row": place, "end": sign * km2, "color": color, "what": f"To {name}, {what}", "amount": format_km2(km2)}
        for figure, sign, color, what in sides
        for place, (name, km2) in enumerate(table[figure].items())
    ]
    plot = row_bars(study, names, pd.DataFrame(bars), xlabel="km², by class gained", mirrored=True, slim=True)
    key = ((KIND_COLORS[1], "Left: prevented"), (KIND_COLORS[0], "Right: moved elsewhere"))
    return Chart("displacement", "What the plan moves", reading, plot, table.reset_index(), key, study.notice)
