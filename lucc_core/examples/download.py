"""Fetch an example's files into the cache, and check each against its hash."""

import csv
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from filelock import FileLock

from ..cache import cache_folder, file_digest
from ..errors import InputError
from ..progress import track

EXAMPLES = ("ben-cat", "bungo", "wuhan")
_TIMEOUT_SECONDS = 20


def recipe_folder(name: str) -> Traversable:
    """Holds the example's `study.toml`, and `registry.csv` with each file's address and SHA-256."""
    return files("lucc_data") / "examples" / name


def example_study_file(name: str) -> Path:
    """The `study.toml` of an example. Only files that are missing or damaged are downloaded."""
    recipe, folder = recipe_folder(name), cache_folder() / "examples" / name
    registry = list(csv.DictReader((recipe / "registry.csv").read_text("utf-8").splitlines()))
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if missing := _missing(registry, folder):
            _download(name, missing, folder)
        path, text = folder / "study.toml", (recipe / "study.toml").read_bytes()
        if not path.is_file() or path.read_bytes() != text:
            path.write_bytes(text)
    return path


def _missing(registry: list[dict[str, str]], folder: Path) -> list[dict[str, str]]:
    paths = ((row, folder / row["file"]) for row in registry)
    return [row for row, path in paths if not path.is_file() or file_digest(path) != row["sha256"]]


def _download(name: str, missing: list[dict[str, str]], folder: Path) -> None:
    import pooch  # slow to import, and needed once

    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    for row in track(missing, f"Downloading {name}"):
        path = folder / row["file"]
        try:
            pooch.retrieve(row["url"], row["sha256"], path.name, path.parent, downloader=downloader)
        except ValueError as error:
            raise InputError(
                f"{row['url']} is not the file that the example {name!r} was made with: its SHA-256 is not "
                f"{row['sha256']}. It was not kept. Try again, or save the right file as {path}."
            ) from error
        except OSError as error:
            steps = (f"\n  {left['url']}\n    as {folder / left['file']}" for left in _missing(missing, folder))
            raise InputError(
                f"The example {name!r} cannot be downloaded ({type(error).__name__}). "
                f"Try again when online, or download these files elsewhere and save each:{''.join(steps)}"
            ) from error
