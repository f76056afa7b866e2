"""What a warehouse must not forget: an SQLite file of records, in the order that they happened."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from epuck_rl.errors import InputError, RunError

JOURNAL_FILE = "journal.sqlite"
JOURNAL_VERSION = 1
SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS records (kind TEXT, fields TEXT);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
    PRAGMA user_version = {JOURNAL_VERSION};
    COMMIT;
"""


class Journal:
    """Several processes may each have one on the same folder. Without a folder, it is in memory."""

    def __init__(self, folder: Path | None, sync: bool = True) -> None:
        """What is committed survives a killed process; with `sync`, a power cut too."""
        self.path = folder / JOURNAL_FILE if folder else ":memory:"
        self._unsaved: list[Any] = []
        with self._explaining():
            self._file = sqlite3.connect(self.path, timeout=60)
            (version,) = self._file.execute("PRAGMA user_version").fetchone()
            if version > JOURNAL_VERSION:
                raise InputError(f"{self.path}: journal version {version} needs a newer epuck_rl")
            self._file.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            if not version:
                self._file.execute("PRAGMA journal_mode = WAL")
                self._file.executescript(SCHEMA)

    def add(self, record: Any) -> None:
        self._unsaved.append(record)

    def commit(self) -> None:
        """Keep all that was added, or none of it. Call this before telling anyone of it."""
        if self._unsaved:
            rows = [(type(record).__name__, json.dumps(record)) for record in self._unsaved]
            with self._explaining(), self._file:
                self._file.executemany("INSERT INTO records VALUES (?, ?)", rows)
            self._unsaved.clear()

    def read(self, *kinds: type) -> Iterator[Any]:
        named = {kind.__name__: kind for kind in kinds}
        with self._explaining():
            for name, text in self._file.execute("SELECT * FROM records ORDER BY rowid"):
                if name in named:
                    yield named[name](
                        *(tuple(v) if type(v) is list else v for v in json.loads(text))
                    )

    def note(self, name: str, value: Any) -> None:
        """Keep a value at once, in place of the last of this name."""
        with self._explaining(), self._file:
            self._file.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def noted(self, name: str, default: Any = None) -> Any:
        with self._explaining():
            row = self._file.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
            return json.loads(row[0]) if row else default

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # such as a full disk
            raise RunError(f"{self.path}: {error}") from None
        except (sqlite3.DatabaseError, json.JSONDecodeError):
            raise InputError(f"{self.path}: damaged, or not a journal") from None
