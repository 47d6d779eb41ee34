"""Land-use change simulation: study, demand, potential, allocation and run."""

from .assessment import assess, validate
from .demand.base import Demand, Request
from .demand.markov import Markov
from .demand.system_dynamics import SystemDynamics
from .demand.table import TotalsTable
from .errors import InfeasibleDemand, InputError
from .export import write_run
from .methods.fitting import fit
from .model import Model
from .plan import Plan, plan_run
from .potential.settings import Settings
from .run import Run, Step
from .scenario import Scenario
from .study.opening import open_study
from .study.study import Study

__all__ = [
    "Demand",
    "InfeasibleDemand",
    "InputError",
    "Markov",
    "Model",
    "Plan",
    "Request",
    "Run",
    "Scenario",
    "Settings",
    "Step",
    "Study",
    "SystemDynamics",
    "TotalsTable",
    "assess",
    "fit",
    "open_study",
    "plan_run",
    "validate",
    "write_run",
]
