"""Upgrades of a database that an earlier release wrote. A released migration is never edited.

Only an upgrade imports this package, since sqlite-utils is slow to import.
"""

import sqlite3
from collections.abc import Callable, Sequence

from sqlite_utils import Database

from tui_eval.store.migrations import format_2

STEPS_TO: dict[int, Sequence[Callable[[Database], None]]] = {2: format_2.STEPS}
"""By format, the steps that lead to it from the one before."""


def upgrade(connection: sqlite3.Connection, old_format: int, new_format: int) -> None:
    """Call it inside a transaction, so that a step that fails leaves the file as it was."""
    db = Database(connection, execute_plugins=False, recursive_triggers=False)
    for next_format in range(old_format + 1, new_format + 1):
        for step in STEPS_TO[next_format]:
            step(db)
