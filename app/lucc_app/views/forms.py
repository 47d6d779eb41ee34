"""Buttons, labelled fields, a file chooser and a line for messages."""

from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn
import param
from panel.reactive import ReactiveHTML

from .card import STYLESHEET, Text, column, markup


def button(label: str, on_press: Callable[[], object], *, primary: bool = False) -> pn.widgets.Button:
    return pn.widgets.Button(
        label=label,
        on_click=lambda _event: on_press(),
        margin=0,
        align="end",
        css_classes=["button", *["primary"] * primary],
        stylesheets=[STYLESHEET],
    )


def field(kind: type, label: str, **params: Any) -> Any:
    """A widget under its label, as wide as it can be."""
    return kind(
        label=label, margin=0, sizing_mode="stretch_width", css_classes=["field"], stylesheets=[STYLESHEET], **params
    )


def inline(label: str, options: Any, **params: Any) -> pn.widgets.Select:
    """A list on one line with its label."""
    styled: dict[str, Any] = {"css_classes": ["inline"], "stylesheets": [STYLESHEET]}
    return pn.widgets.Select(label=label, options=options, margin=0, align="center", width=None, **styled, **params)


def offer(select: pn.widgets.Select, options: Any, *, otherwise: Any) -> None:
    """Give `select` other options. Its choice stays if it can."""
    values = list(options.values() if isinstance(options, dict) else options)
    if select.options != options:
        select.param.update(options=options, value=select.value if select.value in values else otherwise)


def line(*parts: Any, style: str = "") -> pn.Row:
    """Controls side by side, as tall as they need."""
    return pn.Row(*parts, sizing_mode="stretch_width", css_classes=["fields", *style.split()], stylesheets=[STYLESHEET])


def block(*parts: Any, style: str = "") -> pn.Column:
    """As `line`, one above another."""
    classes = ["fields", *style.split()]
    return pn.Column(*parts, sizing_mode="stretch_width", css_classes=classes, stylesheets=[STYLESHEET])


def form(title: str, *parts: Any) -> pn.Column:
    """A card of text and controls that fills its container, and scrolls if it must."""
    return column(Text(markup("<h2>{}</h2>", title)), *parts, style="card leaf")


def checks(*, style: str = "", **params: Any) -> pn.widgets.CheckBoxGroup:
    """Tick boxes, each with its label."""
    return pn.widgets.CheckBoxGroup(
        margin=0, css_classes=["checks", *style.split()], stylesheets=[STYLESHEET], **params
    )


class Message(Text):
    """Hidden while it has nothing to say."""

    def __init__(self) -> None:
        super().__init__(css_classes=["messages"], visible=False)

    def say(self, text: str = "") -> None:
        self.param.update(object=markup('<p class="news" role="status">{}</p>', text), visible=bool(text))

    def refuse(self, headline: str, reason: object) -> None:
        html = markup('<p class="problem" role="alert"><b>{}</b> {}</p>', headline, reason)
        self.param.update(object=html, visible=True)


class TextUpload(ReactiveHTML):
    """Calls `on_file(name, text)`. A file of more than `most_bytes` is never sent, and its text is None."""

    most_bytes = param.Integer()
    accept = param.String()
    file: param.List = param.List()

    _template = '<input id="chooser" type="file" aria-label="File to upload" onchange="${script(\'read\')}"></input>'
    _scripts: ClassVar = {
        "render": "chooser.accept = data.accept",
        "read": """
            const [chosen] = chooser.files
            const send = (text) => { data.file = [chosen.name, text, Date.now()]; chooser.value = "" }
            if (chosen) { chosen.size > data.most_bytes ? send(null) : chosen.text().then(send) }
        """,
    }

    def __init__(self, on_file: Callable[[str, str | None], object], **params: Any) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width", stylesheets=[STYLESHEET], **params)
        self.param.watch(lambda event: on_file(*event.new[:2]), "file")
