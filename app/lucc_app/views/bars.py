"""Horizontal bars on numeric axes, which update faster than categorical ones and never read a name as TeX."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import CustomJSTickFormatter, FixedTicker, Grid
from bokeh.models.annotations.labels import Title

from .plotting import INK, RULE, Noticed, frame_options, once, quiet_axes, script, shortened

_ROW_SHARE = 0.8
MARK_KEY = f"linear-gradient(90deg, transparent 42%, {INK} 42% 58%, transparent 58%)"


def row_bars(
    source: Noticed,
    rows: Sequence[object],
    bars: pd.DataFrame,
    *,
    xlabel: str,
    mirrored: bool = False,
    slots: int = 1,
    slim: bool = False,
) -> hv.Overlay:
    """A line of the plot for each of `rows`, from the top down, divided into `slots`.

    Parameters
    ----------
    bars
        With the columns `row`, `end`, `color`, `what` and `amount`, the last two being the text on hover. Optional are
        `start`, `slot`, and `mark`, the place of a line across the bar. Undefined bars are left out.
    mirrored
        Whether both sides of zero count upwards.
    slim
        For a tall plot, in which a few bars would be slabs.
    """
    bars = bars.assign(
        **{name: bars.get(name, default) for name, default in {"start": 0.0, "slot": 0, "mark": np.nan}.items()}
    )
    share = min(_ROW_SHARE, 0.2 + 0.06 * len(rows) * slots) if slim else _ROW_SHARE
    thickness = share / slots
    top = share / 2 - bars.row - thickness * bars.slot
    bars = bars.assign(top=top, bottom=top - thickness)
    drawn, marked = bars.dropna(subset="end"), bars.dropna(subset="mark")
    reach = np.r_[0, drawn.start, drawn.end, marked.mark]
    low, high = 1.04 * reach.min(), 1.04 * reach.max()
    names = [shortened(str(name)) for name in rows]

    @once
    def equip(plot: Any, _element: Any) -> None:
        figure = plot.state
        figure.yaxis.update(ticker=FixedTicker(), major_label_text_color=INK)
        figure.yaxis.formatter = CustomJSTickFormatter(code="return names[-tick] ?? ''")
        number = "Math.abs(tick)" if mirrored else "tick"
        figure.xaxis.formatter = CustomJSTickFormatter(
            code=f"return {number}.toLocaleString('en', {{maximumSignificantDigits: 4}})"
        )
        figure.xaxis.ticker.desired_num_ticks = 5
        # A centred notice would run off a narrow card; this way it reaches under the names.
        for notice in figure.select(Title):
            notice.align = "right"
        bands = Grid(dimension=1, ticker=FixedTicker(), grid_line_color=None, level="image")
        bands.update(band_fill_color="#f1f4f6", band_fill_alpha=float(mirrored))
        figure.add_layout(plot.handles.setdefault("bands", bands))
        figure.js_on_change("inner_height", script("fit_rows.js", axis=figure.yaxis[0]))

    def name_rows(plot: Any, _element: Any) -> None:
        axis = plot.state.yaxis[0]
        axis.ticker.ticks, axis.formatter.args = [-row for row in range(len(names))], {"names": names}
        plot.handles["bands"].ticker.ticks = [row + 0.5 for row in range(-len(names), 1)]

    options = frame_options(
        source,
        quiet_axes,
        equip,
        name_rows,
        min_height=70,
        xlabel=xlabel,
        ylabel="",
        xlim=(low, high if high > low else 1),
        ylim=(0.5 - max(len(names), 1), 0.5),
        framewise=True,
        show_grid=True,
        gridstyle={"ygrid_line_color": None, "xgrid_line_color": RULE},
    )
    columns = (np.minimum(drawn.start, drawn.end), drawn.bottom, np.maximum(drawn.start, drawn.end), drawn.top)
    texts = ["color", "what", "amount"]
    boxes = hv.Rectangles((*columns, *(drawn[name].to_numpy(object) for name in texts)), vdims=texts).opts(
        fill_color="color",
        line_color=None,
        hover_line_color=INK,
        hover_tooltips=[("What", "@what"), ("Amount", "@amount")],
        default_tools=[],
        **options,
    )
    plain = {"color": INK, "default_tools": [], "apply_ranges": False}
    marks = hv.Segments((marked.mark, marked.bottom, marked.mark, marked.top)).opts(line_width=1.5, **plain)
    return hv.Overlay([boxes, marks, hv.VLine(0).opts(line_width=1, alpha=0.5, **plain)])
