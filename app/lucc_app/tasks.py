"""Slow work that is done once in a process, on a thread, for all sessions to share."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Thread
from typing import Any
from weakref import WeakValueDictionary

from lucc_core import InputError
from lucc_core.progress import reporting_to

from .background import page_is_open

_POLL_SECONDS = 0.1


class Task:
    """Calls `work` on a thread. `progress` says what it is doing, and it is `done` with a `result` or a `problem`.

    It is `deserted` once all who followed it have left early, and work that can be taken up again may then stop.
    """

    def __init__(self, doing: str, work: Callable[[], Any]) -> None:
        self.progress = (doing, 0.0)
        self.result: Any = None
        self.problem, self.done = "", False
        self.deserted, self._followers = False, 0
        self._thread = Thread(target=self._run, args=[work], name="lucc-task", daemon=True)
        self._thread.start()

    def wait(self) -> Any:
        """The result, for another task. The event loop must `follow` instead."""
        self._thread.join()
        if self.problem:
            raise InputError(self.problem)
        return self.result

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
        self.deserted, self._followers = False, self._followers + 1
        try:
            while wanted() and page_is_open():
                if self.done:
                    return True
                report()
                await asyncio.sleep(_POLL_SECONDS)
            return False
        finally:
            self._followers -= 1
            self.deserted = not self._followers and not self.done


def shared_task(doing: str, *, keep: int) -> Callable[[Callable[..., Any]], Callable[..., Task]]:
    """Turn a slow function into one that returns its `Task` at once.

    Equal arguments share a task while anyone holds it, or it is among the last `keep`. One that failed is tried again.
    """

    def decorate(work: Callable[..., Any]) -> Callable[..., Task]:
        held, recent = WeakValueDictionary[tuple, Task](), deque[Task](maxlen=keep)

        @wraps(work)
        def start(*arguments: Hashable) -> Task:
            task = held.get(arguments)
            if task and task in recent:
                recent.remove(task)
            if task is None or task.problem:
                task = held[arguments] = Task(doing, lambda: work(*arguments))
            recent.append(task)
            return task

        return start

    return decorate
