"""What a run changed: as a map, by district and as a density."""

import math

import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.util import linear_gradient

from lucc_core import InputError
from lucc_core.errors import suggest
from lucc_core.simulation.changes import DENSITY_RADIUS, change_amplitude, change_density, class_changes
from lucc_core.simulation.run import Run

from .bars import row_bars
from .chart import Chart
from .layers import ChangeLayer, CoverLayer, Palette, Picture
from .map import RasterMap
from .plotting import format_km2
from .pyramid import Window

_LOSS, _NONE, _GAIN = "#b35806", "#f1f1f1", "#542788"
_KEY = ((_LOSS, "Net loss"), (_GAIN, "Net gain"))
_MOST_ZONES, _MOST_PIXELS, _SHADES = 25, 700, 20


def map_chart(run: Run, year: int | None = None, *, change: bool = False, title: str = "") -> Chart:
    """The land cover of `year` or of the run's last, or its `change` since the start. Its table is the class areas."""
    study, year = run.study, year or run.years[-1]
    cover, areas = run.cover(year), run.areas
    layer: CoverLayer | ChangeLayer = CoverLayer(study.legend, lambda: cover, title=f"Land cover in {year}")
    if change:
        layer = ChangeLayer(study.legend, lambda: study.start_cover, lambda: cover, title=f"Change, {_span(run, year)}")
    plot, reading = RasterMap(study, layer).still(_MOST_PIXELS), layer.palette.note * change
    return Chart("map", title or layer.title, reading, plot, areas[areas.year == year], layer.palette.key, study.notice)


def amplitude_chart(run: Run, zones: str, land: str, year: int | None = None) -> Chart:
    """By how much the class `land` grew or shrank in each of the `zones`, up to `year` or the run's last."""
    _check_class(run, land)
    table, study = change_amplitude(run, zones, year), run.study
    defined = table[table.name == land].dropna(subset="amplitude_percent")
    shown = defined.loc[defined.amplitude_percent.abs().nlargest(_MOST_ZONES).index]
    shown = shown.sort_values("amplitude_percent", ascending=False)
    amounts = zip(
        shown.amplitude_percent, map(format_km2, shown.start_km2), map(format_km2, shown.end_km2), strict=True
    )
    bars = {
        "row": np.arange(len(shown)),
        "end": shown.amplitude_percent,
        "color": np.where(shown.amplitude_percent < 0, _LOSS, _GAIN),
        "what": shown.zone,
        "amount": [f"{change:+.1f} %, from {start} to {end}" for change, start, end in amounts],
    }
    plot = row_bars(study, list(shown.zone), pd.DataFrame(bars), xlabel="% of its area at the start")
    which = f"the {_MOST_ZONES} zones where that is largest" if len(defined) > len(shown) else "each zone that had any"
    reading = f"A bar is the net change of {land} against its own area at the start, for {which}."
    return Chart("amplitude", f"{land} by zone, {_span(run, year)}", reading, plot, table, _KEY, study.notice)


def density_chart(run: Run, land: str, year: int | None = None, *, radius: int = DENSITY_RADIUS) -> Chart:
    """A map of the cells that `land` gained less those that it lost, within `radius` cells. Its table is by class."""
    _check_class(run, land)
    study = run.study
    layer = _DensityLayer(change_density(run, year, radius=radius).sel({"class": land}))
    plot = RasterMap(study, layer).still(_MOST_PIXELS)
    reading = f"Colour is the cells that {land} gained less those that it lost, within {radius} cells of each place."
    title = f"Net change of {land}, {_span(run, year)}"
    return Chart("class_changes", title, reading, plot, class_changes(run, year), layer.palette.key, study.notice)


class _DensityLayer:
    """A smooth field of net change, thinned once to what a chart can show, in shades either side of zero."""

    title = ""

    def __init__(self, density: xr.DataArray) -> None:
        stride = math.ceil(max(density.shape) / _MOST_PIXELS)
        cells = density[::stride, ::stride].to_numpy()
        limit = float(np.nanmax(np.abs(cells), initial=1))
        amounts = np.linspace(-limit, limit, 2 * _SHADES + 1)
        colors = linear_gradient(_LOSS, _NONE, _SHADES + 1) + linear_gradient(_NONE, _GAIN, _SHADES + 1)[1:]
        key = tuple((color, f"{amount:+,.0f}") for color, amount in zip(colors, amounts, strict=True))[:: _SHADES // 2]
        self.palette = Palette(tuple(colors), tuple(f"About {amount:+,.0f} cells" for amount in amounts), key, "")
        shades = np.nan_to_num(np.rint(_SHADES * (1 + cells / limit)), nan=len(colors)).astype(np.uint8)
        self._picture = Picture(shades, Window(0, len(cells), 0, cells.shape[1]).in_cells(stride))

    def draw(self, window: Window, cells_per_pixel: float) -> Picture:
        return self._picture


def _check_class(run: Run, land: str) -> None:
    if land not in run.study.legend.names:
        raise InputError(f"There is no class {land!r}. {suggest(land, run.study.legend.names)}")


def _span(run: Run, year: int | None) -> str:
    return f"{run.years[0]}–{year or run.years[-1]}"
