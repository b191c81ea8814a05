"""Deletes runs in small steps, each of which needs little disk space and holds other writers up briefly."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tui_eval.store.database import Store

_CASES_AT_ONCE = 50
_PAGES_AT_ONCE = 250
_INCREMENTAL_VACUUM = 2


def delete_run(store: Store, run: int) -> None:
    """The run is gone at once and as a whole. Its cases belong to no run until `sweep` deletes them."""
    store.execute("DELETE FROM runs WHERE key = ?", run)


def sweep(store: Store) -> None:
    """Deletes the cases of deleted runs. The schema's triggers delete a shared row with its last user."""
    sql = "DELETE FROM cases WHERE key IN (SELECT key FROM cases WHERE run IS NULL LIMIT ?)"
    steps = _Steps(store, _CASES_AT_ONCE)
    while store.value("SELECT 1 FROM cases WHERE run IS NULL"):
        with steps.take() as count, store.writing():
            store.execute(sql, count)


def shrink_file(store: Store) -> None:
    """Gives the space of deleted rows back to the disk."""
    if store.value("PRAGMA auto_vacuum") != _INCREMENTAL_VACUUM:
        store.rewrite()
    steps = _Steps(store, _PAGES_AT_ONCE)
    while store.value("PRAGMA freelist_count"):
        with steps.take() as count:
            # As a script, since `execute` would stop after the first page.
            store.connection.executescript(f"PRAGMA incremental_vacuum({count})")


class _Steps:
    """Paces a long piece of writing. A step that the disk has no room for is undone, and the next is smaller."""

    def __init__(self, store: Store, size: int) -> None:
        self._store = store
        self._size = size

    @contextmanager
    def take(self) -> Iterator[int]:
        started = time.monotonic()
        try:
            yield self._size
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL or self._size == 1:
                raise
            self._size //= 2
        # The next step then reuses the log's space.
        self._store.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        # SQLite has no queue for its lock: another writer gets it only by finding it free.
        time.sleep(min((time.monotonic() - started) / 2, 0.1))
