"""The tab in which participants submit their scenarios, and anyone opens or compares them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import panel as pn

from lucc_core import InputError, SavedScenario

from ..background import Job, page_is_open
from ..home.restoring import restore
from ..views.card import Text, row
from ..views.forms import Message, button, checks, field, form, line
from .store import MAX_NAME_LENGTH, Board, Entry

if TYPE_CHECKING:
    from ..dashboard import Dashboard

_POLL_SECONDS = 1


class BoardView(pn.viewable.Viewer):
    """While its tab is open it reads the board every second, and so sees what other servers add too."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._dashboard, self._board = dashboard, Board.of(dashboard.simulation.study)
        self._is_open = dashboard.navigation.open_test()
        self._entries: dict[int, Entry] = {}
        self._own: list[Entry] = []
        self._submitted, self._used, self._count = Message(), Message(), Text(css_classes=["caption"])
        self._name = field(pn.widgets.TextInput, "Name of your scenario", max_length=MAX_NAME_LENGTH)
        self._list = checks(style="entries", sizing_mode="stretch_width")
        submit = self._button("Submit", self._submit, self._submitted, "Not submitted.", primary=True)
        self._undo = self._button("Withdraw my last", self._withdraw, self._submitted, "Not withdrawn.")
        self._undo.visible = False
        compare = self._button("Compare them", self._compare, self._used, "Not compared.", primary=True)
        load = self._button("Open as my scenario", self._load, self._used, "Not opened.")
        about = Text("Your levers, drawings and assumptions go on the board, where everyone in the room sees them.")
        self._layout = row(
            form("Add yours to the board", about, self._name, line(submit, self._undo), self._submitted),
            form("The room's scenarios", line(compare, load), self._used, self._count, self._list),
        )
        polling = Job(self._poll)
        dashboard.navigation.param.watch(polling.request, "opened")
        pn.state.onload(polling.request)

    def __panel__(self) -> pn.Row:
        return self._layout

    def _button(
        self, label: str, act: Callable[[], Awaitable[None]], outcome: Message, failure: str, *, primary: bool = False
    ) -> pn.widgets.Button:
        async def attempt() -> None:
            try:
                await act()
                await self._read()
            except InputError as error:
                outcome.refuse(failure, error)

        return button(label, Job(attempt).request, primary=primary)

    async def _poll(self) -> None:
        while self._is_open() and page_is_open():
            try:
                await self._read()
            except InputError as error:
                self._used.refuse("Not read.", error)
            await asyncio.sleep(_POLL_SECONDS)

    async def _read(self) -> None:
        entries = {entry.number: entry for entry in await asyncio.to_thread(self._board.entries)}
        with pn.io.hold():
            if entries != self._entries:
                # Newest last, so that nothing moves under a pointer.
                self._entries, self._list.options = entries, {entry.name: number for number, entry in entries.items()}
            self._count.object = (
                f"{len(entries)} submitted. Tick some, or none to compare them all." if entries else "None yet."
            )

    async def _submit(self) -> None:
        simulation = self._dashboard.simulation
        if simulation.problem:
            raise InputError(simulation.problem)
        name, run = self._name.value_input or "", simulation.run
        self._own.append(await asyncio.to_thread(lambda: self._board.submit(name, SavedScenario.of(run))))
        self._undo.visible = True
        self._submitted.say(f"“{self._own[-1].name}” is on the board.")

    async def _withdraw(self) -> None:
        if self._own:
            await asyncio.to_thread(self._board.withdraw, self._own[-1])
            self._submitted.say(f"“{self._own.pop().name}” is withdrawn.")
        self._undo.visible = bool(self._own)

    def _ticked(self) -> list[Entry]:
        return [entry for number, entry in self._entries.items() if number in self._list.value]

    async def _load(self) -> None:
        if len(ticked := self._ticked()) != 1:
            raise InputError("Tick the one scenario that is to replace yours.")
        saved = await asyncio.to_thread(self._board.scenario, ticked[0])
        restore(self._dashboard, saved, self._used, success=f"“{ticked[0].name}” is now your scenario.")

    async def _compare(self) -> None:
        if not (entries := self._ticked() or list(self._entries.values())):
            raise InputError("The board is empty. Submit a scenario first.")
        for entry in entries:
            saved = await asyncio.to_thread(self._board.scenario, entry)
            self._dashboard.pins.add(entry.name, saved.scenario)
        self._used.say("They are pinned, and run with your method and seed.")
        self._dashboard.navigation.opened = "Compare"
