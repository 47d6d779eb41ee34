"""Work that must not hold up the event loop, which all sessions share."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import lru_cache
from weakref import WeakKeyDictionary, WeakSet

import panel as pn
from panel.io.document import schedule_write_events

_SENDING_SECONDS = 0.05
_PROBE_SECONDS, _CALM_SECONDS, _LONGEST_WAIT_SECONDS = 0.01, 0.025, 0.5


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

    HoloViews freezes the page's models for each update, and on thawing Bokeh walks them all, which takes as long as
    the update itself. Unfrozen, Bokeh walks them only when a change adds or removes a model, and does so at once.
    """
    overrides = vars(document.models) if (document := pn.state.curdoc) else {}
    overrides["freeze"] = nullcontext
    try:
        with pn.io.hold():
            yield
    finally:
        overrides.pop("freeze", None)
    await asyncio.sleep(_SENDING_SECONDS)
    if document and is_served():
        # Panel strands a message that is queued just as a large one has gone, until the next. This sends any such.
        schedule_write_events(document, [], [])


async def lull() -> None:
    """Wait until the event loop has time to spare, so that what can wait gives way to visitors' moves.

    Callers go on one at a time and in order: a whole room that went on together would stall the loop again.
    """
    async with _door(asyncio.get_running_loop()):
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (began := time.monotonic()) < deadline:
            await asyncio.sleep(_PROBE_SECONDS)
            if time.monotonic() - began < _CALM_SECONDS:
                return


@lru_cache(maxsize=1)
def _door(_loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()


def is_served() -> bool:
    """False in a notebook."""
    return bool(pn.state.curdoc and pn.state.curdoc.session_context)


def page_is_open() -> bool:
    """False as soon as a served page's tab is closed. The server itself notices up to half a minute later."""
    document = pn.state.curdoc
    context = document and document.session_context
    session = getattr(context, "session", None)
    return session is None or session.connection_count > 0


class _Loan:
    def __init__(self, callback: Callable[..., object]) -> None:
        self.callback: Callable[..., object] | None = callback

    def __call__(self, *arguments: object, **named: object) -> None:
        if self.callback:
            self.callback(*arguments, **named)


_loans = WeakKeyDictionary[object, WeakSet[_Loan]]()


def for_this_session(callback: Callable[..., object]) -> Callable[..., object]:
    """`callback`, until the served session ends.

    HoloViews keeps hooks and subscribers in global tables, through which they would keep a closed tab in memory.
    """
    if not (is_served() and (document := pn.state.curdoc)):
        return callback
    if document not in _loans:
        loans = _loans[document] = WeakSet()

        def recall(_context: object) -> None:
            for loan in loans:
                loan.callback = None

        document.on_session_destroyed(recall)
    _loans[document].add(loan := _Loan(callback))
    return loan
