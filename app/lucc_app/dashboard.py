"""The dashboard: levers at the side, and the panels that follow them."""

from typing import Any

import panel as pn

import lucc_core as lucc
from lucc_core.model import Model

from .levers import Levers
from .panels import AreaPanel, MapPanel, Messages, SankeyPanel, playing
from .simulation import Simulation
from .views.card import STYLESHEET


class Dashboard(pn.viewable.Viewer):
    """Levers, map, Sankey and class areas of one live scenario, for a served page or a notebook cell.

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
    levers, messages, map, sankey, areas, player
        The panels. Each can be shown on its own, and stays live.
    """

    def __init__(self, source: lucc.Study | Model, *, height: int | None = 720, **settings: Any) -> None:
        super().__init__()
        model = lucc.fit(source) if isinstance(source, lucc.Study) else source
        self._height = height
        self.simulation = Simulation(model, **settings)
        # Watchers are called in the order of their making, and the area chart must answer a lever first.
        self.areas = AreaPanel(self.simulation)
        self.map = MapPanel(self.simulation)
        self.sankey = SankeyPanel(self.simulation)
        self.levers = Levers(self.simulation)
        self.messages = Messages(self.simulation)
        self.player = playing(self.simulation)

    @property
    def scenario(self) -> lucc.Scenario:
        """The live scenario: setting one of its levers runs it again."""
        return self.simulation.scenario

    def __panel__(self) -> pn.Row:
        stretched: dict[str, Any] = {"sizing_mode": "stretch_both", "stylesheets": [STYLESHEET]}
        return pn.Row(
            self.levers,
            pn.Column(self.messages, self.map, self.player, css_classes=["stack", "wide"], **stretched),
            pn.Column(self.sankey, self.areas, css_classes=["stack", "narrow"], **stretched),
            css_classes=["dashboard"],
            stylesheets=[STYLESHEET],
            height=self._height,
            sizing_mode="stretch_width" if self._height else "stretch_both",
        )
