"""What is wrong with a study, or worth knowing, gathered so that all of it can be told at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError

Level = Literal["error", "warning", "note"]
_LISTED = 10


@dataclass(frozen=True)
class Finding:
    """
    Attributes
    ----------
    level
        An error stops the study from opening, a warning may spoil its results, and a note says what is done.
    key
        The entry of the study file that it concerns, such as `drivers.slope`.
    message
        The file, the cause and the remedy.
    """

    level: Level
    key: str
    message: str

    def __str__(self) -> str:
        return f"{self.key}: {self.message}" if self.key else self.message


class Findings(list[Finding]):
    def add(self, level: Level, key: str, message: str) -> None:
        if (finding := Finding(level, key, message)) not in self:
            self.append(finding)

    @contextmanager
    def catching(self, key: str) -> Iterator[None]:
        """Record bad input in the block as an error, and go on after it."""
        try:
            yield
        except InputError as error:
            self.add("error", key, str(error))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self if finding.level == "error"]


def listed(items: Iterable[object]) -> str:
    """
    >>> listed(range(12))
    '0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and 2 more'
    """
    texts = list(map(str, items))
    return ", ".join(texts[:_LISTED]) + (f" and {len(texts) - _LISTED} more" if len(texts) > _LISTED else "")
