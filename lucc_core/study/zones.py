"""Zones, restricted areas and the boundary, from rasters or from features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from affine import Affine

from ..cache import cached_arrays, digest
from ..errors import InputError, suggest
from ..kernels.parallel import in_threads
from .categories import find_codes
from .derived import Stored
from .grid import Grid
from .layers import Layer
from .lookups import read_zone_names
from .schema import AreaEntry, ZonesEntry
from .sources import MAX_ZONES, Sources
from .study import Zones
from .vectors import Rasterised


def open_zones(sources: Sources, key: str, entry: ZonesEntry | AreaEntry, *, like: Grid) -> Zones:
    layer: Layer
    labels: Mapping[int, str] = {}
    if sources.is_vector(entry):
        features = Rasterised(sources.features(key, entry), entry.field, numbered=isinstance(entry, ZonesEntry))
        layer, labels = Stored(features, dtype=np.float64), features.labels
        if warning := features.warning:
            sources.findings.add("warning", key, warning)
    else:
        raster = sources.located(key, entry, sources.raster(key, entry), like=like)
        layer = sources.aligned(key, entry, sources.recoded(raster, entry.reclassify), categorical=True)
    if not (codes := find_codes(layer, limit=MAX_ZONES)):
        raise InputError(f"{layer.source} covers no cell of the land cover. Check its CRS, extent and nodata value.")
    if isinstance(entry, ZonesEntry) and entry.names is not None:
        return Zones(layer, read_zone_names(sources.table(key, entry.names), codes))
    return Zones(layer, {code: labels.get(code, f"Zone {code}") for code in codes})


def chosen_codes(zones: Zones, values: Sequence[float | str], *, consequence: str) -> list[int]:
    """The codes of the zones that `values` gives by code or name."""
    by_name = {name.casefold() for name in zones.names.values()}
    for value in values:
        if (value.casefold() not in by_name) if isinstance(value, str) else (value not in zones.names):
            choices = zones.names.values() if isinstance(value, str) else zones.names
            shown = repr(value) if isinstance(value, str) else f"{value:g}"
            raise InputError(
                f"{consequence}: no valid cell of {zones.layer.source} holds {shown}. {suggest(shown, choices)}"
            )
    wanted = {value.casefold() if isinstance(value, str) else value for value in values}
    return [code for code, name in zones.names.items() if code in wanted or name.casefold() in wanted]


def grid_around(zones: Zones, codes: Sequence[int], grid: Grid) -> Grid:
    """The smallest part of `grid` that holds these zones."""

    def reach(rows: slice) -> list[np.ndarray]:
        inside = np.isin(zones.layer.read(rows), codes)
        return [np.asarray(inside.any(axis=axis)) for axis in (1, 0)]

    def measure() -> dict[str, np.ndarray]:
        in_rows, in_columns = zip(*in_threads(reach, grid.strips), strict=True)
        used = np.concatenate(in_rows), np.any(in_columns, axis=0)
        return {"ends": np.array([np.flatnonzero(axis)[[0, -1]] for axis in used])}

    ends = cached_arrays("extents", digest(zones.layer.digest, codes), measure)["ends"]
    (top, bottom), (left, right) = ends.tolist()
    transform = grid.transform @ Affine.translation(left, top)
    return replace(grid, height=bottom - top + 1, width=right - left + 1, transform=transform)
