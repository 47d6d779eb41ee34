"""What the plots share: their look, the study's notice, and class names that stay readable."""

from collections.abc import Callable, Sequence
from functools import wraps
from importlib.resources import files
from typing import Any, Protocol

import holoviews as hv
import numpy as np
from bokeh.colors import RGB
from bokeh.models import CustomJS
from bokeh.models.annotations.labels import Title
from scipy.optimize import isotonic_regression

from lucc_core import Study

from ..background import for_this_session

Hook = Callable[[Any, Any], None]

INK, MUTED, RULE, NOTICE = "#1d2a32", "#5b6b76", "#e3e8eb", "#9a5b00"
MOST_LABELS = 15
"""A plot's height holds this many lines of text, since `fit_labels.js` sizes them to it."""
_LONGEST_NAME = 24


class Noticed(Protocol):
    """A study, or a result that knows what every view must say of its data."""

    @property
    def notice(self) -> str: ...


def script(name: str, **args: Any) -> CustomJS:
    """A JavaScript file of this package, as a Bokeh callback."""
    return CustomJS(code=files(__package__).joinpath(name).read_text(encoding="utf-8"), args=args)


def once(hook: Hook) -> Hook:
    """A HoloViews hook that runs when its plot is made, and not again at each update."""

    @wraps(hook)
    def guarded(plot: Any, element: Any) -> None:
        if hook.__qualname__ not in plot.handles:
            plot.handles[hook.__qualname__] = True
            hook(plot, element)

    return guarded


def frame_options(study: Noticed, *hooks: Hook, height: int | None = None, **options: Any) -> dict[str, Any]:
    """Options for a whole plot of `study`, its notice included.

    Give them to an element: an overlay takes them from there, but loses its own when it is combined with another.
    """

    @once
    def dress(plot: Any, _element: Any) -> None:
        figure = plot.state
        figure.toolbar.logo = None
        figure.js_on_change("inner_height", script("follow_size.js"))
        if study.notice:
            notice = Title(text=study.notice, text_font_size="11px", text_font_style="normal")
            notice.update(text_color=NOTICE, align="center", standoff=4)
            figure.add_layout(notice, "below")

    defaults = {"responsive": True, "min_height": 220, "border": 4, "toolbar": None}
    if height:
        defaults["height"] = height
    hooked = [dress, *map(for_this_session, hooks)]
    return defaults | {"title": "", "show_frame": False, "axiswise": True, "hooks": hooked} | options


@once
def quiet_axes(plot: Any, _element: Any) -> None:
    for axis in plot.state.axis:
        axis.update(axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(major_label_text_font_size="12px", major_label_text_color=MUTED, major_label_standoff=2)
        axis.update(axis_label_text_font_size="11px", axis_label_text_color=MUTED, axis_label_standoff=2)
        axis.update(axis_label_text_font_style="normal", major_tick_out=2, minor_tick_out=0)


def class_labels(
    study: Study,
    classes: np.ndarray,
    heights: np.ndarray,
    *,
    xs: tuple[float, float],
    top: float,
    dims: Sequence[str],
    share: float,
) -> list[hv.Element]:
    """The names of `classes` in the margin, as near their `heights`, from 0 to `top`, as they fit.

    A leader joins each name to its height. `xs` is where the leaders start, and the plot's edge, where they end.
    The names shrink to keep within `share` of the width.
    """
    side = "right" if xs[1] > xs[0] else "left"
    names = [shortened(name) for name in study.legend.names]

    @once
    def into_margin(plot: Any, _element: Any) -> None:
        renderer = plot.handles["glyph_renderer"]
        renderer.level = "overlay"
        renderer.glyph.x_offset = 3 if side == "right" else -3
        # Until the margin holds them: names drawn across the edge of the canvas would leave specks there.
        renderer.glyph.text_alpha = 0
        fit = script("fit_labels.js", glyph=renderer.glyph, names=names, side=side, lines=MOST_LABELS, share=share)
        for size in ("inner_height", "outer_width"):
            plot.state.js_on_change(size, fit)

    starts, ends = (np.full(len(classes), x) for x in xs)
    placed = spread(heights, top / MOST_LABELS, top)
    columns = {
        dims[0]: ends,
        dims[1]: placed,
        "text": np.array([names[index] for index in classes], object),
        "ink": np.array([darkened(study.legend[index].color, 0.16) for index in classes], object),
    }
    leaders = hv.Segments((starts, heights, ends, placed, columns["ink"]), [*dims, "to_x", "to_y"], "ink", group=side)
    leaders.opts(color="ink", line_width=0.7, alpha=0.6, default_tools=[], apply_ranges=False)
    labels = hv.Labels(columns, list(dims), ["text", "ink"], group=side).opts(
        text_color="ink",
        text_align="left" if side == "right" else "right",
        apply_ranges=False,
        default_tools=[],
        hooks=[into_margin],
    )
    return [leaders, labels]


def largest(sizes: np.ndarray) -> np.ndarray:
    """The indices of the classes that there is room to name, in order."""
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:MOST_LABELS])
    return chosen[sizes[chosen] > 0]


def spread(positions: np.ndarray, gap: float, top: float) -> np.ndarray:
    """The nearest positions, in the same order, that are `gap` apart and half a gap inside 0 and `top`.

    >>> spread(np.array([5.0, 5.0, 0.0]), 2, 10).tolist()
    [4.0, 6.0, 1.0]
    """
    if not len(positions):
        return positions
    order = np.argsort(positions, kind="stable")
    stacked = gap * (np.arange(len(order)) + 0.5)
    slack = isotonic_regression(positions[order] - stacked).x.clip(0, max(top - gap * len(order), 0))
    return (slack + stacked)[np.argsort(order)]


def darkened(color: str, luminance: float) -> str:
    """`color`, darkened if need be to about a relative `luminance`. Text on white needs 0.18 or less."""
    rgb = RGB.from_hex_string(color)
    factor = min(1, luminance / max(rgb.luminance, 1e-9)) ** (1 / 2.2)
    return RGB(*(round(factor * channel) for channel in (rgb.r, rgb.g, rgb.b))).to_hex()


def format_km2(area_km2: float) -> str:
    """An area with at least three significant digits.

    >>> format_km2(12345.6), format_km2(0.012345)
    ('12,346 km²', '0.0123 km²')
    """
    return f"{_digits(area_km2)} km²"


def format_number(value: float, *, signed: bool = False) -> str:
    """About three significant digits, and all of those before the point up to millions.

    >>> [format_number(value, signed=True) for value in (12345.6, -0.01234, 1e-12, 2.5e7)]
    ['+12,346', '−0.0123', '0', '+25.00 M']
    """
    if not (size := round(abs(value), 4)) > 0:
        return "0" if size == 0 else "–"
    digits = _digits(size) if size < 1e6 else f"{size / 1e6:,.{0 if size >= 1e9 else 2}f} M"
    return ("−" if value < 0 else "+" * signed) + digits


def _digits(size: float) -> str:
    return f"{size:,.0f}" if size >= 99.95 else f"{size:.3g}"


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
