"""Runs that sessions share, and the queue in which their steps take turns."""

import asyncio
from collections import deque
from concurrent.futures import Future
from functools import cache
from itertools import count
from queue import PriorityQueue
from threading import Thread
from weakref import WeakValueDictionary

from lucc_core import Demand, Model, Plan, Run

# An unfinished run holds whole maps, so it lives only while a session has it. A finished one holds just its changes.
_KEPT_FINISHED = 8
_runs = WeakValueDictionary[tuple, Run]()
_finished = deque[Run](maxlen=_KEPT_FINISHED)
_arrivals = count()


def shared_run(model: Model, plan: Plan, *, demand: Demand, seed: int) -> Run:
    """The run of `plan`, which was made from `demand`, as far as any session has taken it."""
    # A model's digest leaves out the study's rules and tables.
    key = (model.study, model.digest, demand, plan.scenario.digest, seed, tuple(plan.years))
    if (run := _runs.get(key)) is None:
        run = _runs[key] = model.start(plan, seed=seed)
    return run


def step_beyond(run: Run, year: int) -> asyncio.Future[None]:
    """Done once `run` has a map later than `year`. Cancel it to leave the queue.

    First steps go before all others, since a visitor is waiting for a map. Otherwise the first to ask is served first.
    """
    turn = Future[None]()
    if run.years[-1] > year:
        turn.set_result(None)
    else:
        _queue().put((year > run.study.start_year, next(_arrivals), run, year, turn))
    return asyncio.wrap_future(turn)


@cache
def _queue() -> PriorityQueue:
    """One thread takes all steps: each step uses every core, and no run may be advanced twice at once."""
    queue: PriorityQueue = PriorityQueue()

    def work() -> None:
        while True:
            _take_turn(*queue.get()[2:])

    Thread(target=work, name="lucc-steps", daemon=True).start()
    return queue


def _take_turn(run: Run, year: int, turn: Future[None]) -> None:
    if not turn.set_running_or_notify_cancel():
        return
    try:
        if run.years[-1] <= year:
            run.advance()
            if run.finished:
                _finished.append(run)
    except Exception as error:
        for key, shared in list(_runs.items()):
            if shared is run:
                _runs.pop(key, None)
        turn.set_exception(error)
    else:
        turn.set_result(None)
