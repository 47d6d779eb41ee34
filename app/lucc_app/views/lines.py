"""A few lines through the years, each named at its end."""

from collections.abc import Sequence
from types import SimpleNamespace

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import CustomJSTickFormatter

from .plotting import RULE, Noticed, darkened, format_number, frame_options, once, quiet_axes, spread

COLORS = ("#17695f", "#c2570c", "#3056b5", "#a3307f", "#7a6a00", "#0f84a8", "#6d4cb8", "#b3261e")
_TICKS = "return tick.toLocaleString('en', {notation: Math.abs(tick) < 1e6 ? 'standard' : 'compact', "
_TICKS += "maximumSignificantDigits: 5})"


def year_lines(
    source: Noticed,
    table: pd.DataFrame,
    *,
    unit: str,
    tags: Sequence[str] | None = None,
    colors: Sequence[str] = COLORS,
    room: float = 0.25,
) -> hv.Overlay:
    """A line for each column of `table`, whose index is the year.

    Each ends in its tag, by default its last value. The tags get `room`, as a share of the years' span.
    """
    values, years = table.to_numpy(float), np.broadcast_to(table.index.to_numpy(float)[:, None], table.shape)
    inks = np.broadcast_to(
        np.resize(np.array([darkened(color, 0.18) for color in colors]), values.shape[1]), years.shape
    )
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    margin = 0.1 * (high - low) or 0.05 * abs(high) or 1
    low, high, span = low - margin, high + margin, np.ptp(table.index) or 1

    @once
    def number_axes(plot: hv.plotting.Plot, _element: object) -> None:
        plot.state.yaxis.formatter = CustomJSTickFormatter(code=_TICKS)
        plot.state.xaxis.formatter = CustomJSTickFormatter(code="return tick <= last ? `${tick}` : ''")
        for axis in plot.state.axis:
            axis.ticker.desired_num_ticks = 4

    def end_years(plot: hv.plotting.Plot, _element: object) -> None:
        plot.state.xaxis[0].formatter.args = {"last": int(table.index[-1])}

    columns = {
        "year": years.ravel(),
        "value": values.ravel(),
        "color": inks.ravel(),
        "name": np.array(list(table) * len(table), object),
        "amount": np.array([f"{format_number(value)} {unit}" for value in values.flat], object),
    }
    options = frame_options(
        # These charts are often too narrow for more than the notice's first words.
        SimpleNamespace(notice=source.notice.partition(":")[0]),
        quiet_axes,
        number_axes,
        end_years,
        min_height=60,
        xlabel="",
        ylabel="",
        xlim=(table.index[0] - 0.02 * span, table.index[-1] + room * span),
        ylim=(low, high),
        framewise=True,
        show_grid=True,
        gridstyle={"xgrid_line_color": None, "ygrid_line_color": RULE},
    )
    points = hv.Scatter(columns, "year", ["value", "color", "name", "amount"]).opts(
        color="color",
        size=2,
        hover_tooltips=[("What", "@name"), ("Year", "@year{0}"), ("Amount", "@amount")],
        default_tools=[],
        backend_opts={"glyph.hit_dilation": 6},
        **options,
    )
    plain = {"default_tools": [], "apply_ranges": False}
    ends = (years[:-1], values[:-1], years[1:], values[1:], inks[1:])
    lines = hv.Segments(tuple(end.ravel() for end in ends), ["year", "value", "to_year", "to_value"], "color")
    ended = np.isfinite(values[-1])
    heights = low + spread(values[-1, ended] - low, (high - low) / max(10, ended.sum()), high - low)
    texts = np.array(tags or [format_number(value) for value in values[-1]], object)[ended]
    names = hv.Labels(
        (years[-1, ended] + 0.015 * span, heights, texts, inks[-1, ended]), ["year", "value"], ["tag", "ink"]
    )
    return hv.Overlay(
        [
            points,
            lines.opts(color="color", line_width=2.5, line_cap="round", **plain),
            names.opts(text_color="ink", text_align="left", text_font_size="12px", text_font_style="bold", **plain),
        ]
    )
