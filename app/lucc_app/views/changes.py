"""What a run changed, by district and as a density."""

import math

import holoviews as hv
import numpy as np
import pandas as pd

from lucc_core import InputError
from lucc_core.changes import DENSITY_RADIUS, change_amplitude, change_density, class_changes
from lucc_core.errors import suggest
from lucc_core.run import Run

from .bars import row_bars
from .chart import Chart
from .plotting import format_km2, frame_options

_LOSS, _GAIN = "#b35806", "#542788"
_KEY = ((_LOSS, "Net loss"), (_GAIN, "Net gain"))
_MOST_ZONES, _MOST_PIXELS = 25, 700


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
    stride = math.ceil(max(study.grid.shape) / _MOST_PIXELS)
    density = change_density(run, year, radius=radius).sel({"class": land})[::stride, ::stride]
    values = density.to_numpy()
    limit = float(np.nanmax(np.abs(values), initial=1))
    plot = hv.Image((density.x.to_numpy(), density.y.to_numpy(), values), vdims="cells").opts(
        cmap=hv.plotting.util.polylinear_gradient([_LOSS, "#f1f1f1", _GAIN], 255),
        clim=(-limit, limit),
        colorbar=True,
        clabel="Net change, cells",
        hover_tooltips=[("Net change", "@image{+0,0} cells")],
        backend_opts={"plot.match_aspect": True},
        xaxis=None,
        yaxis=None,
        **frame_options(study, toolbar="right"),
    )
    reading = f"Colour is the cells that {land} gained less those that it lost, within {radius} cells of each place."
    title = f"Net change of {land}, {_span(run, year)}"
    return Chart("class_changes", title, reading, plot, class_changes(run, year), _KEY, study.notice)


def _check_class(run: Run, land: str) -> None:
    if land not in run.study.legend.names:
        raise InputError(f"There is no class {land!r}. {suggest(land, run.study.legend.names)}")


def _span(run: Run, year: int | None) -> str:
    return f"{run.years[0]}–{year or run.years[-1]}"
