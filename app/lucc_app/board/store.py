"""Named scenarios in an SQLite file, which any number of processes can share."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from lucc_core import InputError, SavedScenario, Study
from lucc_core.cache import digest
from lucc_core.saving.files import check_version

FORMAT_VERSION = 1
MAX_ENTRIES, MAX_NAME_LENGTH, MAX_SCENARIO_LENGTH = 300, 60, 200_000
_APPLICATION = int.from_bytes(b"LUCC")
_TABLE = """CREATE TABLE entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT, name TEXT, scenario TEXT, UNIQUE (study, name)
)"""


@dataclass(frozen=True)
class Entry:
    number: int
    name: str


class Board:
    """The scenarios that were submitted for the study named `study`. The file is made by the first submission."""

    def __init__(self, path: str | Path, *, study: str) -> None:
        self.path, self._study = Path(path), study

    @classmethod
    def of(cls, study: Study) -> "Board":
        """That in the file `LUCC_BOARD`, or else the study's own in the user's data directory."""
        own = user_data_path("lucc-studio", appauthor=False) / "boards" / f"{digest(study.name)[:16]}.sqlite"
        return cls(os.environ.get("LUCC_BOARD") or own, study=study.name)

    def entries(self) -> list[Entry]:
        """In order of submission."""
        if not self.path.exists():
            return []
        with self._transaction() as database:
            rows = database.execute("SELECT number, name FROM entries WHERE study = ? ORDER BY number", [self._study])
            return [Entry(*row) for row in rows]

    def scenario(self, entry: Entry) -> SavedScenario:
        with self._transaction() as database:
            row = database.execute("SELECT scenario FROM entries WHERE number = ?", [entry.number]).fetchone()
        if row is None:
            raise InputError(f"“{entry.name}” has been withdrawn from the board. Choose another scenario.")
        return SavedScenario.from_text(row[0])

    def submit(self, name: str, saved: SavedScenario) -> Entry:
        """Add a scenario. It never replaces another."""
        name, text = " ".join(name.split()), saved.to_text()
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise InputError(f"A scenario on the board needs a name. Give one of 1 to {MAX_NAME_LENGTH} characters.")
        if len(text) > MAX_SCENARIO_LENGTH:
            raise InputError("This scenario is too large for the board. Simplify its drawings, or hand over its file.")
        with self._transaction() as database:
            if database.execute("SELECT count(*) FROM entries").fetchone()[0] >= MAX_ENTRIES:
                raise InputError(
                    f"The board is full, with {MAX_ENTRIES} scenarios. Ask the facilitator for a new one (--board)."
                )
            added = database.execute("INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?)", [self._study, name, text])
            if not (added.rowcount and added.lastrowid):
                raise InputError(f"The board already has a scenario named “{name}”. Choose another name.")
            return Entry(added.lastrowid, name)

    def withdraw(self, entry: Entry) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM entries WHERE number = ?", [entry.number])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    database.execute(_TABLE)
                    database.execute(f"PRAGMA application_id = {_APPLICATION}")
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                    raise sqlite3.DatabaseError("it is another program's database")
                check_version(database.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION, self.path.name)
                yield database
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(
                f"The board {self.path.name} cannot be used: {cause}. Start the server with another file (--board)."
            ) from error
