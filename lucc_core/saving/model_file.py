"""A fitted model as one ZIP file: `model.json`, and its arrays as `.npy` files."""

import json
import zlib
from functools import partial
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from ..cache import Arrays
from ..errors import InputError, as_path, require
from ..methods.default import NetworkModel
from ..methods.fitting import METHODS, method_named, stored_settings
from ..methods.published import PublishedModel
from ..methods.zoned import ZonedModel
from ..potential.weights import Weights
from ..simulation.model import Model
from ..study.regions import regions_of
from ..study.study import Study
from .files import check_version, write_whole
from .inputs import check_inputs, describe_inputs

FORMAT_VERSION = 1
SUFFIX = ".lucc-model"
MAX_UNPACKED_BYTES = 1_000_000_000
_HEADER = "model.json"


def save_model(model: Model, path: str | Path, *, overwrite: bool = False) -> Path:
    """Write what was fitted, so that `open_model` gives it back without training. The study is not included."""
    return write_whole(path, model_bytes(model), overwrite=overwrite)


def model_bytes(model: Model) -> bytes:
    """The content of the file that `save_model` writes."""
    require(model, Model, "Give what fit returns, or run.model.")
    check_savable(model.method)
    owners = model.models if isinstance(model, ZonedModel) else {}
    parts = list(dict.fromkeys(owners.values())) or [model]
    header = {
        "format": FORMAT_VERSION,
        "release": version("lucc-studio"),
        "study": model.study.name,
        "synthetic": model.study.synthetic,
        "method": model.method,
        "by": model.by,
        "settings": stored_settings(model),
        "digest": model.digest,
        "parts": [
            {"whole": part.study is model.study, "zones": [zone.code for zone in owners if owners[zone] is part]}
            for part in parts
        ],
        "inputs": describe_inputs(model.study, model.by),
    }
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=1, ensure_ascii=False))
        for number, part in enumerate(parts):
            for name, array in _arrays(part).items():
                with archive.open(f"{number}/{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
    return content.getvalue()


def check_savable(method: str) -> None:
    if method not in METHODS:
        raise InputError(
            "A model of your own learner or potentials cannot be saved, since a model file holds no code and no "
            "rasters. Keep those, and give them to `fit` again."
        )


def open_model(path: str | Path, study: Study) -> Model:
    """The model that `save_model` wrote, for the study that it was fitted on. Opening it runs no code."""
    path = as_path(path)
    require(study, Study, "Open it with open_study first.")
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Check the path, or save one with --save-model.")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB, so it is no model.")
            header = json.loads(archive.read(_HEADER))
            check_version(header["format"], FORMAT_VERSION, path)
            check_inputs(study, header["by"], header["inputs"], path)
            model = _rebuild(study, header, [_read_part(archive, number) for number in range(len(header["parts"]))])
            # Scenario files name it by this, whatever a later release would work out.
            vars(model)["digest"] = str(header["digest"])
    except InputError:
        raise
    except (OSError, BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is no saved model. Copy it again, or fit the model anew.") from error
    return model


def _arrays(model: Model) -> Arrays:
    assert isinstance(model, NetworkModel | PublishedModel)
    return model.weights.to_arrays() if isinstance(model, NetworkModel) else model.arrays


def _read_part(archive: ZipFile, number: int) -> Arrays:
    # Reading a member to its end is what checks its CRC.
    names = [name for name in archive.namelist() if name.startswith(f"{number}/")]
    return {Path(name).stem: np.load(BytesIO(archive.read(name)), allow_pickle=False) for name in names}


def _rebuild(study: Study, header: dict[str, Any], parts: list[Arrays]) -> Model:
    method, by = method_named(header["method"]), header["by"]
    settings = method.restored(header["settings"])

    def one(area: Study, arrays: Arrays) -> Model:
        if issubclass(method.model, PublishedModel):
            return method.model(area, settings, arrays)
        return NetworkModel(area, Weights.from_arrays(arrays), settings)

    if by is None:
        return one(study, parts[0])
    regions, models = {region.code: region for region in regions_of(study, by)}, dict[int | None, Model]()
    for part, arrays in zip(header["parts"], parts, strict=True):
        models |= dict.fromkeys(part["zones"], one(study if part["whole"] else regions[part["zones"][0]].study, arrays))
    demand = partial(method.demand, study, by=by, settings=settings)
    return ZonedModel(study, {region: models[code] for code, region in regions.items()}, demand)
