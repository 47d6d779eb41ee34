"""The scenarios that one visitor has set aside."""

from collections.abc import Container
from itertools import chain, count

import param

from lucc_core import InputError, Scenario

MAX_PINS = 24
MAX_NAME = 100


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, with a number if it is taken.

    >>> unused_name("Valley", ["Valley", "Valley 2"])
    'Valley 3'
    """
    numbered = (f"{name} {number}" for number in count(2))
    return next(one for one in chain([name], numbered) if one not in taken)


class Pins(param.Parameterized):
    """Named scenarios of one session. Each is a copy, so moving a lever alters none."""

    scenarios: param.Dict = param.Dict({}, doc="By name, in the order of pinning. It is replaced at each change.")

    def add(self, name: str, scenario: Scenario) -> str:
        """Pin `scenario`, and return its name, which gets a number if another scenario has it."""
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME:
            raise InputError(f"A pinned scenario needs a name of 1 to {MAX_NAME} characters. Give it one.")
        if name in self.scenarios and self.scenarios[name].digest == scenario.digest:
            return name
        if len(self.scenarios) >= MAX_PINS:
            raise InputError(f"{MAX_PINS} scenarios are pinned, which is the limit. Remove one under Compare.")
        name = unused_name(name, self.scenarios)
        self.scenarios = {**self.scenarios, name: scenario.changed()}
        return name

    def remove(self, name: str) -> None:
        self.scenarios = {other: scenario for other, scenario in self.scenarios.items() if other != name}
