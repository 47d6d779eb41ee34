"""Consequences in words and numbers: headline tiles, column headings and table cells."""

from typing import Any

import numpy as np
import pandas as pd

import lucc_core as lucc
from lucc_core.simulation.run import Run

from .card import markup
from .plotting import format_number
from .table import Cell

_TILES = 4


def heading(indicator: str) -> str:
    """A column of `consequences` or `compare_runs`, with its unit."""
    label, unit = lucc.INDICATORS.get(indicator, (indicator, ""))
    return f"{label} ({unit})" if unit else label


def number_cell(value: Any, *, whole: bool = False) -> Cell:
    text = f"{value:,.0f}" if whole else format_number(value)
    return Cell("number", text, float(np.nan_to_num(value, nan=-1e300)))


def indicator_cells(row: pd.Series) -> list[Cell]:
    return [number_cell(value, whole=name == "forest_patches") for name, value in row.items()]


def tiles_markup(run: Run, year: int) -> str:
    """The headline figures of `year`, against the start map. It reads no map."""
    first, tiles = run.years[0], []
    start, now = lucc.consequences(run, [first, year], patches=False).to_dict("records")
    km2, legend = run.crosstab(first, year).km2, run.study.legend

    def share(area_km2: float, role: Any, sign: str = "") -> str:
        before_km2 = km2[legend.with_role(role)].sum()
        return f"{area_km2 / before_km2:{sign}.0%}" if before_km2 else "none"

    if "forest_percent" in now:
        target = now.get("forest_target_percent")
        note = f"{start['forest_percent']:.1f} % in {first}" if target is None else f"target {target:.1f} %"
        tiles.append(("Forest cover", f"{now['forest_percent']:.1f}", "%", note))
    if (lost := now.get("farmland_lost_km2")) is not None:
        note = f"{share(lost, 'cropland')}; net {format_number(now['farmland_net_km2'], signed=True)} km²"
        tiles.append(("Farmland lost", format_number(lost), "km²", note))
    if (built := now.get("urban_growth_km2")) is not None:
        tiles.append(
            ("Urban growth", format_number(built, signed=True), "km²", f"{share(built, 'urban', '+')} on {first}")
        )
    if "carbon_t" in now:
        scale, unit = (1e6, "Mt") if start["carbon_t"] >= 1e7 else (1e3, "kt")
        note = f"{format_number(now['carbon_change_t'] / scale, signed=True)} {unit} since {first}"
        tiles.append(("Carbon stock", format_number(now["carbon_t"] / scale), unit, note))
    if len(tiles) < _TILES:
        changed = km2.sum() - km2.trace()
        tiles.append(("Land changed", format_number(changed), "km²", f"{changed / km2.sum():.1%} of the area"))
    template = "<div><dt>{}</dt><dd><b>{}</b> {}<small>{}</small></dd></div>"
    shown = "".join(markup(template, *(part.replace("-", "−") for part in tile)) for tile in tiles)
    return f"<dl>{shown}</dl>"
