"""Presets and levers, built from the parameters of `Scenario`."""

import panel as pn
import param
from bokeh.models import CustomJSTickFormatter

from lucc_core.demand.system_dynamics import SystemDynamics
from lucc_core.scenario import LEVERS, PRESETS

from .simulation import Simulation
from .views.card import STYLESHEET, Text, markup
from .views.controls import Segments, Slider


class Levers(pn.viewable.Viewer):
    """The controls of a simulation's scenario."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        self._simulation = simulation
        all_idle = set(LEVERS) <= set(simulation.demand.idle_levers)
        self._presets = Segments(
            {name.capitalize(): name for name in PRESETS},
            lambda name: simulation.scenario.param.update(PRESETS[name]),
            disabled=all_idle,
            css_classes=["presets"],
        )
        self._levers = [_Lever(simulation, name) for name in LEVERS]
        self._refresh()
        simulation.param.watch(self._refresh, ["plan", "problem"], onlychanged=False)

    def __panel__(self) -> pn.Column:
        return pn.Column(
            Text("<h2>Scenario</h2>"),
            self._presets,
            *(lever.layout for lever in self._levers),
            width=280,
            sizing_mode="stretch_height",
            css_classes=["card", "levers"],
            stylesheets=[STYLESHEET],
        )

    def _refresh(self, *_events: param.parameterized.Event) -> None:
        simulation = self._simulation
        self._presets.value = simulation.scenario.preset_name
        for lever in self._levers:
            lever.refresh()


class _Lever:
    """A lever's named patterns and, if it takes a number, a slider that rests on the pattern's equivalent."""

    def __init__(self, simulation: Simulation, name: str) -> None:
        self._simulation, self._name = simulation, name
        lever = simulation.scenario.param[name]
        self._idle_reason = simulation.demand.idle_levers.get(name, "")
        idle = bool(self._idle_reason)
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
                show_value=not idle,
                disabled=idle,
            )
            # Reversed, so that the buttons grow from left to right as the slider does.
            self._patterns = Segments(dict(reversed(options.items())), self._set, disabled=idle)
            controls = [self._slider, self._patterns]
        else:
            styled = {"margin": 0, "sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
            self._patterns = pn.widgets.Select(
                label=lever.label, options=options, value=getattr(simulation.scenario, name), disabled=idle, **styled
            )
            self._patterns.param.watch(lambda event: self._set(event.new), "value")
            controls = [self._patterns]
        self.layout = pn.Column(
            *controls, self._caption, css_classes=["lever", name], stylesheets=[STYLESHEET], sizing_mode="stretch_width"
        )

    def _set(self, value: str | float) -> None:
        setattr(self._simulation.scenario, self._name, value)

    def refresh(self) -> None:
        scenario, demand = self._simulation.scenario, self._simulation.demand
        value = getattr(scenario, self._name)
        pattern = value if isinstance(value, str) else None
        self._patterns.value = pattern
        if self._idle_reason:
            self._caption.object = markup("{}", self._idle_reason)
            return
        meaning = "" if pattern else "Your own number"
        if isinstance(demand, SystemDynamics):
            if pattern:
                meaning = demand.describe(self._name, pattern)
                meaning = f"Pattern {pattern}: {meaning}" if self._slider else meaning
            if self._slider:
                self._slider.value = self._number(demand, pattern) if pattern else value
            if self._name == "forest_cover" and not self._simulation.problem:
                meaning = self._forest_outcome(demand)
        self._caption.object = markup(
            '<p title="{1}">{0}</p><p class="help">{1}</p>', meaning, scenario.param[self._name].doc
        )

    def _number(self, demand: SystemDynamics, pattern: str) -> float:
        if self._name == "forest_cover" and not self._simulation.problem:
            # The slider is labelled as the target, so it must agree with the target under it.
            return round(100 * (demand.forest_target(self._simulation.scenario) or 0), 1)
        return demand.equivalent(self._name, pattern)

    def _forest_outcome(self, demand: SystemDynamics) -> str:
        scenario, study, plan = self._simulation.scenario, self._simulation.study, self._simulation.plan
        last_km2 = plan.areas_km2.iloc[-1].to_numpy()
        share = last_km2[study.legend.with_role("forest")].sum() / last_km2.sum()
        target, due, last = demand.forest_target(scenario), scenario.horizon_after(study.start_year), plan.years[-1]
        if due == last:
            return f"{due}: target {target:.1%}, outcome {share:.1%}"
        return f"Target {target:.1%} in {due}; outcome {share:.1%} in {last}"
