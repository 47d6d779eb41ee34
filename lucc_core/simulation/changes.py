"""What a run changed: by class, by district, and as a density."""

from numbers import Integral

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..kernels.counting import cross_tabulate
from ..kernels.focal import disc_sums
from ..study.regions import zones_named
from .maps import lazy_class_maps
from .run import Run

DENSITY_RADIUS, MAX_RADIUS = 100, 1000


def class_changes(run: Run, year: int | None = None) -> pd.DataFrame:
    """By class: `start_km2, gain_km2, loss_km2, net_km2, end_km2`, from the start map to `year`, or to the last."""
    km2 = run.crosstab(run.years[0], year or run.years[-1]).km2
    start, end, kept = km2.sum(axis=1), km2.sum(axis=0), km2.diagonal()
    columns = {"start": start, "gain": end - kept, "loss": start - kept, "net": end - start, "end": end}
    return pd.DataFrame(columns, pd.Index(run.study.legend.names, name="class")).add_suffix("_km2")


def change_amplitude(run: Run, zones: str, year: int | None = None) -> pd.DataFrame:
    """A row for each zone and class, with `amplitude_percent` = 100 × (`end_km2` − `start_km2`) / `start_km2`.

    The amplitude is NaN where the zone began without the class.
    """
    study = run.study
    layout, legend = zones_named(study, zones), study.legend
    indices, sizes = layout.indices(), [len(layout.names), len(legend)]
    start, end = (
        cross_tabulate([indices, cover], sizes, study.grid.areas).km2.ravel()
        for cover in (study.start_cover, run.cover(year or run.years[-1]))
    )
    rows = [(*zone, land.code, land.name) for zone in layout.names.items() for land in legend]
    amplitude = 100 * (end - start) / np.where(start > 0, start, np.nan)
    table = pd.DataFrame(rows, columns=["zone_code", "zone", "code", "name"])
    return table.assign(start_km2=start, end_km2=end, amplitude_percent=amplitude)


def amplitude_map(run: Run, zones: str, year: int | None = None) -> xr.DataArray:
    """(class, y, x): each cell has the `change_amplitude` of its zone, in %. It is computed when read."""
    study, layout = run.study, zones_named(run.study, zones)
    amplitude = change_amplitude(run, zones, year).amplitude_percent.to_numpy().reshape(-1, len(study.legend))
    amplitude = np.pad(amplitude, [(0, 1), (0, 0)], constant_values=np.nan)

    def read(land: int, rows: slice) -> np.ndarray:
        return amplitude[:, land].take(layout.indices(rows), mode="clip")

    return lazy_class_maps(study, "amplitude", read, units="%")


def change_density(run: Run, year: int | None = None, *, radius: int = DENSITY_RADIUS) -> xr.DataArray:
    """(class, y, x): the cells gained less the cells lost within `radius` cells. It is computed when read."""
    check_radius(radius)
    study = run.study
    end = run.cover(year or run.years[-1])

    def read(land: int, rows: slice) -> np.ndarray:
        near = slice(top := max(rows.start - radius, 0), rows.stop + radius)
        net = (end[near] == land).view(np.int8) - (study.start_cover[near] == land).view(np.int8)
        return disc_sums(net, slice(rows.start - top, rows.stop - top), radius)

    return lazy_class_maps(study, "density", read, units="cells", radius=radius)


def check_radius(radius: int) -> None:
    if not (isinstance(radius, Integral) and 1 <= radius <= MAX_RADIUS):
        raise InputError(f"The radius cannot be {radius!r}. Use a whole number of cells from 1 to {MAX_RADIUS}.")
