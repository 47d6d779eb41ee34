"""Work that must not hold up the event loop, which all sessions share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext

import panel as pn

_SENDING_SECONDS = 0.05


class Job:
    """An async function that never runs twice at once.

    Requests made while it runs are merged into one more run, so a dragged slider builds no backlog.
    """

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._wanted = False
        self.busy = False

    def request(self, *_events: object) -> None:
        self._wanted = True
        if not self.busy:
            self.busy = True
            pn.state.execute(self._run)

    async def _run(self) -> None:
        try:
            while self._wanted and page_is_open():
                self._wanted = False
                await self._work()
        finally:
            self.busy = False


@asynccontextmanager
async def one_update() -> AsyncIterator[None]:
    """Send the changes made inside as one message.

    After each HoloViews update Bokeh walks every model of the page, which takes as long as the update itself.
    Freezing the page puts that off until the message has left, and updates that overlap share one walk.
    """
    document = pn.state.curdoc
    with document.models.freeze() if document else nullcontext():
        with pn.io.hold():
            yield
        await asyncio.sleep(_SENDING_SECONDS)


def register_new_models(*_events: object) -> None:
    """Call after adding to a layout: a page that `one_update` has frozen refuses messages about new plots."""
    if document := pn.state.curdoc:
        document.models.recompute()


def page_is_open() -> bool:
    """False as soon as a served page's tab is closed. The server itself notices up to half a minute later."""
    document = pn.state.curdoc
    context = document and document.session_context
    session = getattr(context, "session", None)
    return session is None or session.connection_count > 0
