"""The served page: progress while the study is read and the model fitted, and then the dashboard."""

import asyncio
import logging
from functools import cache
from threading import Thread

import panel as pn

import lucc_core as lucc
from lucc_core.model import Model
from lucc_core.progress import reporting_to

from .background import Job
from .dashboard import Dashboard
from .views.card import STYLESHEET, Text, markup

TITLE = "LUCC Studio"
_POLL_SECONDS = 0.1


class Loader:
    """Opens and fits one study on a thread, for all sessions to share. It ends with a `model` or a `problem`."""

    def __init__(self, study: lucc.Study | str) -> None:
        self.progress = ("Opening the study", 0.0)
        self.model: Model | None = None
        self.problem = ""
        Thread(target=self._load, args=[study], name="lucc-loader", daemon=True).start()

    def _load(self, study: lucc.Study | str) -> None:
        try:
            with reporting_to(lambda task, fraction: setattr(self, "progress", (task, fraction))):
                model = lucc.fit(lucc.open_study(study) if isinstance(study, str) else study)
                model.prepare()
            self.model = model
        except lucc.InputError as error:
            logging.getLogger(__name__).error("%s", error)
            self.problem = str(error)
        except Exception as error:
            # Otherwise visitors would watch a progress bar for ever.
            logging.getLogger(__name__).exception("The study could not be loaded")
            self.problem = f"{error!r}. The terminal that runs the server has the details."


@cache
def shared_loader(study: str = "zhejiang") -> Loader:
    """The process's one loader of `study`."""
    return Loader(study)


class Page(pn.viewable.Viewer):
    """One visitor's page, which fills the browser's window."""

    def __init__(self, loader: Loader) -> None:
        super().__init__()
        self._loader = loader
        self._heading = Text(markup("<b>{}</b>", TITLE), css_classes=["masthead"])
        self._status = Text(css_classes=["waiting"])
        self._layout = pn.Column(
            self._heading, self._status, sizing_mode="stretch_both", css_classes=["page"], stylesheets=[STYLESHEET]
        )
        if not self._update():
            pn.state.onload(Job(self._wait).request)

    def __panel__(self) -> pn.Column:
        return self._layout

    async def _wait(self) -> None:
        while not self._update():
            await asyncio.sleep(_POLL_SECONDS)

    def _update(self) -> bool:
        """Show how far loading has come, and return whether it has ended."""
        model, problem = self._loader.model, self._loader.problem
        if model:
            try:
                self._layout[1] = Dashboard(model, height=None)
                self._heading.object = markup("<b>{}</b><h1>{}</h1>", TITLE, model.study.name)
                if model.study.notice:
                    self._heading.object += markup("<mark>{}</mark>", model.study.notice)
                return True
            except lucc.InputError as error:
                problem = str(error)
        if problem:
            self._status.object = markup('<h2>This study cannot be run</h2><p role="alert">{}</p>', problem)
            return True
        task, fraction = self._loader.progress
        self._status.object = markup(
            '<h2>{}</h2><progress max="100" value="{}"></progress>'
            "<p>The first start of a study takes longest. What is learned now is kept for the next.</p>",
            task,
            round(100 * fraction),
        )
        return False
