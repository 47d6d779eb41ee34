"""What a run means for forest, farmland, towns and carbon: by year, and by district."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from ..demand.system_dynamics import SystemDynamics
from ..errors import InputError, require, suggest
from ..kernels.counting import cross_tabulate
from ..kernels.parallel import in_threads
from ..saving.saved_run import SavedRun
from ..simulation.changes import AnyRun, require_run, year_or_last
from ..simulation.maps import lazy_map
from ..study.regions import zones_named
from ..study.study import Study
from .fragmentation import fragmentation

INDICATORS = {
    "forest_percent": ("Forest cover", "%"),
    "forest_target_percent": ("Forest target", "%"),
    "farmland_lost_km2": ("Farmland lost", "km²"),
    "farmland_net_km2": ("Net change in farmland", "km²"),
    "urban_growth_km2": ("Urban growth", "km²"),
    "carbon_t": ("Carbon stock", "t C"),
    "carbon_change_t": ("Change in carbon", "t C"),
    "forest_patches": ("Forest patches", ""),
    "forest_edge_km": ("Forest edge", "km"),
    "forest_core_km2": ("Core forest", "km²"),
}
"""Each column's label and unit. A study has those that its classes' roles and its carbon table allow."""


def consequences(run: AnyRun, years: int | Iterable[int] | None = None, *, patches: bool = True) -> pd.DataFrame:
    """The `INDICATORS` for a year or for each of `years`; by default for all so far. Changes are against the start map.

    Without `patches`, the three of fragmentation are left out, and no map is read.
    """
    require_run(run)
    study, years = run.study, run.years if years is None else years
    if not (years := list(years) if isinstance(years, Iterable) and not isinstance(years, str) else [years]):
        raise InputError("No year is given. Give some of the run's years, or leave them out for all.")
    columns = _from_transitions(study, np.array([run.crosstab(run.years[0], year).km2 for year in years]))
    if (target := forest_target_percent(run)) is not None:
        columns["forest_target_percent"] = np.full(len(years), target)
    if patches and study.legend.with_role("forest").any():
        measured = in_threads(lambda year: fragmentation(study, run.cover(year)), years)
        columns |= {name: np.concatenate([one[name] for one in measured]) for name in measured[0]}
    return pd.DataFrame({name: columns[name] for name in INDICATORS if name in columns}, pd.Index(years, name="year"))


def consequences_by_zone(run: AnyRun, zones: str, year: int | None = None, *, patches: bool = True) -> pd.DataFrame:
    """A row for each zone, by code: its name `zone`, `area_km2`, and the `INDICATORS` in `year` or the last year."""
    year, study, layout = year_or_last(run, year), run.study, zones_named(run.study, zones)
    indices, cover, count = layout.indices(), run.cover(year), len(layout.names)
    km2 = cross_tabulate([indices, study.start_cover, cover], [count, *[len(study.legend)] * 2], study.grid.areas).km2
    columns = {"zone": list(layout.names.values()), "area_km2": km2.sum(axis=(1, 2)), **_from_transitions(study, km2)}
    if patches and study.legend.with_role("forest").any():
        columns |= fragmentation(study, cover, indices, count)
    return pd.DataFrame(columns, pd.Index(list(layout.names), name="zone_code"))


def zone_map(study: Study, zones: str, table: pd.DataFrame, indicator: str) -> xr.DataArray:
    """(y, x): each cell has its zone's `indicator` from a table of `consequences_by_zone`. It is computed when read."""
    require(study, Study, "Give the run's study, as in run.study.")
    if table.index.name != "zone_code":
        raise InputError("The table is not by zone code. Give one from consequences_by_zone.")
    if indicator not in (known := table.columns.drop("zone", errors="ignore")):
        raise InputError(f"The table has no indicator {indicator!r}. {suggest(indicator, known)}")
    layout = zones_named(study, zones)
    values = np.append(table[indicator].reindex(list(layout.names)), np.nan)
    return lazy_map(study, indicator, lambda rows: values.take(layout.indices(rows), mode="clip"))


def forest_target_percent(run: AnyRun) -> float | None:
    """The share of forest that the scenario aims at for its horizon. None if the demand takes no levers."""
    if isinstance(run, SavedRun):
        return run.record["forest_target_percent"]
    demand = run.plan.demand
    target = demand.forest_target(run.plan.scenario) if isinstance(demand, SystemDynamics) else None
    return None if target is None else 100 * float(target)


def _from_transitions(study: Study, km2: np.ndarray) -> dict[str, np.ndarray]:
    """From (row, class at the start, class now) areas."""
    forest, cropland, urban = (study.legend.with_role(role) for role in ("forest", "cropland", "urban"))
    now, columns = km2.sum(axis=1), {}
    net, area = now - km2.sum(axis=2), now.sum(axis=1)
    if forest.any():
        columns["forest_percent"] = 100 * (now @ forest) / np.where(area > 0, area, np.nan)
    if cropland.any():
        columns |= {"farmland_lost_km2": km2 @ ~cropland @ cropland, "farmland_net_km2": net @ cropland}
    if urban.any():
        columns["urban_growth_km2"] = net @ urban
    if study.carbon_t_per_ha is not None:
        t_per_km2 = 100 * study.carbon_t_per_ha.loc[study.legend.codes].sum(axis=1).to_numpy()
        columns |= {"carbon_t": now @ t_per_km2, "carbon_change_t": net @ t_per_km2}
    return columns
