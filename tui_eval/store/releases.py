"""Releases, each as it last stood."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from tui_eval.model.errors import UsageError
from tui_eval.model.release import Release
from tui_eval.store.database import Store, encode


def latest(store: Store, file: str) -> Release | None:
    body = store.value("SELECT body FROM releases WHERE file = ? ORDER BY rowid DESC", file)
    return msgspec.json.decode(body, type=Release) if body else None


def save(store: Store, release: Release) -> None:
    store.execute(
        "INSERT OR REPLACE INTO releases VALUES (?, ?, ?)", release.id, release.file, encode(release)
    )


@contextmanager
def one_at_a_time(store: Store) -> Iterator[None]:
    """A lock that goes with its process, however that ends."""
    with closing(sqlite3.connect(f"{store.path}-release", timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise UsageError(
                "Another release is under way with these results.", "Wait for it to end."
            ) from None
        yield
