"""A zoomable map that draws only what is in view, off the event loop."""

import asyncio
import math
from collections.abc import Iterable
from typing import Any

import holoviews as hv
import numpy as np
import panel as pn
import param
import pyproj
from bokeh.models import CustomJSHover, HoverTool, PanTool, Range1d, WheelZoomTool
from bokeh.models.annotations.legends import ScaleBar

from lucc_core import Study
from lucc_core.assessment import Maps
from lucc_core.study.grid import Grid

from ..background import Job, for_this_session, one_update
from .basemap import Basemap
from .card import Text, markup, plot_pane
from .chart import key_markup
from .forms import checks
from .layers import Layer, Palette, Picture
from .plotting import INK, Hook, frame_options, once, script
from .pyramid import Window

_PIXELS_BEFORE_MEASURING = 600


class RasterMap(pn.viewable.Viewer):
    """A layer of a study, with its legend, a scale bar and the class on hover. `plot` is its HoloViews object.

    `hooks` are called at each redraw. A map that `follows` another, which must come first in the page, shares its zoom.
    """

    with_basemap = param.Boolean(doc="Whether the configured `Basemap` shows through the land.")
    layer = param.Parameter(doc="What to show. Setting another keeps the zoom.")
    drawn = param.Parameter(doc="The layer now on the screen, which follows `layer` by a moment.")

    def __init__(
        self,
        study: Study | Maps,
        layer: Layer,
        *,
        credit: str = "",
        hooks: Iterable[Hook] = (),
        follows: "RasterMap | None" = None,
    ) -> None:
        super().__init__(layer=layer, drawn=layer)
        self._hooks, self._follows, self._basemap = list(hooks), follows, Basemap.configured(study.grid)
        self._figure: Any = None
        self._study, self._grid = study, study.grid
        if study.grid.transform.is_identity:
            # Plain arrays have their first row on top.
            self._grid = study.grid.north_up
        credit = study.credit if isinstance(study, Study) else credit
        self._pictures = hv.streams.Pipe((layer.palette, _blank(study.grid, layer.palette)))
        self.plot = hv.DynamicMap(self._image, streams=[self._pictures])
        self._ranges, self._size = hv.streams.RangeXY(source=self.plot), hv.streams.PlotSize(source=self.plot)
        self._legend = Text(key_markup(layer.palette.key), css_classes=["legend"])
        self._credit = Text(markup("{}", credit), css_classes=["credit"], visible=bool(credit))
        self._drawing = Job(self._draw)
        self.param.watch(self._drawing.request, ["layer", "with_basemap"])
        for stream in (self._ranges, self._size):
            stream.add_subscriber(for_this_session(lambda **_view: self._drawing.request()))
        pn.state.onload(self._drawing.request)

    def __panel__(self) -> pn.Column:
        parts = (plot_pane(self.plot), self._legend, self._credit)
        return pn.Column(*parts, sizing_mode="stretch_both", styles={"min-height": "0"})

    def redraw(self) -> None:
        self._drawing.request()

    def basemap_switch(self) -> list[pn.widgets.CheckBoxGroup]:
        """For the controls of a card. It is empty unless a basemap is configured."""
        if not self._basemap:
            return []
        own, theirs = self._credit.object, markup(" Basemap: {}", self._basemap.credit) * bool(self._basemap.credit)

        def follow(event: param.parameterized.Event) -> None:
            self.with_basemap = bool(event.new)
            text = own + theirs * self.with_basemap
            self._credit.param.update(object=text, visible=bool(text))

        # Bokeh's lone checkbox is not tied to its label.
        switch = checks(options=["Basemap"], inline=True, align="center")
        switch.param.watch(follow, "value")
        return [switch]

    def still(self, pixels: int) -> hv.Image:
        """The whole map, drawn once and at most `pixels` across, for a page without a server."""
        grid = self._grid
        picture = self.layer.draw(Window(0, grid.height, 0, grid.width), max(max(grid.shape) / pixels, 1))
        return self._image((self.layer.palette, picture))

    async def _draw(self) -> None:
        layer, grid = self.layer, self._grid
        left, bottom, right, top = grid.bounds
        x_range, y_range = self._ranges.x_range or (left, right), self._ranges.y_range or (bottom, top)
        width, height = (pixels or _PIXELS_BEFORE_MEASURING for pixels in (self._size.width, self._size.height))
        window, cells_per_pixel = in_view(grid, x_range, y_range, width, height)
        picture = await asyncio.to_thread(layer.draw, window, cells_per_pixel)
        async with one_update():
            self._pictures.send((layer.palette, picture))
            self._legend.object, self.drawn = key_markup(layer.palette.key), layer

    def _image(self, data: tuple[Palette, Picture]) -> hv.Image:
        palette, picture = data
        step, window = self._grid.transform, picture.window
        (x0, y0), (x1, y1) = step @ (window.left, window.top), step @ (window.right, window.bottom)
        values = picture.values[:: 1 if y0 > y1 else -1, :: 1 if x0 < x1 else -1]
        bounds = (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

        def name_values(plot: Any, image: hv.Image) -> None:
            plot.handles["value_names"].args = {"labels": list(palette.labels)}
            if self._basemap:
                self._basemap.lay_under(plot, image, self._grid.crs, shown=self.with_basemap)

        left, bottom, right, top = self._grid.bounds
        options = frame_options(self._study, once(self._equip), name_values, *self._hooks, toolbar="right")
        return hv.Image(values, vdims="land", bounds=bounds).opts(
            cmap=list(palette.colors),
            clim=(-0.5, len(palette.colors) - 0.5),
            clipping_colors={"max": "transparent"},
            xlim=(left, right),
            ylim=(bottom, top),
            xaxis=None,
            yaxis=None,
            default_tools=["pan", "wheel_zoom", "zoom_in", "zoom_out", "reset"],
            active_tools=["pan", "wheel_zoom"],
            # Bokeh reports a zoom only once the wheel has rested this long: by default, half a second.
            lod={"timeout": 8},
            **options,
        )

    def _equip(self, plot: Any, _element: Any) -> None:
        figure, grid = plot.state, self._grid
        # `Job` merges requests already, so HoloViews need not hold them back.
        for callback in plot.callbacks:
            callback.debounce = None
        names = plot.handles["value_names"] = CustomJSHover(code='return labels[value] ?? "Outside the study"')
        figure.add_tools(
            HoverTool(
                tooltips="@image{custom}",
                formatters={"@image": names},
                renderers=[plot.handles["glyph_renderer"]],
                visible=False,
            )
        )
        figure.select_one(PanTool).visible = False
        figure.select_one(WheelZoomTool).update(visible=False, speed=1 / 300)
        self._figure = figure
        if self._follows:
            ranges = {"x_range": self._follows._figure.x_range, "y_range": self._follows._figure.y_range}
            figure.update(**ranges)
            # HoloViews reads what is in view from its own handles.
            plot.handles.update(ranges)
            return
        northings, across, upwards = ground_scale(grid)
        middle = len(northings) // 2
        ground = Range1d(start=0, end=(grid.bounds[2] - grid.bounds[0]) * across[middle])
        bar = ScaleBar(
            range=ground,
            unit="m",
            location="bottom_left",
            bar_length=0.13,
            margin=4,
            padding=4,
            background_fill_alpha=0.7,
        )
        bar.update(label_text_color=INK, bar_line_color=INK, border_line_color=None)
        if grid.crs or isinstance(self._study, Study):
            figure.add_layout(bar)
        true_scale = script(
            "true_scale.js",
            plot=figure,
            bounds=grid.bounds,
            aspect=across[middle] / upwards[middle],
            northings=northings.tolist(),
            metres_per_unit=across.tolist(),
            ground=ground,
        )
        for model, attributes in ((figure, ("inner_width", "inner_height")), (figure.y_range, ("start", "end"))):
            for attribute in attributes:
                model.js_on_change(attribute, true_scale)


def in_view(
    grid: Grid, x_range: tuple[float, float], y_range: tuple[float, float], width: int, height: int
) -> tuple[Window, float]:
    """The cells seen through `width` × `height` pixels, at least one, and how many lie along a pixel."""
    columns, rows = (np.sort(ends) for ends in ~grid.transform @ (np.array(x_range), np.array(y_range)))

    def inside(ends: np.ndarray, size: int) -> tuple[int, int]:
        first = min(max(math.floor(ends[0]), 0), size - 1)
        return first, min(max(math.ceil(ends[1]), first + 1), size)

    cells_per_pixel = max(np.ptp(columns) / width, np.ptp(rows) / height)
    window = Window(*inside(rows, grid.height), *inside(columns, grid.width))
    return window, float(np.clip(cells_per_pixel, 1, max(grid.shape)))


def ground_scale(grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points up the middle of the map, and the metres in a map unit at each, along x and along y."""
    left, bottom, right, top = grid.bounds
    ys = np.linspace(bottom, top, 131)[1::2]
    if grid.crs is None or not (grid.crs.is_geographic or grid.crs.is_projected):
        return ys, np.ones(len(ys)), np.ones(len(ys))
    crs = pyproj.CRS.from_user_input(grid.crs)
    to_degrees = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform
    xs, nudge = np.full(len(ys), (left + right) / 2), (top - bottom) / 1000
    earth = pyproj.Geod(ellps="WGS84")
    across = earth.inv(*to_degrees(xs, ys), *to_degrees(xs + nudge, ys))[2] / nudge
    upwards = earth.inv(*to_degrees(xs, ys), *to_degrees(xs, ys + nudge))[2] / nudge
    on_earth = np.isfinite(across + upwards)
    return ys[on_earth], across[on_earth], upwards[on_earth]


def _blank(grid: Grid, palette: Palette) -> Picture:
    return Picture(np.full((2, 2), len(palette.colors), np.uint16), Window(0, grid.height, 0, grid.width))
