"""Queues the trials of a case that need not always pass, only as they are needed."""

import time

from tui_eval.model.run import Run
from tui_eval.store import cases, jobs, runs
from tui_eval.store.database import Store


def queue_next(store: Store, run: Run, case: int, batch: int | None) -> None:
    """Keeps as many trials under way as must end before the outcome can be certain.

    With no `batch`, nobody is there to ask the agent, so the trials are left for `resume`.
    """
    wanted = cases.repeats(store, case)
    if wanted is None or wanted.pass_at_least is None:
        return
    row = cases.row(store, case)
    # A recheck replays all that was stored, since any trial may have done harm.
    if row.outcome == "FAIL" and run.spec.origin.asks_agent:
        sql = "DELETE FROM jobs WHERE case_key = ? AND step = 'attempt' AND owner IS NULL AND NOT sending"
        store.execute(sql, case)
        if batch == 0 and not jobs.remain(store, run.key, batch):
            jobs.set_finish_time(store, run.key, time.time())
    if row.standing:
        return
    history = store.open_histories.of_case(case)
    under_way = store.value("SELECT count(*) FROM jobs WHERE case_key = ?", case)
    missing = history.trial_count(wanted).trials_to_certainty - under_way
    if missing <= 0:
        return
    queued = dict(store.execute("SELECT attempt, repeat FROM jobs WHERE case_key = ?", case).fetchall())
    chosen = sorted(set(range(1, wanted.trials + 1)).difference(history.begun, queued.values()))[:missing]
    first_number = max([history.last_number, *queued]) + 1
    work = (
        jobs.NewJob(case, "attempt", number, repeat, writes=row.info.writes)
        for number, repeat in enumerate(chosen, first_number)
    )
    jobs.add(store, run.key, batch or 0, work)
    if chosen and not batch:
        jobs.set_finish_time(store, run.key, None)
    if chosen and batch is None:
        runs.set_stop_reason(store, run.key, "a case needs more trials, now that its failures are lifted")
