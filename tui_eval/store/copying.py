"""Gives a recheck's waiting case the stored rows of the case that it would replay."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from tui_eval.model.result import Event, Standing
from tui_eval.model.run import Run
from tui_eval.store import cases, jobs
from tui_eval.store.database import Store
from tui_eval.verdict.outcome import CaseHistory

_TWINS = """SELECT new.key, old.key, new.id, (SELECT count(*) FROM jobs WHERE case_key = new.key)
    FROM cases AS new CROSS JOIN cases AS old ON old.run = (SELECT key FROM runs WHERE id = ?2) AND old.id = new.id
    WHERE new.key > ?4 AND +new.run = ?1
    AND (SELECT body FROM scenarios WHERE key = new.scenario) = (SELECT body FROM scenarios WHERE key = old.scenario)
    AND NOT EXISTS (SELECT 1 FROM events WHERE case_key = new.key)
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE case_key = new.key AND (owner IS NOT NULL OR batch != 0))
    AND NOT EXISTS (
        SELECT 1 FROM cases AS previous JOIN events ON case_key = previous.key
        WHERE previous.run = (SELECT key FROM runs WHERE id = ?3) AND previous.id = new.id
        AND previous.key != old.key AND type != 'attempt'
        AND body NOT IN (SELECT body FROM events WHERE case_key = old.key))
    ORDER BY new.key LIMIT ?5"""


class Twin(NamedTuple):
    """A case on which no work has begun, and the replayed run's case with the very same scenario."""

    case: int
    replayed: int
    id: str
    waiting_jobs: int


def twins(store: Store, run: Run, after: int, limit: int) -> list[Twin]:
    """The next few by key. A case is left out if the previous recheck has a judgement or review of its own."""
    found = store.execute(_TWINS, run.key, run.spec.origin.replays, run.spec.previous, after, limit)
    return list(map(Twin._make, found))


def copy_results(store: Store, run: Run, twin: Twin, history: Sequence[Event]) -> Standing | None:
    """Ends the case's jobs, and returns its outcome. `history` is the replayed case's."""
    for table, columns in (("events", "type, body"), ("evidence", "attempt, packages, body")):
        store.execute(
            f"INSERT INTO {table} (case_key, {columns}) SELECT ?, {columns} FROM {table} WHERE case_key = ? ORDER BY key",
            *(twin.case, twin.replayed),
        )
    store.execute("DELETE FROM jobs WHERE case_key = ?", twin.case)
    if not jobs.remain(store, run.key, batch=0):
        jobs.set_finish_time(store, run.key, time.time())
    return cases.settle(store, run, twin.case, CaseHistory(history))
