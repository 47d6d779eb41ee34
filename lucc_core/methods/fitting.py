"""Fit a method to a study."""

from ..model import Model, checked_seed
from ..potential.settings import Settings
from ..study.study import Study
from .default import NetworkModel


def fit(study: Study, *, seed: int = 0, settings: Settings | None = None) -> Model:
    """Train the network on the study's transitions. The same inputs, seed and settings are trained only once."""
    return NetworkModel.fit(study, settings, checked_seed(seed))
