"""What all saved files share: a version, and writing that leaves nothing half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..errors import InputError, as_path


def check_version(found: object, newest: int, source: object) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{source} has the format {found!r:.40}, which is no version. Use `format = {newest}`.")
    if found > newest:
        raise InputError(
            f"{source} was saved by a newer LUCC Studio, in format {found}; this one reads up to {newest}. "
            "Upgrade LUCC Studio to open it."
        )


def check_free(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or ask to overwrite it (--overwrite).")
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, before the work that would be lost."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give a folder for the results.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {nearest}: it is read-only. Choose a writable folder.")


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Name `place` if the system refuses a write in the block."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {place}: {error.strerror}. Choose a writable folder with room.") from error


def write_whole(path: str | Path, content: bytes, *, overwrite: bool) -> Path:
    check_free(path := as_path(path), overwrite=overwrite)
    unfinished = path.with_name(f".unfinished-{uuid4().hex[:8]}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(content)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    return path
