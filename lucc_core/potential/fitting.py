"""Fit the potential, or find it in the cache."""

from pathlib import Path

from ..cache import Arrays, cached_arrays, code_digest, digest
from ..study.study import Study
from .examples import draw_examples
from .settings import Settings
from .weights import Weights


def fit_weights(study: Study, settings: Settings, seed: int, device: str) -> Weights:
    def fit() -> Arrays:
        examples = draw_examples(study, settings, seed)
        from .network import train  # torch takes seconds to import, and a cached model does not need it

        return train(examples, settings, seed, device).export(examples).to_arrays()

    key = digest(
        {year: layer.digest for year, layer in study.landcover.items()},
        [driver.digest for driver in study.drivers.values()],
        study.legend.codes,
        settings,
        seed,
        device,
        code_digest(Path(__file__).parent),
    )
    return Weights.from_arrays(cached_arrays("models", key, fit))
