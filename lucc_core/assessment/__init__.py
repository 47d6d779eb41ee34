"""Can a simulation be trusted? Measures of maps and cross-tables, intensity analysis, and the hindcast."""

from .comparison import Comparison, compare
from .confusion import accuracy, class_accuracy, demand_error, quantity_exchange_shift
from .hindcast import Frame, Hindcast, validate
from .intensity import Intensity, future_intensity, intensity_analysis, three_changes
from .maps import Maps
from .merit import (
    COMPONENT_LABELS,
    COMPONENTS,
    baselines,
    figure_of_merit,
    kappa_simulation,
    merit_by_class,
    merit_by_transition,
)
from .scoring import Assessment, assess
from .tables import crosstab
from .toc import OperatingCharacteristic, operating_characteristic

__all__ = [
    "COMPONENTS",
    "COMPONENT_LABELS",
    "Assessment",
    "Comparison",
    "Frame",
    "Hindcast",
    "Intensity",
    "Maps",
    "OperatingCharacteristic",
    "accuracy",
    "assess",
    "baselines",
    "class_accuracy",
    "compare",
    "crosstab",
    "demand_error",
    "figure_of_merit",
    "future_intensity",
    "intensity_analysis",
    "kappa_simulation",
    "merit_by_class",
    "merit_by_transition",
    "operating_characteristic",
    "quantity_exchange_shift",
    "three_changes",
    "validate",
]
