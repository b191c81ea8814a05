"""Work still to do. A job is claimed by compare-and-set and deleted when its result is stored."""

import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from tui_eval.model.result import Attempt, Judgement
from tui_eval.store import cases
from tui_eval.store.database import Store

Phase = Literal["attempt", "judge"]
_LONGEST_WAIT = 600
"""A job that seems to have longer to wait was released before the clock went back."""


class Job(NamedTuple):
    """A claimed piece of work on one case."""

    key: int
    case: int
    step: Phase
    attempt: int
    repeat: int
    series: int
    sending: bool
    tries: int
    batch: int
    scenario: str
    owner: int
    """The runner that claimed it."""


class NewJob(NamedTuple):
    """A piece of work that is about to be queued."""

    case: int
    step: Phase
    attempt: int
    repeat: int
    series: int = 1
    writes: bool = False


def add(store: Store, run: int, batch: int, jobs: Iterable[NewJob]) -> None:
    store.connection.executemany(
        "INSERT INTO jobs (run, batch, case_key, step, attempt, repeat, series, writes) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        ((run, batch, *job) for job in jobs),
    )


def new_batch(store: Store, run: int) -> int:
    """Call it in the transaction that adds the batch's jobs."""
    return store.revise(run)


def withdraw(store: Store, run: int, batch: int) -> None:
    store.execute("DELETE FROM jobs WHERE run = ? AND batch = ? AND owner IS NULL", run, batch)


def reverse_reads(store: Store, run: int) -> None:
    """The waiting jobs that do not write will start in the opposite order."""
    with store.writing():
        last = store.value("SELECT coalesce(max(key), 0) FROM jobs")
        sql = "UPDATE jobs SET key = ? - key WHERE run = ? AND owner IS NULL AND NOT writes"
        store.execute(sql, 2 * last + 1, run)


def pending(store: Store, case: int) -> bool:
    return bool(store.value("SELECT 1 FROM jobs WHERE case_key = ?", case))


def remain(store: Store, run: int, batch: int | None = None) -> bool:
    return bool(store.value("SELECT 1 FROM jobs WHERE run = ?1 AND (?2 IS NULL OR batch = ?2)", run, batch))


def waiting(store: Store, run: int, batch: int | None = None) -> Iterable[tuple[Phase, str]]:
    """Each distinct step and scenario that is still to be done."""
    sql = """SELECT step, body FROM scenarios JOIN (
        SELECT DISTINCT step, scenario FROM jobs JOIN cases ON cases.key = case_key
        WHERE jobs.run = ?1 AND (?2 IS NULL OR batch = ?2)) ON scenarios.key = scenario"""
    return store.execute(sql, run, batch)


def judging(attempt: Attempt, case: int, history: Sequence[object]) -> NewJob:
    series = max(
        (e.series for e in history if isinstance(e, Judgement) and e.attempt == attempt.number), default=0
    )
    return NewJob(case, "judge", attempt.number, attempt.repeat, series + 1)


def claim(
    store: Store, run: int, batch: int | None, runner: int, limit: int, step: Phase | None = None
) -> list[Job]:
    """Writes come last and run alone, so that they disturb no read and no other write."""
    at_agent = "SELECT 1 FROM jobs WHERE run = ? AND owner > 0 AND step = 'attempt' AND writes >= ?"
    free = f"""SELECT jobs.key, case_key, step, attempt, repeat, series, sending, tries, batch, body
        FROM jobs JOIN cases ON cases.key = case_key JOIN scenarios ON scenarios.key = scenario
        WHERE jobs.run = ?1 AND owner IS NULL AND writes = ?2 AND (?3 IS NULL OR batch = ?3)
        AND (not_before <= ?4 OR not_before > ?4 + {_LONGEST_WAIT})
        AND (step = 'judge' OR NOT ?5) AND step = coalesce(?7, step) ORDER BY jobs.key LIMIT ?6"""
    writing = bool(store.value(at_agent, run, 1))
    found = store.execute(free, run, 0, batch, time.time(), writing, limit, step).fetchall()
    if not found and not store.value(at_agent, run, 0):
        found = store.execute(free, run, 1, batch, time.time(), False, 1, step).fetchall()
    sql = "UPDATE jobs SET owner = ?, tries = tries + 1 WHERE key = ?"
    store.connection.executemany(sql, ((runner, row[0]) for row in found))
    return [Job._make((*row, runner)) for row in found]


def mark_sending(store: Store, job: int, runner: int) -> bool:
    """False, here and below, if the job is no longer this runner's."""
    return bool(
        store.execute("UPDATE jobs SET sending = 1 WHERE key = ? AND owner = ?", job, runner).rowcount
    )


def move_to_judging(store: Store, job: int, runner: int) -> bool:
    sql = "UPDATE jobs SET step = 'judge', writes = 0, sending = 0, tries = 0 WHERE key = ? AND owner = ?"
    return bool(store.execute(sql, job, runner).rowcount)


def release(store: Store, run: int, job: Job, runner: int, wait: float = 0) -> None:
    """For any runner to claim, after `wait` seconds."""
    sql = "UPDATE jobs SET owner = NULL, not_before = ? WHERE key = ? AND owner = ?"
    if store.execute(sql, time.time() + wait, job.key, runner).rowcount:
        cases.set_progress(store, run, job.case, None)


def steps(store: Store, run: int) -> dict[int, tuple[Phase, bool]]:
    """By case: the step that it waits for, and whether that is claimed."""
    found = store.execute("SELECT case_key, step, owner IS NOT NULL FROM jobs WHERE run = ?", run)
    return {case: (step, bool(claimed)) for case, step, claimed in found}


def finish(store: Store, run: int, job: Job, runner: int) -> bool:
    if not store.execute("DELETE FROM jobs WHERE key = ? AND owner = ?", job.key, runner).rowcount:
        return False
    cases.set_progress(store, run, job.case, None)
    if job.batch == 0 and not remain(store, run, batch=0):
        set_finish_time(store, run, time.time())
    return True


def set_finish_time(store: Store, run: int, at: float | None) -> None:
    """No run ends before it starts, even if the clock went back or the run joins shards that ended earlier."""
    store.execute("UPDATE runs SET finished_at = max(?, created_at) WHERE key = ?", at, run)


def set_writes(store: Store, run: int, writes_by_case: Iterable[tuple[bool, str]]) -> None:
    """For cases named by id, once a server's catalog has said which of their tools write."""
    sql = """UPDATE jobs SET writes = ?1 WHERE step = 'attempt' AND owner IS NULL
        AND case_key = (SELECT key FROM cases WHERE run = ?3 AND id = ?2)"""
    store.connection.executemany(sql, ((*each, run) for each in writes_by_case))
    _requeue_writes(store, run)


def _requeue_writes(store: Store, run: int) -> None:
    """Puts the waiting writes back in the suite's order, since one may depend on what another has written."""
    columns = "run, case_key, batch, step, attempt, repeat, series, writes, sending, tries, not_before"
    waiting_writes = "FROM jobs WHERE run = ? AND owner IS NULL AND writes = 1"
    last = store.value("SELECT max(key) FROM jobs")
    copy = f"INSERT INTO jobs ({columns}) SELECT {columns} {waiting_writes} ORDER BY batch, repeat, case_key"
    store.execute(copy, run)
    store.execute(f"DELETE {waiting_writes} AND key <= ?", run, last)
