"""The panels of the first screen. Each binds a view or a control to a `Simulation`."""

from .levers import Levers
from .method import MethodChoice
from .results import AreaPanel, MapPanel, Messages, SankeyPanel, Tiles, playing

__all__ = ["AreaPanel", "Levers", "MapPanel", "Messages", "MethodChoice", "SankeyPanel", "Tiles", "playing"]
