"""The pieces that give every panel one look."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import Any

import holoviews as hv
import panel as pn
import param

STYLESHEET = files(__package__).joinpath("studio.css").read_text(encoding="utf-8")


def markup(template: str, *values: object) -> str:
    """HTML in which `values` can only be text.

    >>> markup("<b>{}</b>", "R&D <zone>")
    '<b>R&amp;D &lt;zone&gt;</b>'
    """
    return template.format(*(escape(str(value)) for value in values))


class Text(pn.pane.HTML):
    """A pane for `markup`."""

    # Panel must not choose this pane for other people's strings.
    priority = None

    def __init__(self, object: str = "", **options: Any) -> None:
        defaults = {"margin": 0, "sizing_mode": "stretch_width", "disable_math": True, "stylesheets": [STYLESHEET]}
        super().__init__(object, **defaults | options)

    def _update(self, ref: str, model: Any) -> None:
        # Panel would also renew the style sheets, which in a notebook fetches them from the internet.
        model.text = escape(self.object)


class Card(pn.viewable.Viewer):
    """A titled frame round a chart or map, with `controls` beside the title. It fills its container."""

    title = param.String()
    caption = param.String(doc="One line under the title.")
    reading = param.String(doc="A sentence on how to read it, which may take several lines.")

    def __init__(self, content: Any, *, controls: Iterable[Any] = (), **params: Any) -> None:
        super().__init__(**params)
        self._content, self._controls = content, list(controls)
        self._title, self._caption = Text(css_classes=["title"]), Text(css_classes=["caption", "line"])
        self._write()

    @param.depends("title", "caption", watch=True)
    def _write(self) -> None:
        self._title.object = markup("<h2>{}</h2>", self.title)
        self._caption.param.update(object=markup("{}", self.caption), visible=bool(self.caption))

    def __panel__(self) -> pn.Column:
        styled: dict[str, Any] = {"stylesheets": [STYLESHEET]}
        content = plot_pane(self._content) if isinstance(self._content, hv.core.Dimensioned) else self._content
        heading = pn.Row(self._title, *self._controls, css_classes=["heading"], sizing_mode="stretch_width", **styled)
        reading = [Text(markup("{}", self.reading), css_classes=["caption", "reading"])] if self.reading else []
        return pn.Column(
            heading,
            self._caption,
            *reading,
            content,
            css_classes=["card", "fills"],
            sizing_mode="stretch_both",
            **styled,
        )


def plot_pane(plot: hv.core.Dimensioned) -> pn.pane.HoloViews:
    return pn.pane.HoloViews(plot, sizing_mode="stretch_both", margin=0, linked_axes=False, styles={"min-height": "0"})


def column(*parts: Any, style: str = "stack") -> pn.Column:
    """Parts one above another, filling their container. `style` names classes of `studio.css`."""
    return _filling(pn.Column, parts, style)


def row(*parts: Any, style: str = "stack") -> pn.Row:
    """As `column`, side by side."""
    return _filling(pn.Row, parts, style)


def _filling(kind: type[pn.Row | pn.Column], parts: Iterable[Any], style: str) -> Any:
    return kind(*parts, sizing_mode="stretch_both", css_classes=style.split(), stylesheets=[STYLESHEET])
