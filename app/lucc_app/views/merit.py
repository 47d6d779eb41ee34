"""Charts of a score: its components, its growth with the size of block, and how well the potentials rank."""

from collections.abc import Mapping
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import CustomJSTickFormatter, FixedTicker

from lucc_core import InputError
from lucc_core.assessment import COMPONENT_LABELS, COMPONENTS, Assessment, Hindcast
from lucc_core.assessment.reporting import figure
from lucc_core.assessment.verdict import percent
from lucc_core.errors import suggest

from .agreement import PALETTE
from .bars import row_bars
from .chart import Chart
from .plotting import MUTED, RULE, Noticed, format_km2, frame_options, quiet_axes

_MODEL, _BASELINE, _BOUNDS = "#1565c0", "#8496a1", "#c9d2d7"
_CHANGES = list(COMPONENTS[:-1])


def components_chart(assessment: Assessment) -> Chart:
    """Misses, hits, wrong hits and false alarms, stacked, beside those of random placement and of no change."""
    table = assessment.baselines
    ordered = table.iloc[[0, 2, 1]]
    amounts = ordered[_CHANGES].to_numpy()
    shares = 100 * amounts / table[list(COMPONENTS)].iloc[0].sum()
    row, component = np.indices(shares.shape).reshape(2, -1)
    in_unit = format_km2 if assessment.unit == "km2" else "{:,.0f} cells".format
    bars = {
        "row": row,
        "start": (shares.cumsum(1) - shares).ravel(),
        "end": shares.cumsum(1).ravel(),
        "color": np.take(PALETTE.colors, component),
        "what": np.take(COMPONENT_LABELS, component),
        "amount": [
            f"{in_unit(amount)} ({share:.2f} %)" for amount, share in zip(amounts.flat, shares.flat, strict=True)
        ],
    }
    rows = [f"{str(name).capitalize()}, {percent(merit)}" for name, merit in ordered.figure_of_merit.items()]
    plot = row_bars(assessment, rows, pd.DataFrame(bars), xlabel="% of the area")
    table = table.assign(unit=assessment.unit, provisional=assessment.provisional)
    reading = "It is the hits' share of a bar; hits must outdo false alarms to beat no change."
    return Chart("components", "Figure of merit", reading, plot, table, PALETTE.key[:-1], assessment.notice)


def resolution_chart(assessment: Assessment) -> Chart:
    """The figure of merit, as blocks grow from a cell to the whole map."""
    series = {"Model": (_MODEL, assessment.by_resolution.figure_of_merit)}
    reading = "Larger blocks forgive near misses, so an early rise means that change was put close to the right place."
    return _by_block(assessment, series, "Figure of merit by block size", reading, "Figure of merit, %")


def block_error_chart(assessment: Assessment) -> Chart:
    """The error beside that of predicting no change, as blocks grow."""
    table = assessment.by_resolution
    series = {"Model": (_MODEL, table.error), "No change": (_BASELINE, table.no_change_error)}
    reading = "The model beats no change at the block sizes where its line is the lower one."
    return _by_block(assessment, series, "Error against no change", reading, "Error, % of the area")


def _by_block(
    assessment: Assessment, series: Mapping[str, tuple[str, pd.Series]], title: str, reading: str, ylabel: str
) -> Chart:
    table = assessment.by_resolution
    in_km = table.block_km.notna().all()
    sides = table.block_km if in_km else table.index
    blocks = [f"{cells:,} × {cells:,} cells" for cells in table.index]
    powers = np.log2(table.index.to_numpy(float))

    def label_sides(plot: Any, _element: Any) -> None:
        axis, labels = plot.state.xaxis[0], [f"{float(f'{side:.2g}' if in_km else side):g}" for side in sides]
        axis.ticker = FixedTicker(ticks=powers[:: 1 + len(powers) // 9].tolist())
        axis.formatter = CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]")

    points = pd.concat(
        pd.DataFrame({"x": powers, "y": 100 * shares, "color": color, "what": name, "at": blocks})
        for name, (color, shares) in series.items()
    ).dropna()
    dots = hv.Scatter(points, "x", ["y", "color", "what", "at"]).opts(
        color="color",
        size=7,
        hover_tooltips=[("What", "@what"), ("Blocks", "@at"), ("Amount", "@y{0.00} %")],
        default_tools=[],
        xlim=(-0.3, powers[-1] + 0.3),
        ylim=(0, 1.05 * points.y.to_numpy().max(initial=0) or 1),
        **_axes(assessment, label_sides, xlabel=f"Side of a block, {'km' if in_km else 'cells'}", ylabel=ylabel),
    )
    lines = [_line(powers, 100 * shares, color) for color, shares in series.values()]
    key = tuple((color, name) for name, (color, _) in series.items())
    return Chart("block_sizes", title, reading, hv.Overlay([dots, *lines]), table, key, assessment.notice)


def auc_chart(hindcast: Hindcast) -> Chart:
    """For each class, the area under the curve of its potential."""
    table = hindcast.auc
    bars = {
        "row": np.arange(len(table)),
        "end": table.auc.to_numpy(),
        "mark": 0.5,
        "color": _MODEL,
        "what": table.index,
        "amount": [
            f"AUC {figure(auc)}, on a gain of {format_km2(km2)}" for auc, km2 in table[["auc", "gained_km2"]].values
        ],
    }
    rows = [f"{name} (no gain)" if np.isnan(auc) else name for name, auc in table.auc.items()]
    plot = row_bars(hindcast, rows, pd.DataFrame(bars), xlabel="Area under the curve (AUC)", slim=True)
    reading = "At 1 a potential ranks all the land that a class gained first; the line at 0.5 is chance."
    return Chart("auc", "Ranking by class", reading, plot, table, notice=hindcast.notice)


def toc_chart(hindcast: Hindcast, land: str) -> Chart:
    """The total operating characteristic of the potential to turn into the class `land`."""
    if land not in hindcast.curves:
        raise InputError(f"There is no class {land!r}. {suggest(land, hindcast.curves)}")
    ranked = hindcast.curves[land]
    curve, everything, gained = ranked.curve, ranked.candidates, ranked.changed
    frame = _line([0, gained, everything, everything - gained, 0], [0, gained, gained, 0, 0], _BOUNDS).opts(
        xlim=(0, 1.02 * everything or 1),
        ylim=(0, 1.03 * gained or 1),
        apply_ranges=True,
        **_axes(hindcast, xlabel="Land flagged, km²", ylabel="Gain found, km²"),
    )
    plot = hv.Overlay([frame, _line([0, everything], [0, gained], MUTED), _line(curve.flagged, curve.hits, _MODEL)])
    key = ((_MODEL, f"Potential, AUC {figure(ranked.auc)}"), (MUTED, "Chance"), (_BOUNDS, "Best and worst possible"))
    reading = "Flagging untrained land from the highest potential down, a good curve climbs close to the upper bound."
    return Chart("toc", "TOC curve", reading, plot, curve.assign(**{"class": land}), key, hindcast.notice)


def _line(xs: Any, ys: Any, color: str) -> hv.Curve:
    line = hv.Curve((np.asarray(xs, float), np.asarray(ys, float)))
    return line.opts(color=color, line_width=2.5, default_tools=[], apply_ranges=False)


def _axes(source: Noticed, *hooks: Any, **labels: Any) -> Mapping[str, Any]:
    grid = {"xgrid_line_color": None, "ygrid_line_color": RULE}
    options: dict[str, Any] = {"min_height": 120, "framewise": True, "show_grid": True, "gridstyle": grid}
    return frame_options(source, quiet_axes, *hooks, **options, **labels)
