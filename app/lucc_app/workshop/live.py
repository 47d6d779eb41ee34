"""What the workshop's views ask of a simulation: edits that are checked first, and the runs of other scenarios."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

import panel as pn

from lucc_core import InputError, Run, Scenario

from ..background import Job, page_is_open
from ..session.sharing import shared_run, step_beyond
from ..session.simulation import Simulation
from ..views.forms import Message

Change = Callable[[Scenario], dict[str, Any]]
"""From the present scenario to the settings that are to differ. It is called on a thread."""


class Editor:
    """Makes changes to the scenario, in order. One that cannot run is explained in `message`, and is not made."""

    def __init__(self, simulation: Simulation, *, on_refusal: Callable[[], None] = lambda: None) -> None:
        self._simulation, self._on_refusal, self.message = simulation, on_refusal, Message()
        self._waiting = deque[tuple[Change, Callable[[], None]]]()
        self._editing = Job(self._edit)

    def submit(self, change: Change, *, then: Callable[[], None] = lambda: None) -> None:
        self._waiting.append((change, then))
        self._editing.request()

    def _checked(self, change: Change, scenario: Scenario) -> dict[str, Any]:
        simulation, settings = self._simulation, change(scenario)
        to, step = simulation.timing["to"], simulation.timing["step"]
        simulation.model.plan(scenario.changed(**settings), to=to, step=step, demand=simulation.demand)
        return settings

    async def _edit(self) -> None:
        while self._waiting:
            change, then = self._waiting.popleft()
            try:
                settings = await asyncio.to_thread(self._checked, change, self._simulation.scenario.changed())
            except InputError as error:
                self.message.refuse("The scenario is unchanged.", error)
                self._on_refusal()
            else:
                with pn.io.hold():
                    self.message.say()
                    self._simulation.scenario.param.update(settings)
                    then()


async def run_beside(simulation: Simulation, scenario: Scenario, *, wanted: Callable[[], bool]) -> Run | None:
    """The finished run of `scenario` with the simulation's model, seed and years. None once it is not `wanted`."""
    model, demand, own = simulation.model, simulation.demand, simulation.run
    years = {"to": own.plan.years[-1], "step": simulation.timing["step"]}
    plan = await asyncio.to_thread(model.plan, scenario, demand=demand, **years)
    return await finished(shared_run(model, plan, demand=demand, seed=own.seed), wanted=wanted)


async def finished(run: Run, *, wanted: Callable[[], bool]) -> Run | None:
    while not run.finished and wanted() and page_is_open():
        await step_beyond(run, run.years[-1])
    return run if run.finished and wanted() else None


def land_options(simulation: Simulation) -> dict[str, int | str]:
    """What an outcome can be about: each role that several classes share, and each class."""
    legend = simulation.study.legend
    roles = {f"All {role}": role for role in ("cropland", "forest", "urban") if legend.with_role(role).sum() > 1}
    return roles | {land.name: land.code for land in legend}


def first_land(simulation: Simulation) -> int | str:
    """Farmland if the study has any, else its towns, else its first class."""
    legend = simulation.study.legend
    for role in ("cropland", "urban"):
        if codes := [land.code for land in legend if land.role == role]:
            return role if len(codes) > 1 else codes[0]
    return legend.codes[0]
