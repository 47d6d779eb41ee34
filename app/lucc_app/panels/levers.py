"""Presets and levers, built from the parameters of `Scenario`."""

import panel as pn
import param
from bokeh.models import CustomJSTickFormatter

from lucc_core.demand.system_dynamics import SystemDynamics
from lucc_core.scenario import LEVERS, PRESETS
from lucc_core.simulation.conditions import idle_levers

from ..session.simulation import Simulation
from ..views.card import STYLESHEET, Text, markup
from ..views.controls import Segments, Slider
from ..views.navigation import Navigation


class Levers(pn.viewable.Viewer):
    """The controls of a simulation's scenario. In a view of `navigation`, they follow it only while that is open."""

    def __init__(self, simulation: Simulation, *, navigation: Navigation | None = None) -> None:
        super().__init__()
        self._simulation = simulation
        self._presets = Segments(
            {name.capitalize(): name for name in PRESETS},
            lambda name: simulation.scenario.param.update(PRESETS[name]),
            css_classes=["presets"],
        )
        self._levers = [_Lever(simulation, name) for name in LEVERS]
        self._dispersal = _Dispersal(simulation)
        self._refresh()

        async def catch_up() -> None:
            with pn.io.hold():
                self._refresh()

        refresh = navigation.while_open(catch_up) if navigation else self._refresh
        simulation.param.watch(refresh, ["plan", "problem"], onlychanged=False)

    def __panel__(self) -> pn.Column:
        return pn.Column(
            Text("<h2>Scenario</h2>"),
            self._presets,
            *(lever.layout for lever in self._levers),
            self._dispersal.layout,
            width=280,
            sizing_mode="stretch_height",
            css_classes=["card", "levers"],
            stylesheets=[STYLESHEET],
        )

    def _refresh(self, *_events: param.parameterized.Event) -> None:
        simulation = self._simulation
        idle = simulation.idle_levers
        if simulation.plan.scenario.totals or simulation.plan.scenario.matrix:
            replaced = idle_levers(simulation.study, simulation.plan.demand)
            idle = idle | dict.fromkeys(replaced, "Your edits under Model → Assumptions set the areas instead.")
        self._presets.param.update(value=simulation.scenario.preset_name, disabled=set(LEVERS) <= set(idle))
        for lever in self._levers:
            lever.refresh(idle.get(lever.name, ""))
        self._dispersal.refresh(idle.get("dispersal", ""))


class _Dispersal:
    """One plain slider, from compact to dispersed."""

    def __init__(self, simulation: Simulation) -> None:
        self._scenario = scenario = simulation.scenario
        lever = scenario.param.dispersal
        words = "return Math.abs(tick) < 0.01 ? 'as in the past' : tick.toFixed(1)"
        self._slider = Slider(
            lambda value: setattr(scenario, "dispersal", round(value, 6)),
            label=lever.label,
            start=lever.bounds[0],
            end=lever.bounds[1],
            step=lever.step,
            format=CustomJSTickFormatter(code=words),
        )
        self._caption = Text(css_classes=["caption"])
        self.layout = _lever_layout("dispersal", self._slider, self._caption)

    def refresh(self, idle_reason: str) -> None:
        self._slider.param.update(value=self._scenario.dispersal, disabled=bool(idle_reason))
        ends = '<p class="ends" title="{}"><span>Compact</span><span>Dispersed</span></p>'
        doc = self._scenario.param.dispersal.doc
        self._caption.object = markup("{}", idle_reason) if idle_reason else markup(ends, doc)


def _lever_layout(name: str, *parts: pn.viewable.Viewable) -> pn.Column:
    return pn.Column(*parts, css_classes=["lever", name], stylesheets=[STYLESHEET], sizing_mode="stretch_width")


class _Lever:
    """A lever's named patterns and, if it takes a number, a slider that rests on the pattern's equivalent."""

    def __init__(self, simulation: Simulation, name: str) -> None:
        self._simulation, self.name = simulation, name
        lever = simulation.scenario.param[name]
        options = {label: pattern for pattern, label in lever.patterns.items()}
        self._caption = Text(css_classes=["caption"])
        self._slider: Slider | None = None
        self._patterns: Segments | pn.widgets.Select
        if lever.bounds:
            readout = CustomJSTickFormatter(args={"unit": lever.unit}, code="return `${+tick.toFixed(2)} ${unit}`")
            self._slider = Slider(
                lambda value: self._set(round(value, 6)),
                label=lever.label,
                start=lever.bounds[0],
                end=lever.bounds[1],
                step=lever.step,
                format=readout,
            )
            # Reversed, so that the buttons grow from left to right as the slider does.
            self._patterns = Segments(dict(reversed(options.items())), self._set)
            controls = [self._slider, self._patterns]
        else:
            styled = {"margin": 0, "sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
            self._patterns = pn.widgets.Select(
                label=lever.label, options=options, value=getattr(simulation.scenario, name), **styled
            )
            self._patterns.param.watch(lambda event: self._set(event.new), "value")
            controls = [self._patterns]
        self.layout = _lever_layout(name, *controls, self._caption)

    def _set(self, value: str | float) -> None:
        setattr(self._simulation.scenario, self.name, value)

    def refresh(self, idle_reason: str) -> None:
        scenario, demand = self._simulation.scenario, self._simulation.demand
        value = getattr(scenario, self.name)
        pattern = value if isinstance(value, str) else None
        self._patterns.param.update(value=pattern, disabled=bool(idle_reason))
        if self._slider:
            self._slider.param.update(disabled=bool(idle_reason), show_value=not idle_reason)
        if idle_reason:
            self._caption.object = markup("{}", idle_reason)
            return
        meaning = "" if pattern else "Your own number"
        if isinstance(demand, SystemDynamics):
            if pattern:
                meaning = demand.describe(self.name, pattern)
                meaning = f"Pattern {pattern}: {meaning}" if self._slider else meaning
            if self._slider:
                self._slider.value = self._number(demand, pattern) if pattern else value
            if self.name == "forest_cover" and not self._simulation.problem:
                meaning = self._forest_outcome(demand)
        self._caption.object = markup(
            '<p title="{1}">{0}</p><p class="help">{1}</p>', meaning, scenario.param[self.name].doc
        )

    def _number(self, demand: SystemDynamics, pattern: str) -> float:
        if self.name == "forest_cover" and not self._simulation.problem:
            # The slider is labelled as the target, so it must agree with the target under it.
            return round(100 * (demand.forest_target(self._simulation.scenario) or 0), 1)
        return demand.equivalent(self.name, pattern)

    def _forest_outcome(self, demand: SystemDynamics) -> str:
        scenario, study, plan = self._simulation.scenario, self._simulation.study, self._simulation.plan
        last_km2 = plan.areas_km2.iloc[-1].to_numpy()
        share = last_km2[study.legend.with_role("forest")].sum() / last_km2.sum()
        target, due, last = demand.forest_target(scenario), scenario.horizon_after(study.start_year), plan.years[-1]
        if isinstance(scenario.forest_cover, str):
            return f"A pattern only pushes the trend: {share:.1%} results in {last}. A number is met exactly."
        if due == last:
            return f"{due}: target {target:.1%}, outcome {share:.1%}"
        return f"Target {target:.1%} in {due}; outcome {share:.1%} in {last}"
