"""Land-use change simulation: study, demand, potential, allocation and run."""

from .errors import InfeasibleDemand, InputError
from .scenario import Scenario
from .study.opening import open_study
from .study.study import Study

__all__ = ["InfeasibleDemand", "InputError", "Scenario", "Study", "open_study"]
