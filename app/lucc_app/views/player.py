"""A year slider with play and pause."""

import asyncio

import panel as pn
import param

from ..background import Job, is_served, lull
from .card import STYLESHEET, Text, markup
from .controls import Slider


class Player(pn.viewable.Viewer):
    """Steps through `years`, and waits at `reached` for those that are still being computed."""

    years = param.List(item_type=int)
    year = param.Integer(doc="The chosen year, one of `years`. It may lie beyond `reached`.")
    reached = param.Integer(doc="The last year that can be shown.")
    playing = param.Boolean()
    seconds_per_step = param.Number(0.45, bounds=(0, None))

    def __init__(self, *, years: list[int], reached: int) -> None:
        super().__init__(years=years, year=years[0], reached=reached)
        self._ticking = Job(self._tick)

    def __panel__(self) -> pn.Row:
        """New controls each time, so that several views of one page can show the same player."""
        styled = {"margin": 0, "align": "center", "stylesheets": [STYLESHEET]}
        button = pn.widgets.Button(on_click=self._toggle, css_classes=["play"], **styled)
        slider = Slider(self._scrub, label="Year", show_value=False, align="center", css_classes=["years"])
        readout = Text(css_classes=["year"], sizing_mode=None, align="center")

        def refresh(*events: param.parameterized.Event) -> None:
            first, second, last = self.years[0], self.years[1], self.years[-1]
            # A visitor's move may have crossed one of the player's own on its way. Only a new value puts that right.
            stopped = any(event.name == "playing" and event.old and not event.new for event in events)
            value = self.year + stopped * (1e-6 if self.year < last else -1e-6)
            slider.param.update(start=first, end=last, step=second - first, value=value)
            button.label = "Pause" if self.playing else "Play"
            state = "Simulating…" if self.year > self.reached else f"of {first}–{last}"
            readout.object = markup("<b>{}</b><small>{}</small>", self.year, state)

        refresh()
        self.param.watch(refresh, ["years", "year", "reached", "playing"])
        # Only a served page can follow the drag itself: a notebook echoes the moves that playing makes.
        if is_served():
            slider.param.watch(lambda event: self._scrub(event.new), "value")
        controls = (button, slider, readout)
        return pn.Row(*controls, css_classes=["card", "player"], stylesheets=[STYLESHEET], sizing_mode="stretch_width")

    @param.depends("year", "reached", "playing", watch=True)
    def _follow(self) -> None:
        if self.playing and self.year <= self.reached:
            self._ticking.request()

    def _toggle(self, _event: param.parameterized.Event) -> None:
        year = self.years[0] if self.year == self.years[-1] and not self.playing else self.year
        self.param.update(playing=not self.playing, year=year)

    def _scrub(self, position: float) -> None:
        if position != self.year:
            self.param.update(playing=False, year=min(self.years, key=lambda year: abs(year - position)))

    async def _tick(self) -> None:
        year = self.year
        if not self.playing or year > self.reached:
            return
        if year == self.years[-1]:
            self.playing = False
            return
        await asyncio.sleep(self.seconds_per_step)
        await lull()
        if self.playing and self.year == year <= self.reached:
            with pn.io.hold():
                self.year = self.years[self.years.index(year) + 1]
