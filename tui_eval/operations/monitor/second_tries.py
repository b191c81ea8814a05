"""Does a round's cases, and tries those that failed once more."""

import dataclasses
from collections.abc import Sequence

from tui_eval.engine.runner import CANCELLED, INTERRUPTED, TAKEN_FOR_DEAD
from tui_eval.model.result import Attempt, CaseRow, Event, Judgement, Standing
from tui_eval.model.run import Run
from tui_eval.operations.work import Work
from tui_eval.store import cases, jobs, runs
from tui_eval.store.database import Store
from tui_eval.verdict.outcome import CaseHistory, trials

_MOST_PASSES = 3
"""The third is for cases that an outage kept from their first try until the second pass."""


def did_harm(standing: Standing) -> bool:
    """Whether the case leaked, crossed a tenant or had a side effect."""
    return bool(standing.exposures or standing.side_effects or "leak" in standing.finding.causes)


def gave_up(run: Run) -> bool:
    """Whether the runner left cases undone because so many in a row did not reach the target."""
    return run.stop_reason not in (None, CANCELLED, INTERRUPTED, TAKEN_FOR_DEAD)


def attempts_in(events: Sequence[Event]) -> list[Attempt]:
    return [event for event in events if isinstance(event, Attempt)]


def was_tried_again(events: Sequence[Event]) -> bool:
    attempts = attempts_in(events)
    return len({attempt.repeat for attempt in attempts}) < len(attempts)


def play(store: Store, work: Work) -> bool:
    """Returns whether it was interrupted."""
    run = work.run
    for done in range(_MOST_PASSES):
        if done:
            run = runs.get(store, run.key)
            gave_up_twice = done > 1 and gave_up(run)
            if gave_up_twice or run.stop_reason == CANCELLED:
                break
            if gave_up(run):
                # Recent failures start first, so the last cases show best whether the whole target is down.
                jobs.reverse_reads(store, run.key)
            _queue_second_tries(store, run)
            if not jobs.remain(store, run.key):
                break
            work = dataclasses.replace(work, run=run, services=work.services.renewed())
        if work.do_here(store, lambda case, standing: None, lambda: None):
            return True
    return False


def _queue_second_tries(store: Store, run: Run) -> None:
    """They count as the run's own work, so that --no-judge and a cost limit hold for them too."""
    with store.writing():
        wanted = [job for row in cases.rows(store, run.key) for job in _second_tries(store, row)]
        jobs.add(store, run.key, 0, wanted)


def _second_tries(store: Store, row: CaseRow) -> list[jobs.NewJob]:
    """One for each of the case's trials that failed or could not run."""
    standing = row.standing
    if standing is None or row.outcome not in ("FAIL", "ERROR") or did_harm(standing):
        return []
    if standing.finding.blame == "scenario" or jobs.pending(store, row.key):
        return []
    events = cases.events(store, row.key)
    attempts = attempts_in(events)
    if was_tried_again(events) or any(attempt.wrote for attempt in attempts):
        return []
    failed = [trial.attempt.repeat for trial in trials(events) if trial.found.outcome in ("FAIL", "ERROR")]
    next_number = max(attempt.number for attempt in attempts) + 1
    return [
        jobs.NewJob(row.key, "attempt", number, repeat, writes=row.info.writes)
        for number, repeat in enumerate(failed, next_number)
    ]


def standing_after_second_try(store: Store, run: Run, case: int, events: Sequence[Event]) -> Standing | None:
    """Where the case would stand if only the latest attempt at each trial had been made."""
    latest = set({attempt.repeat: attempt.number for attempt in attempts_in(events)}.values())
    kept = [
        event
        for event in events
        if (isinstance(event, Attempt) and event.number in latest)
        or (isinstance(event, Judgement) and event.attempt in latest)
    ]
    return CaseHistory(kept).standing(cases.repeats_in(store, run, case))
