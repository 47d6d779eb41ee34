"""Where studies were opened on this machine. Runs hold no path, so this is how their study is found again."""

import os
from pathlib import Path

from ..cache import cache_folder, cached_file, digest
from .study import Study


def remember_place(study: Study, path: Path) -> None:
    kind = _kind(study.landcover[study.start_year].digest)
    cached_file(kind, f"{digest(path)}.path", lambda entry: entry.write_bytes(os.fsencode(path)))


def places_with(last_map_digest: str) -> list[Path]:
    """The study files that had this last map when they were opened, the latest first."""
    entries = (cache_folder() / _kind(last_map_digest)).glob("*.path")
    latest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime)
    return [Path(os.fsdecode(entry.read_bytes())) for entry in latest_first]


def _kind(last_map_digest: str) -> str:
    return f"places/{digest(last_map_digest)[:16]}"
