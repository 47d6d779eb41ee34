"""Slow work that is done once in a process, on a thread, for all sessions to share."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from threading import Thread
from typing import Any

from lucc_core import InputError
from lucc_core.progress import reporting_to

from .background import page_is_open

_POLL_SECONDS = 0.1


class Task:
    """Calls `work` on a thread. `progress` says what it is doing, and it is `done` with a `result` or a `problem`."""

    def __init__(self, doing: str, work: Callable[[], Any]) -> None:
        self.progress = (doing, 0.0)
        self.result: Any = None
        self.problem, self.done = "", False
        Thread(target=self._run, args=[work], name="lucc-task", daemon=True).start()

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            with reporting_to(lambda doing, fraction: setattr(self, "progress", (doing, fraction))):
                self.result = work()
        except InputError as error:
            logging.getLogger(__name__).error("%s", error)
            self.problem = str(error)
        except Exception as error:
            # Otherwise visitors would watch a progress bar for ever.
            logging.getLogger(__name__).exception("%s failed", self.progress[0])
            self.problem = f"{error!r}. The terminal that runs the server has the details."
        self.done = True

    async def follow(self, report: Callable[[], None], *, wanted: Callable[[], bool] = lambda: True) -> bool:
        """Call `report` now and then until the work is done. False if it is no longer `wanted`, or the page closed."""
        while wanted() and page_is_open():
            if self.done:
                return True
            report()
            await asyncio.sleep(_POLL_SECONDS)
        return False


def shared_task(doing: str, *, keep: int) -> Callable[[Callable[..., Any]], Callable[..., Task]]:
    """Turn a slow function into one that returns its `Task` at once. Equal arguments share one of the last `keep`."""

    def decorate(work: Callable[..., Any]) -> Callable[..., Task]:
        @lru_cache(maxsize=keep)
        @wraps(work)
        def start(*arguments: Hashable) -> Task:
            return Task(doing, lambda: work(*arguments))

        return start

    return decorate
