"""Adding to a stored case: judging it again, running it again, or a person's review."""

import difflib
import getpass
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, get_args

from tui_eval.model.errors import UsageError
from tui_eval.model.grades import Grade
from tui_eval.model.result import OUTCOMES, Attempt, CaseDetail, CaseRow, Review, Standing
from tui_eval.model.run import Run
from tui_eval.model.text import one_line, printable
from tui_eval.operations.location import Location
from tui_eval.operations.selection import matches
from tui_eval.store import cases, jobs, runs, trials
from tui_eval.store.database import Store
from tui_eval.verdict.outcome import attempts_to_judge, review_obstacle

_BUSY = "it is still being worked on, or waits for the run to be resumed"
_RECALLED = 30
"""From how many cases reasons are offered again."""


def select(store: Store, run: Run, globs: Sequence[str] = (), outcomes: Sequence[str] = ()) -> list[CaseRow]:
    wanted = [outcome.upper() for outcome in outcomes]
    if unknown := [outcome for outcome in wanted if outcome not in OUTCOMES]:
        raise UsageError(f"There is no outcome {unknown[0]}.", f"Use one of: {', '.join(OUTCOMES)}.")
    rows = [row for row in cases.rows(store, run.key) if matches(row.info.id, globs)]
    if not rows:
        raise UsageError(f"Run {run.id} has no case that matches {' or '.join(globs)}.", "Check --case.")
    return [row for row in rows if not wanted or row.outcome in wanted]


def require_case(store: Store, run: Run, case_id: str) -> CaseRow:
    if row := cases.find(store, run.key, case_id):
        return row
    close = difflib.get_close_matches(case_id, [row.info.id for row in cases.rows(store, run.key)], 1)
    raise UsageError(
        f"Run {run.id} has no case {case_id}.", f"Did you mean {close[0]}?" if close else "Check its id."
    )


def rejudge_obstacle(store: Store, case: int) -> str | None:
    if jobs.pending(store, case):
        return _BUSY
    history = cases.events(store, case)
    if attempts_to_judge(history):
        return None
    standing = cases.row(store, case).standing
    found = standing.finding if standing else None
    if found and found.outcome == "FAIL" and found.stage == "deterministic_assertion":
        return "a check failed, and judges cannot overrule a check"
    if found and found.outcome == "ERROR":
        return "there is no answer to judge; run the case again"
    return "its scenario asks for no judge"


@dataclass(frozen=True)
class Rejudging:
    """What judging some cases again would take."""

    cases: list[int]
    calls: int
    """The judge calls of one round. Judges who split are asked once more."""
    cost: float | None
    """An estimate, from what judging these cases cost before."""


def plan_rejudge(store: Store, run: Run, keys: Sequence[int]) -> Rejudging:
    able = [key for key in keys if rejudge_obstacle(store, key) is None]
    judges = len(run.spec.judges) or 2  # A run that had none is judged by today's, usually a pair.
    calls = 0
    costs = []
    for key in able:
        # A case with no judged answer has the audit of its simulated user.
        answers = cases.row(store, key).info.judged_answers or 1
        calls += len(attempts_to_judge(cases.events(store, key))) * answers * judges
        costs += [call.usage.cost for call in cases.judge_calls(store, key) if call.usage]
    known = [cost for cost in costs if cost is not None]
    all_priced = bool(costs) and len(known) == len(costs)
    return Rejudging(able, calls, calls * fmean(known) if all_priced else None)


def queue_rejudge(store: Store, run: Run, keys: Sequence[int]) -> int:
    """Returns the batch. Cases that cannot be judged again are left out."""
    with store.writing():
        batch = jobs.new_batch(store, run.key)
        work = []
        for key in keys:
            history = [] if jobs.pending(store, key) else cases.events(store, key)
            work += [jobs.judging(attempt, key, history) for attempt in attempts_to_judge(history)]
        jobs.add(store, run.key, batch, work)
        return batch


def rerun_obstacle(store: Store, case: int) -> str | None:
    if runs.of_case(store, case).spec.origin.replays:
        return "a recheck has only stored traces; start a new run"
    return _BUSY if jobs.pending(store, case) else None


def may_have_written(store: Store, case: int) -> bool:
    return any(
        isinstance(event, Attempt) and (event.wrote or event.measures.side_effects)
        for event in cases.events(store, case)
    )


def queue_rerun(store: Store, run: Run, keys: Sequence[int]) -> int:
    """A new attempt at the repeat that decided each case; the old ones are kept. Returns the batch."""
    with store.writing():
        batch = jobs.new_batch(store, run.key)
        work = []
        for key in keys:
            history = cases.events(store, key)
            attempts = {event.number: event for event in history if isinstance(event, Attempt)}
            row = cases.row(store, key)
            if row.standing and not jobs.pending(store, key):
                repeat = attempts[row.standing.attempt].repeat
                work.append(jobs.NewJob(key, "attempt", max(attempts) + 1, repeat, writes=row.info.writes))
        jobs.add(store, run.key, batch, work)
        return batch


def cannot_review(store: Store, run: Run, case: int) -> str | None:
    if jobs.pending(store, case):
        return _BUSY
    return review_obstacle(cases.events(store, case), cases.repeats_in(store, run, case))


def read_grades(given: Sequence[str]) -> dict[str, Grade]:
    known: dict[str, Grade] = {grade: grade for grade in get_args(Grade)}
    try:
        return {metric: known[grade.upper()] for metric, grade in (each.split("=") for each in given)}
    except (KeyError, ValueError):
        raise UsageError(
            "A grade is GOOD, PARTIAL or BAD.", "Write it like --grade correctness=BAD."
        ) from None


def gradable(store: Store, run: Run, detail: CaseDetail) -> list[str]:
    """The metrics of the case's last package, in their rubric's order."""
    rubrics = runs.setup(store, run.key).rubrics
    packages = detail.evidence.packages
    return list(rubrics.get(packages[-1].rubric, {}).get("metrics", ())) if packages else []


def review(
    location: Location,
    store: Store,
    run: Run,
    case: CaseRow,
    verdict: Literal["PASS", "FAIL"],
    reason: str,
    author: str | None = None,
    grades: Mapping[str, Grade] | None = None,
) -> Standing | None:
    from tui_eval.operations.review_reason import masked_reason

    if not reason.strip():
        raise UsageError("A review needs a reason.", "Say why, for whoever reads it next.")
    reason = masked_reason(printable(reason.strip()), cases.detail(store, case.key), location)
    with store.writing():
        if obstacle := cannot_review(store, run, case.key):
            raise UsageError(f"{one_line(case.info.id)} cannot be reviewed: {obstacle}.")
        detail = cases.detail(store, case.key)
        metrics = gradable(store, run, detail)
        if unknown := [metric for metric in grades or () if metric not in metrics]:
            fix = f"Its metrics are {', '.join(metrics)}." if metrics else "No judge grades this case."
            raise UsageError(f"There is no metric {unknown[0]} to grade.", fix)
        given = Review(
            at=time.time(),
            author=one_line(author or current_user(), 100),
            verdict=verdict,
            reason=reason,
            grades=dict(grades or {}),
            attempt=detail.attempt.number if detail.attempt else None,
        )
        decided = cases.append(store, run, case.key, given)
        trials.queue_next(store, run, case.key, batch=None)
        runs.settle(store, run.key)
        return decided


def recent_reasons(store: Store, verdict: Literal["PASS", "FAIL"]) -> list[str]:
    """The different reasons that were last given for this verdict, in any run, newest first."""
    events = (event for case in cases.last_reviewed(store, _RECALLED) for event in cases.events(store, case))
    given = [event for event in events if isinstance(event, Review) and event.verdict == verdict]
    given.sort(key=lambda each: each.at, reverse=True)
    return list(dict.fromkeys(each.reason for each in given))


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
