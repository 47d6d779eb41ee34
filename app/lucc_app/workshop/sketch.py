"""Drawing on a map by clicks or taps, and the outlines of what has been drawn."""

from importlib.resources import files
from typing import Any

import numpy as np
import param
import shapely
from affine import Affine
from bokeh.models import ColumnDataSource, CustomJS
from rasterio.features import shapes

from lucc_core import Drawing, Study
from lucc_core.planning.footprints import footprint, from_lonlat

from ..views.plotting import INK, shortened

COLORS = {"protect": "#00695c", "favour": "#6a1fb5", "bar": "#a3123a", "road": INK}
_MOST_CELLS_ACROSS = 700
_NOTHING: dict[str, dict[str, list]] = {
    "lines": {"easts": [], "norths": [], "ink": [], "width": []},
    "names": {"east": [], "north": [], "ink": [], "text": []},
}


class Sketch(param.Parameterized):
    """Give `hook` to a `RasterMap`, and redraw that after a change here. The browser draws each corner at once."""

    corners: param.List = param.List(doc="Those of the shape being drawn, as (x, y) in the study's CRS.")
    shape: param.Selector = param.Selector(objects=["area", "line", None], doc="What a tap adds a corner to.")
    outlines = param.Parameter(_NOTHING, doc="From `outlines_of`.")

    _edits = 0

    def keep(self, count: int) -> None:
        """Drop all but the first `count` corners."""
        self._edits += 1
        self.corners = self.corners[:count]

    def hook(self, plot: Any, _element: Any) -> None:
        own = plot.handles.get("sketch") or plot.handles.setdefault("sketch", self._equip(plot.state))
        own["area"].visible, own["dots"].visible = self.shape == "area", self.shape is not None
        # Only an edit made here is sent, so that a redraw cannot wipe a tap that is still on its way.
        if own.get("edits") != self._edits:
            own["edits"] = self._edits
            own["corners"].data = {"east": [x for x, _ in self.corners], "north": [y for _, y in self.corners]}
        if own.get("outlines") is not self.outlines:
            own["outlines"] = self.outlines
            own["lines"].data, own["names"].data = dict(self.outlines["lines"]), dict(self.outlines["names"])

    def _equip(self, figure: Any) -> dict[str, Any]:
        lines, names = (ColumnDataSource(dict(columns)) for columns in _NOTHING.values())
        corners = ColumnDataSource({"east": [], "north": []})
        figure.multi_line("easts", "norths", source=lines, color="white", line_width=6, line_join="round", alpha=0.85)
        figure.multi_line("easts", "norths", source=lines, color="ink", line_width="width", line_join="round")
        label = {"text_font_size": "12px", "text_font_style": "bold", "anchor": "bottom_center", "y_offset": -5}
        box = {"background_fill_color": "white", "background_fill_alpha": 0.9, "padding": 3, "border_radius": 4}
        figure.text("east", "north", "text", source=names, text_color="ink", **label, **box)
        area = figure.patch("east", "north", source=corners, color="white", fill_alpha=0.45, line_width=3)
        figure.line("east", "north", source=corners, color="white", line_width=7, line_join="round")
        figure.line("east", "north", source=corners, color=INK, line_width=3, line_join="round")
        dots = figure.scatter("east", "north", source=corners, size=11, color=INK, fill_color="white", line_width=2.5)
        code = files(__package__).joinpath("sketch.js").read_text(encoding="utf-8")
        adding = CustomJS(code=code, module=False, args={"corners": corners, "dots": dots, "plot": figure})
        for event in ("tap", "doubletap"):
            figure.js_on_event(event, adding)

        def take(attr: str, old: Any, new: Any) -> None:
            self.corners = list(zip(new["east"], new["north"], strict=True))

        corners.on_change("data", take)
        return {"lines": lines, "names": names, "corners": corners, "area": area, "dots": dots}


def outlines_of(study: Study, drawings: tuple[Drawing, ...]) -> dict[str, dict[str, list]]:
    """The columns that draw and name each of `drawings`. Those of zones read the whole map."""
    lines, names = ({key: list[Any]() for key in columns} for columns in _NOTHING.values())
    for drawing in drawings:
        shape = _zone_shape(study, drawing) if drawing.geometry is None else from_lonlat(study, drawing.geometry)
        edges = shapely.get_parts(shape) if drawing.kind == "road" else shapely.get_rings(shapely.get_parts(shape))
        rings = [ring for edge in edges if np.isfinite(ring := shapely.get_coordinates(edge)).all()]
        if not rings:
            continue
        # A gap parts the rings of one drawing.
        points = np.vstack([part for ring in rings for part in (ring, [[np.nan, np.nan]])])
        longest, ink = max(rings, key=lambda ring: np.ptp(ring, axis=0).sum()), COLORS[drawing.kind]
        line = (points[:, 0], points[:, 1], ink, 3.5 if drawing.kind == "road" else 2.5)
        name = (*longest[longest[:, 1].argmax()].tolist(), ink, shortened(drawing.name))
        for columns, values in ((lines, line), (names, name)):
            for entries, value in zip(columns.values(), values, strict=True):
                entries.append(value)
    return {"lines": lines, "names": names}


def _zone_shape(study: Study, drawing: Drawing) -> shapely.Geometry:
    size = -(-max(study.grid.shape) // _MOST_CELLS_ACROSS)
    inside, place = footprint(study, drawing).levels[::size, ::size], study.grid.transform @ Affine.scale(size)
    parts = [shapely.geometry.shape(part) for part, _ in shapes(inside, mask=inside > 0, transform=place)]
    return shapely.GeometryCollection(parts).simplify(abs(place.a))
