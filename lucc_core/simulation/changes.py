"""What a run changed: by class, by district, and as a density."""

from numbers import Integral

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, require
from ..kernels.counting import cross_tabulate
from ..kernels.focal import disc_sums
from ..saving.saved_run import SavedRun
from ..study.regions import zones_named
from .maps import lazy_class_maps
from .run import Run

AnyRun = Run | SavedRun

DENSITY_RADIUS, MAX_RADIUS = 100, 1000


def require_run(run: AnyRun) -> None:
    if not isinstance(run, SavedRun):
        require(run, Run, "Make one with model.run(), or open one with open_run.")


def year_or_last(run: AnyRun, year: int | None) -> int:
    require_run(run)
    return run.years[-1] if year is None else year


def class_changes(run: AnyRun, year: int | None = None) -> pd.DataFrame:
    """By class: `start_km2, gain_km2, loss_km2, net_km2, end_km2`, from the start map to `year`, or to the last."""
    year = year_or_last(run, year)
    km2 = run.crosstab(run.years[0], year).km2
    start, end, kept = km2.sum(axis=1), km2.sum(axis=0), km2.diagonal()
    columns = {"start": start, "gain": end - kept, "loss": start - kept, "net": end - start, "end": end}
    return pd.DataFrame(columns, pd.Index(run.study.legend.names, name="class")).add_suffix("_km2")


def change_amplitude(run: Run, zones: str, year: int | None = None) -> pd.DataFrame:
    """A row for each zone and class, with `amplitude_percent` = 100 × (`end_km2` − `start_km2`) / `start_km2`.

    The amplitude is NaN where the zone began without the class.
    """
    year, study = year_or_last(run, year), run.study
    layout, legend = zones_named(study, zones), study.legend
    indices, sizes = layout.indices(), [len(layout.names), len(legend)]
    start, end = (
        cross_tabulate([indices, cover], sizes, study.grid.areas).km2.ravel()
        for cover in (study.start_cover, run.cover(year))
    )
    rows = [(*zone, land.code, land.name) for zone in layout.names.items() for land in legend]
    amplitude = 100 * (end - start) / np.where(start > 0, start, np.nan)
    table = pd.DataFrame(rows, columns=["zone_code", "zone", "code", "name"])
    return table.assign(start_km2=start, end_km2=end, amplitude_percent=amplitude)


def amplitude_map(run: Run, zones: str, year: int | None = None) -> xr.DataArray:
    """(class, y, x): each cell has the `change_amplitude` of its zone, in %. It is computed when read."""
    percent, study = change_amplitude(run, zones, year).amplitude_percent.to_numpy(np.float32), run.study
    amplitude = np.pad(percent.reshape(-1, len(study.legend)), [(0, 1), (0, 0)], constant_values=np.nan)
    indices = zones_named(study, zones).indices()

    def read(land: int, rows: slice) -> np.ndarray:
        return amplitude[:, land].take(indices[rows], mode="clip")

    return lazy_class_maps(study, "amplitude", read, units="%")


def change_density(run: AnyRun, year: int | None = None, *, radius: int = DENSITY_RADIUS) -> xr.DataArray:
    """(class, y, x): the cells gained less the cells lost within `radius` cells. It is computed when read."""
    check_radius(radius)
    year, study = year_or_last(run, year), run.study
    end = run.cover(year)

    def read(land: int, rows: slice) -> np.ndarray:
        near = slice(top := max(rows.start - radius, 0), rows.stop + radius)
        net = (end[near] == land).view(np.int8) - (study.start_cover[near] == land).view(np.int8)
        return disc_sums(net, slice(rows.start - top, rows.stop - top), radius)

    return lazy_class_maps(study, "density", read, units="cells", radius=radius)


def check_radius(radius: int) -> None:
    if not (isinstance(radius, Integral) and 1 <= radius <= MAX_RADIUS):
        raise InputError(f"The radius cannot be {radius!r}. Use a whole number of cells from 1 to {MAX_RADIUS}.")
