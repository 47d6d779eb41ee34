"""The tables of `lucc_core.explanation` as HoloViews charts, which fill their container."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import PlainText

from lucc_core import Study
from lucc_core.explanation.adapter import NEIGHBOURHOOD

from ..views.bars import row_bars
from ..views.plotting import INK, MUTED, RULE, frame_options, quiet_axes, shortened

ACCENT, CONTEXT, AGAINST = "#17695f", "#a9b6be", "#c9792b"
_MOST_BARS = 14
_PLAIN: dict[str, Any] = {"default_tools": [], "framewise": True}


def importance_chart(table: pd.DataFrame, study: Study) -> hv.Overlay:
    """The largest rows of `Explanation.importance` for one transition, with their spread."""
    table = table.head(_MOST_BARS)
    loss, spread, heights = table.auc_loss.to_numpy(), table.spread.to_numpy(), -np.arange(len(table))
    amounts = [f"{mean:.3f} ± {deviation:.3f}" for mean, deviation in zip(loss, spread, strict=True)]
    bars = {"end": loss, "color": np.where(table.is_driver, ACCENT, CONTEXT), "what": list(table.factor)}
    whiskers = hv.Segments((loss - spread, heights, loss + spread, heights), group="Spread")
    whiskers.opts(color=INK, apply_ranges=False, default_tools=[])
    return _bars(study, list(table.factor), bars | {"amount": amounts}, "Loss of AUC when shuffled") * whiskers


def pushes_chart(pushes: pd.DataFrame, study: Study) -> hv.Overlay:
    """The rows of `CellStory.pushes` for one change. The smallest share a bar, so that the bars still add up."""
    minor = (pushes.log_odds.abs().rank(ascending=False, method="first") >= _MOST_BARS) & (len(pushes) > _MOST_BARS)
    parts = [tuple(row) for row in pushes.loc[~minor, ["factor", "here", "log_odds"]].to_numpy()]
    if minor.any():
        parts.append((f"{minor.sum()} others", "", pushes.log_odds[minor].sum()))
    labels, whole = [], [f"{factor}: {here}" if here else factor for factor, here, _ in parts]
    for (factor, here, _), label in zip(parts, whole, strict=True):
        label = f"Neighbours: {here}" if factor == NEIGHBOURHOOD else label
        labels.append(label if shortened(label) == label else factor)
    odds = np.array([part for *_, part in parts])
    bars = {"end": odds, "color": np.where(odds > 0, ACCENT, AGAINST), "what": whole}
    return _bars(study, labels, bars | {"amount": [f"{part:+.2f}" for part in odds]}, "Log odds")


def curve_chart(table: pd.DataFrame, study: Study) -> hv.Overlay:
    """`Explanation.response` for a continuous driver or a direction: a line in a band."""
    line = hv.Curve(table, "value", "log_odds").opts(
        color=ACCENT, line_width=2.5, padding=(0.02, 0.1), **_response_options(table, study)
    )
    band = hv.Area(table, "value", ["low", "high"]).opts(color=ACCENT, alpha=0.15, line_color=None, **_PLAIN)
    dots = hv.Scatter(table, "value", "log_odds").opts(color=ACCENT, size=5, **_PLAIN)
    return line * band * dots * hv.HLine(0).opts(color=MUTED, line_width=1, apply_ranges=False)


def category_chart(table: pd.DataFrame, study: Study) -> hv.Overlay:
    """`Explanation.response` for a categorical driver: a bar and a whisker for each category."""
    options = _response_options(table, study)
    table = table.assign(value=[f"{value:.12g}" for value in table.value])
    bars = hv.Bars(table, "value", "log_odds").opts(color=ACCENT, line_color=None, xrotation=90, **options)
    reach = (table.value, table.log_odds, table.log_odds - table.low, table.high - table.log_odds)
    whiskers = hv.ErrorBars(reach, "value", ["log_odds", "below", "above"])
    return bars * whiskers.opts(line_color=INK, lower_head=None, upper_head=None, **_PLAIN)


def _bars(study: Study, labels: list[str], bars: dict[str, Any], measure: str) -> hv.Overlay:
    return row_bars(study, labels, pd.DataFrame(bars | {"row": range(len(labels))}), xlabel=measure)


def _response_options(table: pd.DataFrame, study: Study) -> dict[str, Any]:
    name = f"{next(iter(table.driver), '')}{', degrees from north' if table.attrs.get('direction') else ''}"

    def name_driver(plot: Any, _element: Any) -> None:
        # A bare string would be read as mathematics if it held dollar signs.
        plot.state.xaxis.axis_label = PlainText(text=name)

    tooltips = [("Value", "@value"), ("Log odds", "@log_odds{+0.00}")]
    grid = {"show_grid": True, "gridstyle": {"xgrid_line_color": None, "ygrid_line_color": RULE}}
    options = {"ylabel": "Change in log odds", "hover_tooltips": tooltips, "min_height": 150, **grid, **_PLAIN}
    return frame_options(study, quiet_axes, name_driver, **options)
