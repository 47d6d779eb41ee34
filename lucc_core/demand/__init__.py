"""How much of each class: the sources of class totals, behind one interface."""

from .base import Demand, Request
from .coefficients import Coefficients
from .markov import Markov
from .system_dynamics import SystemDynamics
from .table import TotalsTable

__all__ = ["Coefficients", "Demand", "Markov", "Request", "SystemDynamics", "TotalsTable"]
