"""Arrays and xarray objects from a notebook, as layers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from affine import Affine
from rasterio.crs import CRS

from ..errors import InputError
from .grid import Grid
from .layers import ArrayLayer

_AXES = {"lon": "x", "longitude": "x", "easting": "x", "lat": "y", "latitude": "y", "northing": "y", "x": "x", "y": "y"}
_NODATA_KEYS = ("_FillValue", "missing_value", "nodata")


def array_layer(given: Any, *, source: str, band: int, nodata: Sequence[float]) -> ArrayLayer:
    """One map from an array or DataArray. A plain array, or one without coordinates, gets the identity transform."""
    transform, crs = Affine.identity(), None
    if isinstance(given, xr.DataArray):
        given, transform, crs, declared = unpack(given, source)
        nodata = [*nodata, *declared]
    elif not isinstance(given, np.ndarray):
        raise InputError(f"{source} is a {type(given).__name__}. Give a path, a NumPy array or a DataArray.")
    if given.ndim == 3 and 1 <= band <= len(given):
        given = given[band - 1]
    elif given.ndim != 2 or band != 1:
        raise InputError(f"{source} has the shape {given.shape}, so it has no map as band {band}. Select one map.")
    if given.dtype.kind not in "biuf" or not given.size:
        raise InputError(f"{source} holds no numbers, but {given.size} of {given.dtype}. Give a map of numbers.")
    if np.ma.isMaskedArray(given):
        given = np.ma.filled(given.astype(np.result_type(given.dtype, np.float32)), np.nan)
    grid = Grid(given.shape[0], given.shape[1], transform, None).with_crs(crs)
    return ArrayLayer(np.asarray(given), grid, source=source, nodata=nodata)


def unpack(given: xr.DataArray, source: str) -> tuple[xr.DataArray, Affine, CRS | None, list[float]]:
    """The array with rows and columns last, its transform and CRS, and the nodata values that it declares."""
    in_degrees = any(str(dim).casefold().startswith("lat") for dim in given.dims)
    given = _with_y_and_x_last(given)
    declared = [float(given.attrs[key]) for key in _NODATA_KEYS if given.attrs.get(key) is not None]
    if not {"y", "x"} <= set(given.dims) & set(given.coords):
        return given, Affine.identity(), None, declared
    return given, _transform(given, source), given.rio.crs or (CRS.from_epsg(4326) if in_degrees else None), declared


def maps_by_year(landcover: Any) -> Any:
    """A DataArray with a dimension of years or dates, as a mapping. Anything else is left as it is."""
    if not isinstance(landcover, xr.DataArray):
        return landcover
    stack = _with_y_and_x_last(landcover)
    if stack.ndim != 3 or stack.dims[0] not in stack.coords or stack.dims[0] == "band":
        raise InputError(
            f"The land cover has the dimensions {landcover.dims}. Give it a coordinate `year` or `time`, "
            "or give a dictionary of maps by year."
        )
    dates = stack[stack.dims[0]]
    years = (dates.dt.year if hasattr(dates, "dt") else dates).values.tolist()
    if len(set(years)) < len(years):
        raise InputError("The land cover has several maps of one year. Select one for each.")
    return dict(zip(years, stack, strict=True))


def layers_by_name(layers: Any) -> Any:
    """A Dataset's maps as a mapping. Anything else is left as it is."""
    if isinstance(layers, xr.Dataset):
        return {name: layer for name, layer in layers.data_vars.items() if layer.ndim > 1}
    return layers


def data_as_path(settings: Any) -> Any:
    """In Python an entry's source may be called `data`, which reads better than `path` for an array."""
    if not isinstance(settings, Mapping):
        return settings
    return {"path" if key == "data" else key: data_as_path(value) for key, value in settings.items()}


def _with_y_and_x_last(given: xr.DataArray) -> xr.DataArray:
    given = given.rename({dim: axis for dim in given.dims if (axis := _AXES.get(str(dim).casefold(), dim)) != dim})
    return given.transpose(..., "y", "x") if {"y", "x"} <= set(given.dims) else given


def _transform(given: xr.DataArray, source: str) -> Affine:
    """From the coordinates, since a transform stored with the array goes stale when it is sliced or coarsened."""
    x, y = (given[axis].to_numpy().astype(np.float64) for axis in "xy")
    if min(x.size, y.size) < 2:
        return given.rio.transform()
    for centres in (x, y):
        even = np.linspace(centres[0], centres[-1], centres.size)
        if not np.abs(centres - even).max() < 0.05 * abs(even[1] - even[0]):
            raise InputError(f"The coordinates of {source} are not evenly spaced. Interpolate it to a regular grid.")
    width, height = ((centres[-1] - centres[0]) / (centres.size - 1) for centres in (x, y))
    return Affine(width, 0, x[0] - width / 2, 0, height, y[0] - height / 2)
