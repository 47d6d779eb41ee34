"""Results for each cell of a study, with its CRS and its notice."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from ..kernels.parallel import clipped, in_threads, shifted
from ..study.lazy import lazy_variable
from ..study.legend import OUTSIDE
from ..study.study import Study


def as_map(study: Study, name: str, values: np.ndarray, **attrs: object) -> xr.DataArray:
    """(y, x) values that are at hand."""
    return _located(study, name, xr.Variable(("y", "x"), values, attrs))


def lazy_map(study: Study, name: str, read: Callable[[slice], np.ndarray], **attrs: object) -> xr.DataArray:
    """(y, x) values that `read(rows)` gives when they are asked for; NaN outside the study."""
    sizes = {"y": study.grid.height, "x": study.grid.width}
    return _located(study, name, lazy_variable(partial(_inside, study, read), sizes, np.float32, **attrs))


def lazy_class_maps(study: Study, name: str, read: Callable[[int, slice], np.ndarray], **attrs: object) -> xr.DataArray:
    """(class, y, x): a `lazy_map` for each class, from `read(index of the class, rows)`."""
    sizes = {"class": len(study.legend), "y": study.grid.height, "x": study.grid.width}
    maps = lazy_variable(lambda land, rows: _inside(study, partial(read, land), rows), sizes, np.float32, **attrs)
    return _located(study, name, maps).assign_coords({"class": study.legend.names})


def _inside(study: Study, read: Callable[[slice], np.ndarray], rows: slice) -> np.ndarray:
    start = study.start_cover
    values = np.empty(start[rows].shape, np.float32)

    def fill(band: slice) -> None:
        part = values[shifted(band, -rows.start)]
        part[:] = read(band)
        part[start[band] == OUTSIDE] = np.nan

    in_threads(fill, clipped(study.grid.strips, rows))
    return values


def _located(study: Study, name: str, values: xr.Variable) -> xr.DataArray:
    values.attrs |= {"comment": study.notice} if study.notice else {}
    return study.grid.georeference(xr.Dataset({name: values}))[name]
