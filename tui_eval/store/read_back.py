"""Confirms that a run is in the file, and not only in the memory of the connection that wrote it."""

import sqlite3

from tui_eval.model.errors import UsageError
from tui_eval.store.database import Store

_CONTENTS = """SELECT revision,
    (SELECT count(standing) FROM cases WHERE run = ?1),
    (SELECT sum(length(body)) FROM cases JOIN events ON case_key = cases.key WHERE run = ?1),
    (SELECT sum(length(body)) FROM cases JOIN evidence ON case_key = cases.key WHERE run = ?1)
    FROM runs WHERE key = ?1"""
# Only a run's start writes this index, so no later write mends it in an older copy of the file.
_LISTED = """SELECT 1 FROM runs INDEXED BY runs_in_order
    WHERE position = (SELECT position FROM runs WHERE key = ?1) AND +key = ?1"""


def require_readable(store: Store, run: int) -> None:
    """A file that was overwritten keeps its identity, so only a new connection can tell."""
    overwritten = sqlite3.DatabaseError(f"{store.path} was overwritten while it was in use")
    try:
        # The lock keeps other runners from changing the run between the two readings.
        with store.writing(), Store(store.path, upgrade_file=False) as afresh:
            same = afresh.execute(_CONTENTS, run).fetchall() == store.execute(_CONTENTS, run).fetchall()
            if not same or not afresh.value(_LISTED, run):
                raise overwritten
    except UsageError:
        raise overwritten from None
