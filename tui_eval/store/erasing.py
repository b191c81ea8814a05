"""Replaces a stored scenario by a masked one, and leaves no byte of the first in the file or its log."""

from collections.abc import Mapping
from typing import NamedTuple

from tui_eval.store.compression import content_hash
from tui_eval.store.database import Store

_WITH_MASKED_QUESTION = """SELECT cases.key, scenario, info, body FROM cases JOIN scenarios ON scenarios.key = scenario
    WHERE run = ? AND instr(standing, '"maskedQuestion":true')"""
# Work that is waiting or under way was prepared for the scenario as it is.
_REPOINT = """UPDATE cases SET scenario = (SELECT key FROM scenarios WHERE hash = ?) WHERE scenario = ?
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE case_key = cases.key)
    AND NOT EXISTS (SELECT 1 FROM runners WHERE run = cases.run)"""
_WAIT_FOR_READERS_MS = 2_000


class ScenarioRow(NamedTuple):
    """The two texts of a stored scenario, as JSON."""

    info: str
    body: str


def with_masked_question(store: Store, run: int) -> list[tuple[int, int, ScenarioRow]]:
    """The cases whose traces have a mask in a question, each with its scenario's key and row."""
    found = store.execute(_WITH_MASKED_QUESTION, run)
    return [(case, scenario, ScenarioRow(info, body)) for case, scenario, info, body in found]


def replace_scenarios(store: Store, masked: Mapping[int, ScenarioRow]) -> None:
    """By key, in every run that shares them. A row stays for as long as a case has work to do with it."""
    with store.writing():
        new_keys = [_repoint(store, key, row) for key, row in masked.items()]
        unused = [key for key in (*masked, *new_keys) if not _is_used(store, key)]
        # Deleting one row may copy its neighbours, so all are blanked first.
        for key in unused:
            _blank(store, key)
        store.connection.executemany("DELETE FROM scenarios WHERE key = ?", ([key] for key in unused))
    _empty_log(store)


def _repoint(store: Store, key: int, row: ScenarioRow) -> int:
    hashed = content_hash(row.info + row.body)
    store.execute("INSERT OR IGNORE INTO scenarios (hash, info, body) VALUES (?, ?, ?)", hashed, *row)
    store.execute(_REPOINT, hashed, key)
    return int(store.value("SELECT key FROM scenarios WHERE hash = ?", hashed))


def _is_used(store: Store, scenario: int) -> bool:
    return bool(store.value("SELECT 1 FROM cases WHERE scenario = ?", scenario))


def _blank(store: Store, scenario: int) -> None:
    """In place, since SQLite does not blank the pages that a long text gives up."""
    for column in ScenarioRow._fields:
        with store.connection.blobopen("scenarios", column, scenario) as text:
            text.write(b" " * len(text))


def _empty_log(store: Store) -> None:
    """If a reader is in the way for long, the log goes when the last connection closes."""
    usual_wait = store.value("PRAGMA busy_timeout")
    store.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_MS}")
    try:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        store.execute(f"PRAGMA busy_timeout = {usual_wait}")
