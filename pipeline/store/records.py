"""`store/records.sqlite`: every simulation that was run for a folder, whoever asked for it.

The folder's own lock keeps other runs out, so SQLite takes none: some file systems have no locks.
"""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import UserError
from pipeline.store.files import RECORDS_FILE, check_format, reading
from pipeline.study.record import Record
from sampling import Point, Value

FORMAT = 1
_ADVICE = "remove it, and its samples are simulated again"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS records (
        key TEXT PRIMARY KEY, circuit TEXT, point TEXT, seed INTEGER, record BLOB
    );
    PRAGMA user_version = {FORMAT};
"""


class Records:
    """Each record is safe from `kill -9` once it is put. With no folder they go in a temporary
    file, which SQLite removes."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder and folder / RECORDS_FILE
        self._link: sqlite3.Connection | None = None

    def get(self, key: str) -> Record | None:
        if self._is_empty():
            return None
        with self._opened() as link:
            found = link.execute("SELECT record FROM records WHERE key = ?", [key]).fetchone()
            return found and Record.from_bytes(found[0])

    def put(self, key: str, circuit: str, point: Point, seed: int, record: Record) -> None:
        with self._opened() as link:
            row = key, circuit, json.dumps(point), seed, record.to_bytes()
            link.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)

    def points(self, circuit: str) -> list[tuple[dict[str, Value], int]]:
        """Each point and seed that has a record of this circuit, in an order fixed by the keys."""
        if self._is_empty():
            return []
        with self._opened() as link:
            query = "SELECT point, seed FROM records WHERE circuit = ? ORDER BY key"
            return [(json.loads(point), seed) for point, seed in link.execute(query, [circuit])]

    def discard(self) -> None:
        self.close()
        for suffix in ("-wal", "") if self.path else ():
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _is_empty(self) -> bool:
        return self._link is None and not (self.path and self.path.exists())

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        name = self.path or Path("the temporary store")
        try:
            with reading(name, _ADVICE):
                self._link = self._link or self._connect()
                yield self._link
        except sqlite3.OperationalError as error:
            raise UserError(f"{name}: {error}; with room on the disk, the run resumes") from error
        except sqlite3.DatabaseError as error:
            raise UserError(f"{name} is damaged; {_ADVICE}") from error

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(exist_ok=True)
        address = f"{self.path.absolute().as_uri()}?vfs=unix-none" if self.path else ""
        link = sqlite3.connect(address, uri=True, isolation_level=None)
        for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
            link.execute(f"PRAGMA {setting}")
        (found,) = link.execute("PRAGMA user_version").fetchone()
        check_format(found, FORMAT, self.path or Path())
        if not found:
            link.executescript(_SCHEMA)
        return link
