"""The errors that users can cause and mend. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path


class InputError(ValueError):
    """A file, setting or request that cannot be used as it is."""


class InfeasibleDemand(InputError):
    """Class totals that the land and its rules cannot supply."""


def require(given: object, kind: type, remedy: str) -> None:
    """Refuse another kind of object, such as the name that a command would take, before it fails somewhere deep."""
    if not isinstance(given, kind):
        raise InputError(f"{given!r:.60} is not a {kind.__name__} object. {remedy}")


def as_path(given: object) -> Path:
    """A user's path, with any `~` expanded."""
    if not isinstance(given, str | PathLike):
        raise InputError(
            f"{given!r:.60} is not a path. Give the name of a file or folder, and check the arguments' order."
        )
    return Path(given).expanduser()


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them.

    >>> suggest("gpd", ["gdp", "population"])
    "Did you mean 'gdp'?"
    """
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(word).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none to choose from."
