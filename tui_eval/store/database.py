"""Opening the results database, and transactions on it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from tui_eval.model.errors import UsageError
from tui_eval.store import schema
from tui_eval.store.compression import Compressor
from tui_eval.store.files import OpenFiles
from tui_eval.store.masking import Masking
from tui_eval.store.open_histories import OpenHistories
from tui_eval.store.schema import APPLICATION_ID, FORMAT

_LOCK_WAIT_SECONDS = 120
_ENCODER = msgspec.json.Encoder(enc_hook=float)


def encode(value: object) -> str:
    return _ENCODER.encode(value).decode()


def encode_or_null(value: object) -> str | None:
    return None if value is None else encode(value)


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


def _read_only_address(path: Path) -> str:
    """SQLite cannot make a log beside such a file. Without one, the file is whole and nobody has it open."""
    has_log = Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"


class Store:
    """One connection to a results database. Use it from one thread at a time."""

    def __init__(self, path: Path, *, create: bool = False, upgrade_file: bool = True) -> None:
        """Without `upgrade_file`, a file in an older format stays as it is, and a temporary copy is read."""
        self.path = path.resolve()
        self.masking: Masking | None = None
        """What a case's readers apply to all that they return."""
        self._revisions: dict[int, int] = {}
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if not self.path.exists():
                    self.path.touch(0o600)
            elif not self.path.is_file() or not self.path.stat().st_size:
                raise UsageError(
                    f"There are no results at {path}.", "Start a run, or name the file with --db."
                )
            self._open(must_write=create, upgrade_file=upgrade_file)
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"{path} cannot be used: {error}.", "Name another file with --db.") from None

    def _open(self, *, must_write: bool, upgrade_file: bool) -> None:
        writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        if must_write and not writable:
            raise PermissionError("it is read-only")
        self.connection = _connect(str(self.path) if writable else _read_only_address(self.path))
        self._prepare(upgrade_file and writable)
        if not writable:
            # An upgraded copy would accept changes, and lose them.
            self.execute("PRAGMA query_only = ON")
        self.compressor = Compressor(self.connection)
        self.open_histories = OpenHistories(self.connection, self.compressor)
        self._files = OpenFiles(self.connection, self.path)

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def execute(self, sql: str, *params: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, params)

    def value(self, sql: str, *params: object) -> Any:
        """The first column of the first row, or None."""
        row = self.connection.execute(sql, params).fetchone()
        return row[0] if row else None

    @property
    def data_version(self) -> int:
        """Changes when another connection commits."""
        return int(self.value("PRAGMA data_version"))

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self._files.require_in_place()
        try:
            # IMMEDIATE, because a transaction that reads first cannot wait for the write lock.
            with self._transaction("BEGIN IMMEDIATE"):
                yield
        except BaseException:
            self.open_histories.forget_all()
            raise
        self._files.require_in_place()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries that must see one state."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def unmasked(self) -> Iterator[None]:
        """Cases are read as they are stored. That is for checking them, never for showing or sending."""
        masking = self.masking
        self.masking = None
        try:
            yield
        finally:
            self.masking = masking

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute(begin)
        self._revisions.clear()
        with self.connection:
            yield

    def revise(self, run: int) -> int:
        """Marks a run as changed in this transaction, and returns the revision for its rows."""
        if run not in self._revisions:
            sql = "UPDATE runs SET revision = revision + 1, updated_at = ?, summary = NULL WHERE key = ?"
            self.execute(sql, time.time(), run)
            self._revisions[run] = self.value("SELECT revision FROM runs WHERE key = ?", run)
        return self._revisions[run]

    def rewrite(self) -> None:
        """A file that was made in format 1 must be rewritten once before it can shrink in steps."""
        self.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self.execute("VACUUM")

    def _prepare(self, upgrade_file: bool) -> None:
        with self.reading():
            version = self._checked_version()
        if version < FORMAT and not upgrade_file:
            self._switch_to_a_copy()
        self.execute("PRAGMA synchronous = FULL")
        # Deleted rows are blanked in the pages that stay, and pruning removes the other pages.
        self.execute("PRAGMA secure_delete = FAST")
        if version < FORMAT:
            self._bring_up_to_date()
        # Only now, since a migration that drops a table must not delete the rows that refer to it.
        self.execute("PRAGMA foreign_keys = ON")

    def _switch_to_a_copy(self) -> None:
        with closing(self.connection) as original:
            # SQLite keeps a database that has no name in a temporary file, and deletes it on closing.
            self.connection = _connect("")
            original.backup(self.connection)

    def _bring_up_to_date(self) -> None:
        # This takes effect in a new file only, and only before the journal mode is set.
        self.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self._use_wal()
        with self._transaction("BEGIN IMMEDIATE"):
            version = self._checked_version()
            if version == FORMAT:  # Another process got there first.
                return
            if version:
                self._migrate(version)
            else:
                schema.create(self.connection)
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {FORMAT}")
        # The upgrade stands even if the disk has no room for this. The next prune tries again.
        if version:
            with suppress(sqlite3.OperationalError):
                self.rewrite()

    def _migrate(self, version: int) -> None:
        from tui_eval.store.migrations import upgrade

        try:
            upgrade(self.connection, version, FORMAT)
        except sqlite3.Error as error:
            raise UsageError(
                f"{self.path} could not be upgraded from format {version}, and is unchanged: {error}.",
                "An upgrade needs free disk space of up to the file's size. Check that, and try again.",
            ) from None

    def _use_wal(self) -> None:
        """SQLite does not wait for the lock here, and two processes may be creating the file."""
        for wait in (0.05, 0.2, 1, 5):
            try:
                self.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError:
                time.sleep(wait)
        self.execute("PRAGMA journal_mode = WAL")

    def _checked_version(self) -> int:
        version = int(self.value("PRAGMA user_version"))
        empty = not self.value("SELECT count(*) FROM sqlite_master")
        if not empty and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise UsageError(f"{self.path} is not a tui-eval database.", "Name another file with --db.")
        if version > FORMAT:
            raise UsageError(f"{self.path} was written by a newer tui-eval.", "Upgrade tui-eval to open it.")
        return version
