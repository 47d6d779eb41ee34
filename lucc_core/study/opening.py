"""Open a study from its file, by its name, or from data in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affine import Affine

from ..errors import InputError, as_path
from ..examples import EXAMPLES, example_study_file
from .arrays import data_as_path, layers_by_name, maps_by_year
from .building import Builder
from .places import remember_place
from .schema import read_toml
from .study import Study

BUILT_IN_CELL_METRES = {"zhejiang": 150, "zhejiang-30m": 30}


def open_study(study: str | Path = "zhejiang") -> Study:
    """Open a `study.toml`, the folder that holds one, or a built-in study or real example by name.

    Every layer is aligned to the grid of the last land-cover map.

    Raises
    ------
    InputError
        With every error in the study, not only the first.
    """
    opened = _finish(builder_of(path := _study_file(study)))
    remember_place(opened, path)
    return opened


def make_study(landcover: Any, *, transform: Affine | None = None, **settings: Any) -> Study:
    """A study of data in memory. It takes the keys of a `study.toml`, and an object wherever that takes a path.

    Parameters
    ----------
    landcover
        Maps by year, or one DataArray with a `year` or `time` dimension.
    transform
        Where plain arrays lie. `cell_size`, in metres, will do instead.
    **settings
        Such as `drivers`, `classes`, `zones` and `crs`. Maps may be NumPy arrays, DataArrays or GeoDataFrames, and
        tables DataFrames. An entry with options is a dictionary, such as `{"data": soil, "categorical": True}`.

    Examples
    --------
    >>> import numpy as np
    >>> study = make_study({2000: np.array([[1, 2]]), 2010: np.array([[1, 1]])}, cell_size=1000, classes={1: "Town"})
    >>> study.history.areas_km2["Town"].tolist()
    [1.0, 2.0]
    """
    settings = {"name": "Study", "landcover": maps_by_year(landcover), **settings}
    settings = {key: layers_by_name(value) for key, value in settings.items()}
    for section in ("landcover", "drivers", "zones", "restrictions"):
        if isinstance(entries := settings.get(section), Mapping):
            settings[section] = {name: data_as_path(entry) for name, entry in entries.items()}
    settings["boundary"] = data_as_path(settings.get("boundary"))
    return _finish(Builder(settings, Path.cwd(), source="the call of make_study", transform=transform))


def builder_of(study: str | Path) -> Builder:
    path = _study_file(study)
    return Builder(read_toml(path), path.parent, source=str(path))


def _study_file(study: str | Path) -> Path:
    if isinstance(study, str) and study in BUILT_IN_CELL_METRES:
        from ..demo import demo_study_file

        return demo_study_file(BUILT_IN_CELL_METRES[study])
    given = as_path(study).absolute()
    path = given / "study.toml" if given.is_dir() else given
    if path.is_file():
        return path
    if isinstance(study, str) and study in EXAMPLES:
        return example_study_file(study)
    if given.is_dir():
        raise InputError(f"{path} does not exist. Draft one from the folder's maps with `lucc init`.")
    names = ", ".join([*BUILT_IN_CELL_METRES, *EXAMPLES])
    raise InputError(f"{path} does not exist. Give a study.toml, or one of: {names}.")


def _finish(builder: Builder) -> Study:
    study = builder.build()
    errors = builder.findings.errors
    if errors or study is None:
        heading = [f"The study has {len(errors)} errors:"] if len(errors) > 1 else []
        raise InputError("\n  ".join([*heading, *map(str, errors)]))
    return study
