"""How much of each class: the sources of class totals, behind one interface."""

from .base import Demand, Request
from .coefficients import Coefficients
from .markov import Markov
from .pances import Pances
from .stock_flow import StockFlowModel
from .system_dynamics import SystemDynamics
from .table import TotalsTable
from .zonal import ZonalDemand

__all__ = [
    "Coefficients",
    "Demand",
    "Markov",
    "Pances",
    "Request",
    "StockFlowModel",
    "SystemDynamics",
    "TotalsTable",
    "ZonalDemand",
]
