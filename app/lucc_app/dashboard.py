"""The dashboard: a live scenario, and the views that open beside it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

import lucc_core as lucc
from lucc_core.simulation.model import Model

from .background import is_served
from .board.view import BoardView
from .compare import Pins
from .compare.view import CompareView
from .home.view import TakeHome
from .panels import AreaPanel, Levers, MapPanel, Messages, MethodChoice, SankeyPanel, Tiles, playing
from .session.simulation import Simulation
from .trust.outlook import Outlook
from .trust.validation import validation_view
from .views.card import STYLESHEET, column, row
from .views.navigation import Navigation
from .why.view import WhyHere
from .workshop.assumptions import AssumptionsView
from .workshop.certainty import CertaintyView
from .workshop.consequences import ConsequencesView
from .workshop.goal import GoalView
from .workshop.plan import PlanView


class Dashboard(pn.viewable.Viewer):
    """Levers, map, Sankey and class areas of one live scenario, and the other `VIEWS`, for a page or a notebook cell.

    Parameters
    ----------
    source
        A fitted model, or a study to fit one to.
    height
        In pixels. With None it fills its container.
    **settings
        `scenario`, `demand`, `to`, `step` and `seed`, as for `Model.run`.

    Attributes
    ----------
    levers, messages, tiles, map, sankey, areas, player
        The panels. Each can be shown on its own, and stays live.
    pins
        The scenarios that Compare shows: `pins.add(name, scenario)`.
    navigation, choice
        Set `navigation.opened` to the label of a view, and `choice.method` to the name of a method.
    """

    def __init__(self, source: lucc.Study | Model, *, height: int | None = 780, **settings: Any) -> None:
        super().__init__()
        model = lucc.fit(source) if isinstance(source, lucc.Study) else source
        self._height = height
        self.simulation = Simulation(model, **settings)
        # Watchers are called in the order of their making, and the area chart must answer a lever first.
        self.areas = AreaPanel(self.simulation)
        self.map = MapPanel(self.simulation)
        self.sankey = SankeyPanel(self.simulation)
        self.tiles = Tiles(self.simulation)
        self.levers = Levers(self.simulation)
        self.messages = Messages(self.simulation)
        self.player = playing(self.simulation)
        self.pins = Pins()
        self.choice = MethodChoice(self.simulation)
        views = {label: partial(build, self) for label, build in VIEWS.items()}
        self.navigation: Navigation = Navigation(views, groups=GROUPS)
        self.body = column(self.choice.status, self.navigation.body, style="dashboard")
        # In a notebook a panel may also be on show by itself.
        if is_served():
            self.navigation.param.watch(self._rest_hidden_panels, "opened")

    def _rest_hidden_panels(self, _event: object) -> None:
        for panel in (self.areas, self.map, self.sankey):
            panel.hidden = self.navigation.opened != "Scenario"

    @property
    def scenario(self) -> lucc.Scenario:
        """The live scenario: setting one of its levers runs it again."""
        return self.simulation.scenario

    def __panel__(self) -> pn.Column:
        styled: dict[str, Any] = {"stylesheets": [STYLESHEET], "sizing_mode": "stretch_width"}
        masthead = pn.Row(self.navigation.buttons, self.choice, css_classes=["masthead"], **styled)
        sizing = {} if self._height else {"sizing_mode": "stretch_both"}
        return pn.Column(masthead, self.body, height=self._height, **styled | sizing)


def scenario_view(dashboard: Dashboard) -> pn.Row:
    return row(
        dashboard.levers,
        column(dashboard.messages, dashboard.tiles, dashboard.map, dashboard.player, style="stack wide"),
        column(dashboard.sankey, dashboard.areas, style="stack narrow"),
        style="stack columns",
    )


def why_view(dashboard: Dashboard) -> WhyHere:
    return WhyHere(dashboard.simulation, navigation=dashboard.navigation)


VIEWS: dict[str, Callable[[Dashboard], Any]] = {
    "Scenario": scenario_view,
    "On the map": PlanView,
    "Work backwards": GoalView,
    "Compare": CompareView,
    "Consequences": ConsequencesView,
    "How sure?": CertaintyView,
    "Assumptions": AssumptionsView,
    "Why here?": why_view,
    "Intensity": Outlook,
    "Validation": validation_view,
    "Board": BoardView,
    "Take home": TakeHome,
}
"""The tabs, in order. Each function is called when a visitor first opens its tab."""

GROUPS = {"Plan": ("On the map", "Work backwards"), "Model": ("Assumptions", "Why here?", "Intensity", "Validation")}
"""Views that share one tab of the masthead."""
