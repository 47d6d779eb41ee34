"""A table that can be sorted, and whose cells may be buttons or fields. It needs no library in the browser."""

from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any, ClassVar, Literal, NamedTuple

import param
from panel.reactive import ReactiveHTML

from .card import STYLESHEET


class Cell(NamedTuple):
    """`value` is what a number is sorted by, or the name that a screen reader gives a button or field."""

    kind: Literal["text", "number", "button", "input"]
    text: str
    value: float | str | None = None
    marked: bool = False


class Table(ReactiveHTML):
    """A press or an edit calls `on_action(row, column, text)`, with the row counted as it was given to `fill`.

    The text of a press is the button's `value`.
    """

    content: param.List = param.List([[], [], False, 0])
    action: param.List = param.List()

    _template = '<div id="sheet" class="sheet" tabindex="0"></div>'
    _scripts: ClassVar = {
        "render": "self.content()",
        "content": files(__package__).joinpath("table.js").read_text(encoding="utf-8"),
    }
    _debounce = 0

    def __init__(self, on_action: Callable[[int, int, str], object] | None = None, *, style: str = "") -> None:
        styled: dict[str, Any] = {"css_classes": ["table", *style.split()], "stylesheets": [STYLESHEET]}
        super().__init__(margin=0, sizing_mode="stretch_width", **styled)
        if on_action:
            self.param.watch(lambda event: on_action(*event.new[:3]), "action")

    def fill(self, head: Sequence[str], rows: Iterable[Sequence[Cell]], *, sortable: bool = False) -> None:
        # The count makes equal content a change too, which wipes a refused edit from its field.
        self.content = [list(head), [[list(cell) for cell in row] for row in rows], sortable, self.content[-1] + 1]
