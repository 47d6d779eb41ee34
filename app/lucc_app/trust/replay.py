"""A hindcast under a player, with its charts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import panel as pn
import param

from lucc_core.assessment import Hindcast
from lucc_core.assessment.verdict import percent

from ..background import Job, one_update
from ..views.assessment import AssessmentView, block_charts
from ..views.card import Card, Text, column, markup, row
from ..views.chart import ChartCard, csv_bytes, download
from ..views.controls import dropdown
from ..views.forms import button, line
from ..views.merit import auc_chart, toc_chart
from ..views.player import Player
from ..views.table import Cell, Table
from ..views.waiting import Waiting
from .hindcasts import Replay, comparing, ranking


class ReplayView(pn.viewable.Viewer):
    """A replay under a player. It plays while it is simulated; once that is over, it opens on the final verdict."""

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self._replay, self._closed = replay, False
        self.hindcast = hindcast = replay.hindcast
        replay.resume()
        self.frame = replay.frames[replay.reached]
        self.player = Player(years=replay.years, reached=self.frame.year)
        tabs: dict[str, Callable[[], Any]] = {
            "Block size": lambda: Waiting(replay.task, block_charts),
            "TOC and AUC": lambda: Waiting(ranking(hindcast), partial(_Ranking, hindcast)),
            "All four methods": partial(_comparison, hindcast),
        }
        self.view = AssessmentView(
            self.frame.assessment,
            self.frame.intensity,
            height=None,
            credit=hindcast.study.credit,
            under_map=[self.player] if len(replay.years) > 1 else [],
            tabs=tabs,
        )
        self._draw()
        self.player.param.update(year=self.frame.year, playing=self.frame.provisional, seconds_per_step=0.7)
        self.player.param.watch(Job(self._redraw).request, ["year", "reached"])
        pn.state.onload(Job(self._follow).request)

    def __panel__(self) -> pn.Column:
        return self.view.__panel__()

    def close(self) -> None:
        self._closed, self.player.playing = True, False

    async def _follow(self) -> None:
        def report() -> None:
            self.player.reached = self._replay.reached

        self._replay.resume()
        if await self._replay.task.follow(report, wanted=lambda: not self._closed):
            report()
            if problem := self._replay.task.problem:
                self.close()
                self.view.verdict.object = markup('<p class="problem" role="alert"><b>Stopped.</b> {}</p>', problem)

    async def _redraw(self) -> None:
        frame = self._replay.frames.get(self.player.year, self.frame)
        if frame is not self.frame:
            self.frame = frame
            async with one_update():
                self._draw()

    def _draw(self) -> None:
        frame = self.frame
        title = f"Hits and errors by {frame.year}" + ", provisional" * frame.provisional
        self.view.draw(frame.assessment, frame.intensity, title=title, notes=self.hindcast.notes)


class _Ranking(pn.viewable.Viewer):
    """The AUC of every class, and the curve of one."""

    land: param.Selector = param.Selector(label="Of")

    def __init__(self, hindcast: Hindcast, auc: pd.DataFrame) -> None:
        super().__init__()
        self._hindcast, self.param.land.objects = hindcast, list(auc.index)
        self.land = auc.gained_km2.idxmax()
        self._curve = ChartCard(toc_chart(hindcast, self.land), controls=[dropdown(self.param.land)])
        self.param.watch(lambda event: self._curve.draw(toc_chart(hindcast, event.new)), "land")

    def __panel__(self) -> pn.Row:
        return row(ChartCard(auc_chart(self._hindcast)), self._curve)


def _comparison(hindcast: Hindcast) -> pn.Column:
    """A button first: three more fits and hindcasts are too much to start by opening a tab."""

    def start() -> None:
        task = comparing(hindcast.study, hindcast.start, hindcast.end, hindcast.seed)
        layout.objects = [Waiting(task, partial(_comparison_card, hindcast))]

    asking = line(button("Hindcast all four methods", start, primary=True), style="asking")
    reading = "Each gets the same maps and class totals, and its default settings. It takes minutes on a large study."
    layout = column(Card(asking, title="All four methods", reading=reading), style="view")
    return layout


def _comparison_card(hindcast: Hindcast, table: pd.DataFrame) -> Card:
    scores = Table(style="scores")
    rows = [
        [
            Cell("text", method.label),
            Cell("number", percent(method.figure_of_merit)),
            Cell("text", method.verdict),
            Cell("number", f"{method.seconds:.1f}"),
        ]
        for _, method in table.iterrows()
    ]
    scores.fill(["Method", "Figure of merit", "Verdict", "Seconds"], rows)
    notice = markup("<p><mark>{}</mark></p>", hindcast.notice) if hindcast.notice else ""
    labelled = table.assign(kind=hindcast.kind, start=hindcast.start, end=hindcast.end)
    return Card(
        column(scores, Text(notice)),
        controls=[download("methods", lambda: csv_bytes(labelled, hindcast.notice))],
        title=f"All four methods, {hindcast.start}–{hindcast.end}" + ", as fits" * hindcast.is_fit,
        reading=f"Given the class totals of {hindcast.end}, a higher figure of merit places change better; "
        "the seconds include training, unless the model was cached.",
    )
