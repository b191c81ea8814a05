"""SQLite, opened in read-only mode."""

import sqlite3
import time

import sqlalchemy as sa

from tui_eval.golden.backends.base import Backend


class Sqlite(Backend):
    """Golden queries on a SQLite file."""

    def engine(self) -> sa.Engine:
        return sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)

    def _connect(self) -> sqlite3.Connection:
        path = (self.root / (self.url.database or "")).resolve()
        if not path.is_file():
            raise FileNotFoundError(f"there is no database at {path}")
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=self.timeout)
        deadline = time.monotonic() + self.timeout
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        # Read-only mode alone would still let ATTACH and VACUUM INTO write other files.
        connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
        )
        return connection
