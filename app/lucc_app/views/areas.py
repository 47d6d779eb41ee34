"""Class areas, from the first map into the planned future."""

from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import NumeralTickFormatter
from bokeh.models.annotations.geometry import BoxAnnotation
from bokeh.models.annotations.labels import Label

from lucc_core import Study
from lucc_core.simulation.plan import Plan
from lucc_core.simulation.run import Run

from .plotting import INK, MUTED, RULE, class_labels, darkened, format_km2, frame_options, largest, once, quiet_axes

_HEADROOM, _LEADER_SHARE = 1.12, 0.07


def area_chart(study: Study, plan: Plan, *, height: int | None = 400, bands: pd.DataFrame | None = None) -> hv.Overlay:
    """A line for each class through the study's maps and the plan's years. Without `height` it fills its container.

    `bands` are those of an `Ensemble`, to shade round the lines.
    """
    table = pd.concat([study.history.areas_km2, plan.areas_km2.iloc[1:]])
    km2, years = table.to_numpy(), np.broadcast_to(table.index.to_numpy(float)[:, None], table.shape)
    colors = np.broadcast_to([darkened(color, 0.5) for color in study.legend.colors], table.shape)
    top = _HEADROOM * max(km2.max(), 0 if bands is None else bands.high_km2.max())
    ends = (years[:-1], km2[:-1], years[1:], km2[1:], colors[1:])
    lines = hv.Segments(tuple(end.ravel() for end in ends), ["year", "km2", "next_year", "next_km2"], "color")
    shares = km2 / km2.sum(axis=1, keepdims=True)
    columns = {
        "year": years.ravel(),
        "km2": km2.ravel(),
        "color": colors.ravel(),
        "size": np.where(years <= study.start_year, 6, 2).ravel(),
        "name": np.array(study.legend.names * len(km2), object),
        "area": [f"{format_km2(area)} ({share:.1%})" for area, share in zip(km2.flat, shares.flat, strict=True)],
    }
    points = hv.Scatter(columns, "year", ["km2", "color", "size", "name", "area"])
    named = largest(km2.max(axis=0))
    edge = years.max() + _LEADER_SHARE * np.ptp(years)
    names = class_labels(
        study, named, km2[-1, named], xs=(years.max(), edge), top=top, dims=["year", "km2"], share=0.35
    )
    tooltips = [("Class", "@name"), ("Year", "@year{0}"), ("Area", "@area")]
    return hv.Overlay(
        [
            lines.opts(color="color", line_width=2.5, line_cap="round", default_tools=[], apply_ranges=False),
            points.opts(
                color="color",
                size="size",
                hover_tooltips=tooltips,
                default_tools=[],
                framewise=True,
                xlim=(years.min() - 0.015 * np.ptp(years), edge),
                ylim=(0, top),
                backend_opts={"glyph.hit_dilation": 4},
                **_axes(study, height),
            ),
            *names,
            *([] if bands is None else [_shaded(study, bands)]),
        ]
    )


def as_run(run: Run) -> Plan:
    """The run's plan, with the areas that came about if it is finished and they were only an estimate."""
    plan = run.plan
    if not run.finished:
        return plan
    km2 = np.array([run.crosstab(run.years[0], year).sum(0).km2 for year in run.years])
    if np.allclose(km2, plan.areas_km2, rtol=0, atol=2 * run.study.grid.areas.mean_cell_km2):
        return plan
    return replace(plan, areas_km2=pd.DataFrame(km2, plan.areas_km2.index, plan.areas_km2.columns))


def _shaded(study: Study, bands: pd.DataFrame) -> hv.Polygons:
    shapes = [
        {
            "year": np.r_[own.year, own.year[::-1]].astype(float),
            "km2": np.r_[own.low_km2, own.high_km2[::-1]],
            "shade": darkened(land.color, 0.5),
        }
        for land in study.legend
        for own in [bands[bands.code == land.code]]
    ]
    return hv.Polygons(shapes, ["year", "km2"], "shade").opts(
        fill_color="shade", fill_alpha=0.28, line_alpha=0, default_tools=[], apply_ranges=False
    )


def year_marker(year: int) -> hv.VLine:
    return hv.VLine(year).opts(color=INK, line_width=1.5, line_dash="dotted", level="annotation")


def _axes(study: Study, height: int | None) -> dict[str, Any]:
    """Options for quiet axes, with the past shaded."""

    @once
    def shade_past(plot: Any, _element: Any) -> None:
        figure = plot.state
        figure.add_layout(BoxAnnotation(right=study.start_year, fill_color="#eef2f4", fill_alpha=1, level="image"))
        figure.center[-1].line_color = None
        for text, align, offset in (("Past", "right", -4), ("Simulated", "left", 4)):
            label = Label(x=study.start_year, y=figure.y_range.end, text=text, x_offset=offset, y_offset=-3)
            label.update(text_align=align, text_baseline="top", text_font_size="11px", text_color=MUTED)
            figure.y_range.js_link("end", label, "y")
            figure.add_layout(label)
        figure.yaxis.formatter = NumeralTickFormatter(format="0,0.[000]")

    grid = {"xgrid_line_color": None, "ygrid_line_color": RULE}
    return frame_options(
        study, quiet_axes, shade_past, height=height, xlabel="", ylabel="", show_grid=True, gridstyle=grid
    )
