"""Copies runs between databases, by replaying their history."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall
from tui_eval.model.result import Attempt, CaseRow, Event, Review
from tui_eval.model.run import Run, Versions
from tui_eval.store import cases, evidence, jobs, runs
from tui_eval.store.database import Store

_JOB = "batch, step, attempt, repeat, series, writes, sending"
_FINISH_TIME_OF_CASE = "SELECT finished_at FROM runs JOIN cases ON run = runs.key WHERE cases.key = ?"


def copy_run(source: Store, run: Run, store: Store) -> tuple[Run, int]:
    """Under its own id. Returns it, and how many cases have gone another way here and were left alone."""
    with store.writing():
        if (copy := runs.by_id(store, run.id)) is None:
            copy = runs.create(store, run.spec, [], runs.setup(source, run.key))
            position = source.value("SELECT position FROM runs WHERE key = ?", run.key)
            sql = "UPDATE runs SET id = ?, position = ?, created_at = ? WHERE key = ?"
            store.execute(sql, run.id, position, run.created_at, copy.key)
        copy = replace(copy, spec=copy.spec.with_failures(run.spec.failed_before))
        versions = versions_of([(store, copy), (source, run)])
        changed, diverged = copy_cases(((source, row) for row in cases.rows(source, run.key)), store, copy)
        if changed or versions != copy.versions:
            runs.set_versions(store, copy.key, versions)
            runs.set_stop_reason(store, copy.key, run.stop_reason)
            copy_judging(source, run, store, copy)
            # A queue or a joined run may have grown here since it was exported.
            larger = max(run.spec, copy.spec, key=lambda spec: spec.case_count)
            runs.set_spec(store, copy.key, larger.with_failures(copy.spec.failed_before))
            store.execute("UPDATE runs SET updated_at = ? WHERE key = ?", run.updated_at, copy.key)
            runs.settle(store, copy.key)
        return runs.get(store, copy.key), diverged


def versions_of(parts: Sequence[tuple[Store, Run]]) -> Versions:
    """Of the run that they make together. Confirmed if each attempt is in a part that is."""

    def attempts(*, confirmed: bool) -> set[float]:
        return {
            event.at
            for store, run in parts
            if run.versions.confirmed_at_end == confirmed
            for history in cases.histories(store, run.key).values()
            for event in history
            if isinstance(event, Attempt)
        }

    read = [run.versions for _, run in parts]
    confirmed = any(each.confirmed_at_end for each in read) and (
        attempts(confirmed=False) <= attempts(confirmed=True)
    )
    return Versions(
        seen=tuple(dict.fromkeys(version for each in read for version in each.seen)),
        confirmed_at_end=confirmed,
        error=None if confirmed else next(filter(None, (each.error for each in read)), None),
    )


def copy_judging(source: Store, run: Run, store: Store, copy: Run) -> None:
    """So that the manifest names the judges of both, and the run knows what both were masked under."""
    runs.note_masking(store, copy.key, runs.setup(source, run.key).masked_under)
    if evaluator := runs.setup(source, run.key).evaluator:
        for judging in (evaluator.judging, *evaluator.rejudged_with):
            if judging.models:
                runs.note_judging(store, copy.key, judging)


def copy_cases(rows: Iterable[tuple[Store, CaseRow]], store: Store, run: Run) -> tuple[int, int]:
    """Adds what each case has beyond what is here. Returns how many changed, and how many had diverged."""
    changed = 0
    diverged = 0
    finish_times = {run.finished_at}
    for source, row in rows:
        known = cases.find(store, run.key, row.info.id)
        key = known.key if known else _add_case(source, row, store, run)
        ours = cases.events(store, key)
        theirs = cases.events(source, row.key)
        if any(_identity(one) != _identity(other) for one, other in zip(ours, theirs, strict=False)):
            diverged += 1
        elif len(theirs) > len(ours) or not known:
            changed += 1
            _copy_history(source, row.key, theirs[len(ours) :], store, run, key)
            _copy_jobs(source, row.key, store, run, key)
            finish_times.add(source.value(_FINISH_TIME_OF_CASE, row.key))
    finished_at = max((at for at in finish_times if at is not None), default=None)
    if jobs.remain(store, run.key, batch=0):
        finished_at = None
    jobs.set_finish_time(store, run.key, finished_at)
    return changed, diverged


def _identity(event: Event) -> tuple[type, float, str]:
    """Without its words, which an export may have masked further."""
    return type(event), event.at, event.verdict if isinstance(event, Review) else event.finding.outcome


def _call_identity(call: JudgeCall) -> tuple[object, ...]:
    return call.judge, call.at, call.attempt, call.series, call.turn, call.round, call.cause


def _add_case(source: Store, row: CaseRow, store: Store, run: Run) -> int:
    new_case = runs.NewCase(row.info, cases.scenario_text(source, row.key))
    (key,) = runs.add_cases(store, run.key, [new_case], repeats=0)
    if documents := evidence.submission(source, row.key):
        evidence.add_submission(store, key, documents)
    return key


def _copy_history(
    source: Store, source_case: int, new_events: Sequence[Event], store: Store, run: Run, case: int
) -> None:
    for event in new_events:
        encoded = evidence.as_json(source, source_case, event.number) if isinstance(event, Attempt) else None
        cases.append(store, run, case, event, encoded)
    paid = set(map(_call_identity, cases.judge_calls(store, case)))
    for call in cases.judge_calls(source, source_case):
        if _call_identity(call) not in paid:
            cases.add_judge_call(store, run.key, case, call)


def _copy_jobs(source: Store, source_case: int, store: Store, run: Run, case: int) -> None:
    store.execute("DELETE FROM jobs WHERE case_key = ?", case)
    for job in source.execute(f"SELECT {_JOB} FROM jobs WHERE case_key = ? ORDER BY key", source_case):
        sql = f"INSERT INTO jobs (run, case_key, {_JOB}) VALUES (?, ?{', ?' * len(job)})"
        store.execute(sql, run.key, case, *job)


def reviewed_runs(store: Store) -> set[int]:
    sql = "SELECT DISTINCT run FROM cases WHERE key IN (SELECT case_key FROM events WHERE type = 'review')"
    return {run for (run,) in store.execute(sql)}
