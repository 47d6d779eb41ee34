"""Progress of slow work: a bar on standard error, unless a listener takes the reports."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener(task, fraction done)`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[Item], task: str, *, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, reporting how far `task` has come."""
    total = len(items) if isinstance(items, Sized) else total
    listener = _listener.get()
    if listener is None:
        # Nested bars share one line, since a notebook cannot move its cursor up.
        yield from tqdm(items, desc=task, total=total, position=0, delay=0.5, leave=False, mininterval=0.25)
        return
    listener(task, 0.0)
    for done, item in enumerate(items, start=1):
        yield item
        listener(task, done / (total or done))
