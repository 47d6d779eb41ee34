"""Progress in place of a view, until what it shows has been computed."""

from collections.abc import Callable
from typing import Any

import panel as pn

from lucc_core import InputError

from ..background import Job
from ..tasks import Task
from .card import Text, column, markup


class Waiting(pn.viewable.Viewer):
    """The progress of `task`, with a `hint` under it, and then `build(task.result)`, or what went wrong."""

    def __init__(
        self, task: Task, build: Callable[[Any], Any], *, hint: str = "", failure: str = "This cannot be computed"
    ) -> None:
        super().__init__()
        self._task, self._build, self._hint, self._failure = task, build, hint, failure
        self._status = Text(css_classes=["waiting"])
        self._layout = column(self._status, style="view")
        if task.done:
            self._finish()
        else:
            self._report()
            pn.state.onload(Job(self._wait).request)

    def __panel__(self) -> pn.Column:
        return self._layout

    async def _wait(self) -> None:
        if await self._task.follow(self._report):
            with pn.io.hold():
                self._finish()

    def _report(self) -> None:
        doing, fraction = self._task.progress
        template = '<h2>{}</h2><progress max="100" value="{}"></progress><p>{}</p>'
        self._status.object = markup(template, doing, round(100 * fraction), self._hint)

    def _finish(self) -> None:
        problem = self._task.problem
        if not problem:
            try:
                self._layout[0] = self._build(self._task.result)
                return
            except InputError as error:
                problem = str(error)
        self._status.object = markup('<h2>{}</h2><p role="alert">{}</p>', self._failure, problem)
