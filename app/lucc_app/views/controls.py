"""Widgets that answer at once, and only to a visitor.

A notebook echoes every change that Python makes to a widget back to Python, late. Taken for a visitor's, such an
echo would undo a newer change, so widgets that Python also sets are not watched by their `value`.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import panel as pn
import param

from .card import STYLESHEET


class Segments(pn.widgets.RadioButtonGroup):
    """A row of buttons, of which at most one is down. A press calls `on_press(value)`."""

    press = param.List(doc="The index of the button last pressed, and the time.")

    _rename: ClassVar = {**pn.widgets.RadioButtonGroup._rename, "press": "tags", "tags": None}
    # Panel otherwise waits 50 ms for further changes.
    _debounce = 0

    def __init__(self, options: Mapping[str, Any], on_press: Callable[[Any], object], **params: Any) -> None:
        super().__init__(
            options=dict(options), margin=0, sizing_mode="stretch_width", stylesheets=[STYLESHEET], **params
        )
        self.jscallback({}, **{"event:button_click": "source.tags = [source.active, Date.now()]"})
        self.param.watch(lambda event: on_press(self.values[event.new[0]]), "press")


class Slider(pn.widgets.FloatSlider):
    """A slider that calls `on_release(value)` whenever a visitor lets go of it."""

    _debounce = 0

    def __init__(self, on_release: Callable[[float], None], **params: Any) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width", tooltips=False, stylesheets=[STYLESHEET], **params)
        # Bokeh reports no release at the value of the last one, even if a preset has moved the handle in between.
        # So each move parks that value off the scale.
        self.jscallback(value="if (source.value != source.value_throttled) source.value_throttled = source.start - 1")
        self.param.watch(lambda event: on_release(event.new) if event.new >= self.start else None, "value_throttled")


def choice(selector: param.Selector) -> pn.widgets.RadioButtonGroup:
    """Buttons for a parameter, sized for the heading of a card."""
    return pn.widgets.RadioButtonGroup.from_param(
        selector, margin=0, align="center", css_classes=["choice"], stylesheets=[STYLESHEET]
    )


def dropdown(selector: param.Selector) -> pn.widgets.Select:
    """A list for a parameter, on one line with its label."""
    return pn.widgets.Select.from_param(
        selector,
        margin=0,
        align="center",
        width=None,
        description=None,
        css_classes=["inline"],
        stylesheets=[STYLESHEET],
    )
