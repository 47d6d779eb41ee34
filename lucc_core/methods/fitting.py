"""Fit a method to a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from ..demand.base import Demand
from ..demand.zonal import ZonalDemand
from ..errors import InputError, require, suggest
from ..gpu import on_device, training_device
from ..potential.settings import Settings
from ..simulation.model import Model, checked_seed
from ..study.study import Study
from .ann_ca import AnnCaModel
from .bcs import BcsModel
from .default import NetworkModel
from .lcm import LcmModel
from .learner import LearnerModel
from .settings import AnnCaSettings, BcsSettings, LcmSettings
from .supplied import RasterModel
from .zoned import ZonedModel

AnySettings = Settings | BcsSettings | AnnCaSettings | LcmSettings | Mapping[str, Any] | None


@dataclass(frozen=True)
class Method:
    """A method's name for people, the class of its models, and that of its settings."""

    label: str
    model: type[NetworkModel | BcsModel | AnnCaModel | LcmModel]
    settings: type

    def checked(self, settings: AnySettings) -> Any:
        if isinstance(settings, self.settings):
            return settings
        if not settings:
            return self.settings()
        if isinstance(settings, Mapping) and self.settings is not Settings:
            return self.settings(**settings)
        raise InputError(
            f"The method {self.model.method!r} cannot take the settings {settings!r}. "
            f"Choose the method that they are for or, in Python, give it a {self.settings.__name__}."
        )

    def restored(self, stored: dict[str, Any] | None) -> Any:
        """The settings that `stored_settings` gave. Where a file has none, the defaults."""
        return TypeAdapter(self.settings).validate_python(stored or {})

    def demand(self, study: Study, *, by: str | None = None, settings: AnySettings = None) -> Demand:
        """The demand that the method's runs use unless they are given another. It needs no fitted model."""
        settings = self.checked(settings)
        if by is not None and self.model.demand_by_zone:
            return ZonalDemand.each(study, by, lambda zone: self.model.default_demand(zone, settings))
        return self.model.default_demand(study, settings)


METHODS = {
    "default": Method("LUCC Studio", NetworkModel, Settings),
    "bcs": Method("BCS (Huang et al. 2022)", BcsModel, BcsSettings),
    "ann-ca": Method("ANN-CA (Qiang & Lam 2015)", AnnCaModel, AnnCaSettings),
    "lcm": Method("LCM (Shoyama 2021)", LcmModel, LcmSettings),
}


def method_named(name: str) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def stored_settings(model: Model) -> dict[str, Any] | None:
    """Those that the model was fitted with, for JSON."""
    return model.settings and TypeAdapter(type(model.settings)).dump_python(model.settings, mode="json")


def fit(
    study: Study,
    method: str = "default",
    *,
    by: str | None = None,
    seed: int = 0,
    settings: AnySettings = None,
    learner: Any = None,
    potentials: Mapping[Any, Any] | None = None,
    device: str = "cpu",
) -> Model:
    """Train a method on the study. The same inputs, seed and settings are trained only once.

    Parameters
    ----------
    method
        "default", "bcs", "ann-ca" or "lcm".
    by
        The name of one of the study's zone maps, to fit a model for each of its zones.
    settings
        The method's own: `Settings`, or else `BcsSettings`, `AnnCaSettings`, `LcmSettings` or a dict of their fields.
    learner
        A classifier with `fit` and `predict_proba`, to take the network's place. Copies of it are fitted each time.
    potentials
        By class, or by (from, to): a path, DataArray or array that is highest where the change is likeliest.
    device
        Where the default method trains and runs: "cpu", "cuda", or "auto" for a GPU if one works.
    """
    require(study, Study, "Open it with open_study first.")
    chosen, seed = method_named(method), checked_seed(seed)
    checked = chosen.checked(settings)
    if (learner is not None) + (potentials is not None) + (method != "default") > 1:
        raise InputError("A learner, supplied potentials and a published method each place change. Choose one of them.")
    if potentials is not None and settings and checked != Settings():
        raise InputError("Supplied potentials are not trained, so they take no settings. Remove one or the other.")
    is_plain = method == "default" and by is None and learner is None and potentials is None
    trains_on = training_device(device, is_plain=is_plain)
    if is_plain:
        return on_device(NetworkModel.fit(study, checked, seed, trains_on), device)
    supplied = None if potentials is None else RasterModel.open(study, potentials)

    def fit_one(part: Study) -> Model:
        if supplied:
            return supplied.on(part)
        if learner is not None:
            return LearnerModel.fit(part, learner, checked, seed)
        return chosen.model.fit(part, checked, seed)

    if by is None:
        return fit_one(study)
    return ZonedModel.fit(study, by, fit_one, partial(chosen.demand, study, by=by, settings=checked))
