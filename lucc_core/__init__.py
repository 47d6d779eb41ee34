"""Land-use change simulation: study, demand, potential, allocation and run."""

from .assessment import assess, compare, validate
from .checking import check_study
from .cluster import cluster_map, on_cluster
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
from .gpu import on_device
from .methods.fitting import METHODS, fit
from .methods.settings import AnnCaSettings, BcsSettings, LcmSettings
from .planning.consequences import INDICATORS, consequences, consequences_by_zone, zone_map
from .planning.differences import Difference, compare_runs, difference, displacement
from .planning.drawings import Drawing, read_geojson, write_geojson
from .planning.goals import Answer, Goal, work_backwards
from .planning.levers import rank_levers, sweep
from .potential.settings import Settings
from .saving.analysis import write_analysis
from .saving.export import write_run
from .saving.model_file import open_model, save_model
from .saving.saved_run import SavedRun, open_run
from .saving.scenario_file import RunSettings, SavedScenario, open_scenario, read_scenario, save_scenario
from .scenario import Scenario
from .simulation.changes import amplitude_map, change_amplitude, change_density, class_changes
from .simulation.ensemble import Ensemble, replicate
from .simulation.model import Model
from .simulation.plan import Plan, plan_run
from .simulation.run import Run, Step
from .study.opening import make_study, open_study
from .study.study import Study

__all__ = [
    "INDICATORS",
    "METHODS",
    "AnnCaSettings",
    "Answer",
    "BcsSettings",
    "Demand",
    "Difference",
    "Drawing",
    "Ensemble",
    "Explanation",
    "Goal",
    "InfeasibleDemand",
    "InputError",
    "LcmSettings",
    "Markov",
    "Model",
    "Pances",
    "Plan",
    "Request",
    "Run",
    "RunSettings",
    "SavedRun",
    "SavedScenario",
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
    "cluster_map",
    "compare",
    "compare_runs",
    "consequences",
    "consequences_by_zone",
    "difference",
    "displacement",
    "draft_study",
    "explain",
    "fit",
    "make_study",
    "on_cluster",
    "on_device",
    "open_model",
    "open_run",
    "open_scenario",
    "open_study",
    "plan_run",
    "rank_levers",
    "read_geojson",
    "read_scenario",
    "replicate",
    "save_model",
    "save_scenario",
    "sweep",
    "validate",
    "work_backwards",
    "write_analysis",
    "write_geojson",
    "write_run",
    "zone_map",
]
