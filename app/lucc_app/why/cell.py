"""The card of one cell: its classes through the years, and what pushed it."""

from itertools import groupby

import pandas as pd
import panel as pn
import param

from lucc_core import Study
from lucc_core.explanation.cell import CellStory

from ..views.card import Text, markup
from ..views.controls import dropdown
from .charts import pushes_chart
from .figure import Figure

_INVITATION = "Click a cell on the map to see its history, and what pushed it to change or held it."
_READING = "Green pushed towards the change and orange against it. The bars add up to its lead over a typical cell."
_STYLE = """
:host { flex: none; max-height: 45%; overflow-y: auto; }
p { margin-bottom: 0.35em; overflow-wrap: anywhere; }
table { border-spacing: 0; margin: 0.2em 0 0.5em; }
td { padding: 0.1em 0.7em 0.1em 0; vertical-align: top; }
td:first-child { white-space: nowrap; }
td:last-child { color: var(--muted); }
i { border-radius: 3px; display: inline-block; height: 1em; margin-right: 0.4em; vertical-align: -0.15em; width: 1em; }
"""


class CellPanel(pn.viewable.Viewer):
    """Shows a `CellStory`. `figure` holds the chart of the chosen `change`, and the table of all."""

    change: param.Selector = param.Selector(doc="The year in which the step ended.")

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.story: CellStory | None = None
        self._history, self._choice = Text(), dropdown(self.param.change)
        self._history.stylesheets = [*self._history.stylesheets, _STYLE]
        self.figure = Figure(study, "One cell", "cell", controls=(self._choice,), above=self._history)
        self.say(_INVITATION)

    def __panel__(self) -> pn.Column:
        return self.figure.__panel__()

    def say(self, sentence: str) -> None:
        self.story, self._history.object, self._choice.visible = None, "", False
        self.figure.card.title = "One cell"
        self.figure.say(sentence)

    def present(self, story: CellStory) -> None:
        years = [int(year) for year in story.pushes.year.unique()]
        self.story, self._choice.visible = None, len(years) > 1
        self.param.change.objects = years or [None]
        self.change = next(iter(years), None)
        self.story, self.figure.card.title = story, f"Row {story.row}, column {story.column}"
        self._history.object = history_markup(story) + "".join(markup("<p>{}</p>", line) for line in story.sentences)
        self._draw()

    @param.depends("change", watch=True)
    def _draw(self) -> None:
        if (story := self.story) is None:
            return
        if story.pushes.empty:
            self.figure.say("", table=story.history)
            return
        everything = pd.concat([story.history, story.pushes.assign(kind="push")]).convert_dtypes()
        self.figure.present(pushes_chart, story.pushes[story.pushes.year == self.change], _READING, whole=everything)


def history_markup(story: CellStory) -> str:
    """A row for each spell in one class."""
    legend, rows = story.study.legend, []
    for (code, kind), spell in groupby(story.history.itertuples(), lambda date: (date.code, date.kind)):
        land, years = legend[legend.index(str(code))], [str(date.year) for date in spell]
        span = f"{years[0]}–{years[-1]}" if years[1:] else years[0]
        said = "synthetic" if kind == "observed" and story.study.synthetic else kind
        template = '<tr><td>{}</td><td><i style="background: {}"></i>{}</td><td>{}</td></tr>'
        rows.append(markup(template, span, land.color, land.name, said))
    return f"<table>{''.join(rows)}</table>"
