"""Land-use change simulation: study, demand, potential, allocation and run."""

from .analysis_export import write_analysis
from .assessment import assess, compare, validate
from .changes import amplitude_map, change_amplitude, change_density, class_changes
from .checking import check_study
from .demand.base import Demand, Request
from .demand.markov import Markov
from .demand.pances import Pances
from .demand.stock_flow import StockFlowModel
from .demand.system_dynamics import SystemDynamics
from .demand.table import TotalsTable
from .demand.zonal import ZonalDemand
from .drafting import draft_study
from .errors import InfeasibleDemand, InputError
from .explanation.cell import explain
from .explanation.drivers import Explanation
from .export import write_run
from .methods.fitting import METHODS, fit
from .methods.settings import AnnCaSettings, BcsSettings, LcmSettings
from .model import Model
from .plan import Plan, plan_run
from .potential.settings import Settings
from .run import Run, Step
from .scenario import Scenario
from .study.opening import make_study, open_study
from .study.study import Study

__all__ = [
    "METHODS",
    "AnnCaSettings",
    "BcsSettings",
    "Demand",
    "Explanation",
    "InfeasibleDemand",
    "InputError",
    "LcmSettings",
    "Markov",
    "Model",
    "Pances",
    "Plan",
    "Request",
    "Run",
    "Scenario",
    "Settings",
    "Step",
    "StockFlowModel",
    "Study",
    "SystemDynamics",
    "TotalsTable",
    "ZonalDemand",
    "amplitude_map",
    "assess",
    "change_amplitude",
    "change_density",
    "check_study",
    "class_changes",
    "compare",
    "draft_study",
    "explain",
    "fit",
    "make_study",
    "open_study",
    "plan_run",
    "validate",
    "write_analysis",
    "write_run",
]
