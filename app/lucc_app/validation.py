"""Can the model be trusted? A hindcast, replayed year by year."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import panel as pn
import param

import lucc_core as lucc
from lucc_core.assessment import Assessment, Frame, Hindcast, compare
from lucc_core.assessment.hindcast import Totals, hindcast_starts
from lucc_core.assessment.verdict import percent
from lucc_core.methods.fitting import METHODS

from .background import Job, one_update
from .tasks import Task, shared_task
from .views.assessment import AssessmentView, block_charts
from .views.card import STYLESHEET, Card, Text, column, markup, row
from .views.chart import ChartCard, csv_bytes, download
from .views.controls import choice, dropdown
from .views.merit import auc_chart, toc_chart
from .views.player import Player
from .views.waiting import Waiting

_KEPT = 4


class Replay:
    """The frames of a hindcast, by year. The first is there at once; `task` adds the rest, and gives the last score."""

    def __init__(self, hindcast: Hindcast, totals: Totals) -> None:
        self.hindcast, self.years = hindcast, list(hindcast.plans[totals].years[1:])
        self.frames: dict[int, Frame] = {}
        self._coming = hindcast.replay(totals)
        self._keep(next(self._coming))
        self.task = Task("Simulating the hindcast", self._finish)

    @property
    def reached(self) -> int:
        return self.years[len(self.frames) - 1]

    def resume(self) -> None:
        """Go on, if it stopped because nobody was watching."""
        self.task.deserted = False
        if self.task.done and self.task.result is None and not self.task.problem:
            self.task = Task("Simulating the hindcast", self._finish)

    def _keep(self, frame: Frame) -> None:
        if not frame.provisional:
            # The final verdict compares blocks, which must not be left to the event loop.
            _ = frame.assessment.by_resolution
        self.frames[frame.year] = frame

    def _finish(self) -> Assessment | None:
        for frame in self._coming:
            self._keep(frame)
            if frame.provisional and self.task.deserted:
                return None
        return self.frames[self.years[-1]].assessment


@shared_task("Fitting on the earlier maps", keep=_KEPT)
def hindcasting(study: lucc.Study, method: str, start: int, end: int, seed: int) -> Hindcast:
    return lucc.validate(study, method=method, start=start, end=end, seed=seed)


# A replay holds a map for each year, so it lives only while a page has it.
@shared_task("Simulating the first year", keep=0)
def _replaying(hindcast: Hindcast, totals: Totals) -> Replay:
    return Replay(hindcast, totals)


@shared_task("Ranking the potentials", keep=_KEPT)
def _ranking(hindcast: Hindcast) -> pd.DataFrame:
    return hindcast.auc


@shared_task("Comparing the methods", keep=16)
def _comparing(study: lucc.Study, start: int, end: int, seed: int) -> pd.DataFrame:
    return compare(study, start=start, end=end, seed=seed).table


class Validation(pn.viewable.Viewer):
    """The hindcast of a study, with its controls, for a served page or a notebook cell.

    The method is fitted anew, with its default settings. With a `height` of None the view fills its container.
    """

    method: param.Selector = param.Selector(objects=list(METHODS))
    interval: param.Selector = param.Selector(
        label="Predict", doc="The years of the start map and of the map to predict."
    )
    totals: param.Selector = param.Selector(objects={"Observed totals": "observed", "Forecast totals": "forecast"})

    def __init__(self, study: lucc.Study, *, method: str = "default", seed: int = 0, height: int | None = 780) -> None:
        super().__init__(method=method)
        self._study, self._seed, self._height = study, seed, height
        self.param.interval.objects = {
            f"{end} from {start}" + " (a fit)" * (start == study.years[0]): (start, end)
            for end in reversed(study.years[1:])
            for start in reversed(hindcast_starts(study, end))
        }
        self.interval = next(iter(self.param.interval.objects))
        self._totals, self._meaning = choice(self.param.totals), Text(css_classes=["caption", "meaning"])
        self._body = column(style="view")
        self.replay: ReplayView | None = None
        self._restart()
        self.param.watch(self._restart, ["method", "interval", "totals"])

    def __panel__(self) -> pn.Column:
        interval = dropdown(self.param.interval)
        interval.disabled = len(self.param.interval.objects) == 1
        styled: dict[str, Any] = {"sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
        controls = pn.Row(interval, self._totals, self._meaning, css_classes=["toolbar"], **styled)
        if self._height is None:
            return column(controls, self._body)
        return pn.Column(controls, self._body, height=self._height, css_classes=["dashboard"], **styled)

    def _restart(self, *_events: param.parameterized.Event) -> None:
        if self.replay is not None:
            self.replay.close()
        (start, end), first, self.replay = self.interval, self._study.years[0], None
        is_fit, chosen = start == first, (self.method, self.interval, self.totals)
        totals: Totals = "observed" if is_fit else self.totals
        if is_fit:
            meaning = f"A fit, not a validation: the map of {end} trains the model, as no earlier change is known."
        elif totals == "observed":
            meaning = f"Trained on {first}–{start} and given the class totals of {end}: this tests where change is put."
        else:
            meaning = (
                f"Trained on {first}–{start} and told nothing later: this tests how much changes as well as where."
            )

        def then(build: Callable[[Any], Any]) -> Callable[[Any], Any]:
            # Work that a newer choice has overtaken starts nothing more.
            return lambda result: build(result) if chosen == (self.method, self.interval, self.totals) else ""

        def replaying(hindcast: Hindcast) -> Waiting:
            self._held = _replaying(hindcast, totals)
            return Waiting(self._held, then(self._show))

        task = hindcasting(self._study, self.method, start, end, self._seed)
        with pn.io.hold():
            self._meaning.object, self._totals.visible = meaning, not is_fit
            self._body.objects = [Waiting(task, then(replaying), hint="This is done once, for all visitors.")]

    def _show(self, replay: Replay) -> "ReplayView":
        if self.replay is not None:
            self.replay.close()
        self.replay = ReplayView(replay)
        return self.replay


class ReplayView(pn.viewable.Viewer):
    """A replay under a player. It plays while it is simulated; once that is over, it opens on the final verdict."""

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self._replay, self._closed, hindcast = replay, False, replay.hindcast
        replay.resume()
        self.frame = replay.frames[replay.reached]
        self.player = Player(years=replay.years, reached=self.frame.year)
        tabs: dict[str, Callable[[], Any]] = {
            "Block size": lambda: Waiting(replay.task, block_charts),
            "TOC and AUC": lambda: Waiting(_ranking(hindcast), partial(_Ranking, hindcast)),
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
        frame, hindcast = self.frame, self._replay.hindcast
        title = f"Hits and errors by {frame.year}" + ", provisional" * frame.provisional
        self.view.draw(frame.assessment, frame.intensity, title=title, notes=hindcast.notes)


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
        return row(auc_chart(self._hindcast), self._curve)


def _comparison(hindcast: Hindcast) -> pn.Column:
    """A button first: three more fits and hindcasts are too much to start by opening a tab."""

    def start(_event: param.parameterized.Event) -> None:
        task = _comparing(hindcast.study, hindcast.start, hindcast.end, hindcast.seed)
        layout.objects = [Waiting(task, partial(_comparison_card, hindcast))]

    button = pn.widgets.Button(
        label="Hindcast all four methods", on_click=start, margin=0, css_classes=["action"], stylesheets=[STYLESHEET]
    )
    reading = "Each is fitted on the same maps and given the same class totals, which takes minutes on a large study."
    layout = column(Card(button, title="All four methods", reading=reading), style="view")
    return layout


def _comparison_card(hindcast: Hindcast, table: pd.DataFrame) -> Card:
    template = '<tr><th>{}</th><td class="number">{}</td><td>{}</td><td class="number">{}</td></tr>'
    rows = "".join(
        markup(template, method.label, percent(method.figure_of_merit), method.verdict, f"{method.seconds:.1f}")
        for _, method in table.iterrows()
    )
    head = '<th>Method</th><th class="number">Figure of merit</th><th>Verdict</th><th class="number">Seconds</th>'
    notice = markup("<p><mark>{}</mark></p>", hindcast.notice) if hindcast.notice else ""
    labelled = table.assign(kind=hindcast.kind, start=hindcast.start, end=hindcast.end)
    return Card(
        Text(f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>{notice}", css_classes=["scores"]),
        controls=[download("methods", lambda: csv_bytes(labelled, hindcast.notice))],
        title=f"All four methods, {hindcast.start}–{hindcast.end}" + ", as fits" * hindcast.is_fit,
        reading=f"Given the class totals of {hindcast.end}, a higher figure of merit places change better; "
        "the seconds include training, unless the model was cached.",
    )
