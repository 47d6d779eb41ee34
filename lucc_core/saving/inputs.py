"""Whether a study still has the inputs that a model was fitted on."""

import hashlib
from typing import Any

import numpy as np

from ..cache import cached_arrays
from ..errors import InputError
from ..kernels.parallel import in_threads
from ..study.layers import Layer
from ..study.regions import zones_named
from ..study.study import Study


def describe_inputs(study: Study, by: str | None) -> dict[str, Any]:
    """Each layer has two hashes, and either is enough to know it again.

    That of its source is quick, and holds if another GDAL resamples it a little differently. That of its values holds
    if the file is saved anew, or a later release describes sources differently.
    """
    layers = {name: [layer.digest, _values_digest(layer)] for name, layer in _layers(study, by).items()}
    return {**_outline(study), "layers": layers}


def check_inputs(study: Study, by: str | None, saved: dict[str, Any], source: object) -> None:
    def refuse(change: str) -> InputError:
        return InputError(
            f"{source} was fitted on other inputs than {study.name} now has: {change}. "
            "Use the study as it was, or fit the model again."
        )

    for name, now in _outline(study).items():
        if saved[name] != now:
            raise refuse(f"its {name.replace('_', ' ')} were {saved[name]}, and are now {now}")
    layers = _layers(study, by)
    for name in sorted(layers.keys() ^ saved["layers"].keys()):
        raise refuse(f"{name} is {'new' if name in layers else 'gone'}")
    for name, layer in layers.items():
        if layer.digest != saved["layers"][name][0] and _values_digest(layer) != saved["layers"][name][1]:
            raise refuse(f"{name} has changed")


def _outline(study: Study) -> dict[str, list]:
    return {
        "rows_and_columns": list(study.grid.shape),
        "class_codes": study.legend.codes,
        "drivers": list(study.drivers),
        "categorical_drivers": [name for name, driver in study.drivers.items() if driver.categorical],
    }


def _layers(study: Study, by: str | None) -> dict[str, Layer]:
    layers = {f"landcover.{year}": layer for year, layer in study.landcover.items()}
    for name, driver in study.drivers.items():
        layers[f"drivers.{name}"] = driver.layer
        layers |= {f"drivers.{name}.years.{year}": old for year, old in driver.dated.items() if year < study.start_year}
    return layers | ({f"zones.{by}": zones_named(study, by).layer} if by else {})


def _values_digest(layer: Layer) -> str:
    def hash_rows(rows: slice) -> bytes:
        values = layer.read(rows).astype("<f4")
        values[np.isnan(values)] = np.nan  # there are many NaNs, with different bits
        return b"".join(hashlib.sha256(np.ascontiguousarray(row).data).digest() for row in values)

    def compute() -> dict[str, np.ndarray]:
        return {"digest": np.array(hashlib.sha256(b"".join(in_threads(hash_rows, layer.grid.strips))).hexdigest())}

    return str(cached_arrays("values", layer.digest, compute)["digest"])
