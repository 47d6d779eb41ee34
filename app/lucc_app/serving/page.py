"""The served page: progress while the study is read and the model fitted, and then the dashboard."""

import logging

import panel as pn
from tornado.websocket import WebSocketClosedError

import lucc_core as lucc
from lucc_core.simulation.model import Model

from ..dashboard import Dashboard
from ..home.link import follow_address
from ..tasks import Task, shared_task
from ..views.card import STYLESHEET, Text, column, markup
from ..views.waiting import Waiting

TITLE = "LUCC Studio"


def _is_news(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


# Panel writes an update in several frames, and abandons those under way if the tab closes between two of them.
for _name in ("asyncio", "tornado.application"):
    logging.getLogger(_name).addFilter(_is_news)


@shared_task("Opening the study", keep=1)
def loading(study: lucc.Study | str = "zhejiang", method: str = "default") -> Model:
    return lucc.fit(lucc.open_study(study) if isinstance(study, str) else study, method).prepare()


class Page(pn.viewable.Viewer):
    """One visitor's page, which fills the browser's window. `model` is the task that `loading` returns."""

    def __init__(self, model: Task) -> None:
        super().__init__()
        self._heading = Text(markup("<b>{}</b>", TITLE), css_classes=["brand"], sizing_mode=None, align="center")
        self._masthead = pn.Row(
            self._heading, css_classes=["masthead"], sizing_mode="stretch_width", stylesheets=[STYLESHEET]
        )
        hint = "The first start of a study takes longest. What is learned now is kept for the next."
        self._body = Waiting(model, self._open, hint=hint, failure="This study cannot be run")

    def __panel__(self) -> pn.Column:
        return column(self._masthead, self._body, style="page")

    def _open(self, model: Model) -> pn.Column:
        dashboard, study = Dashboard(model, height=None), model.study
        self._heading.object = markup("<b>{}</b><h1>{}</h1>", TITLE, study.name)
        notice = Text(markup("<mark>{}</mark>", study.notice), sizing_mode=None, align="center", css_classes=["notice"])
        self._masthead.extend([dashboard.navigation.buttons, *([notice] if study.notice else []), dashboard.choice])
        if location := pn.state.location:
            dashboard.body.insert(0, follow_address(dashboard, location))
        return dashboard.body
