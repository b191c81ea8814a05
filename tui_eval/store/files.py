"""Notices that a database's files were deleted or replaced, since SQLite would write on to the old ones."""

import sqlite3
from contextlib import suppress
from pathlib import Path


class OpenFiles:
    """The files that a connection has open: the database, and its write-ahead log."""

    def __init__(self, connection: sqlite3.Connection, database: Path) -> None:
        self._connection = connection
        self._database = database
        self._log = Path(f"{database}-wal")
        self._identities = {path: _identity(path) for path in (database, self._log)}

    def require_in_place(self) -> None:
        if not self._is_in_place(self._database):
            # The log belongs to the old file, and would damage the one that now has its name.
            with suppress(sqlite3.Error):
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            raise sqlite3.DatabaseError(f"{self._database} was deleted or replaced while it was in use")
        if not self._is_in_place(self._log):
            raise sqlite3.DatabaseError(f"{self._log} was deleted or replaced while it was in use")
        if not self._database.stat().st_size:
            raise sqlite3.DatabaseError(f"{self._database} was emptied while it was in use")

    def _is_in_place(self, path: Path) -> bool:
        return _identity(path) == self._identities[path]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino
