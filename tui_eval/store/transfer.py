"""Copies runs between databases, by replaying their history."""

from collections.abc import Iterable, Sequence

from tui_eval.model.result import Attempt, CaseRow
from tui_eval.model.run import Run, Versions
from tui_eval.store import cases, runs
from tui_eval.store.database import Store

_JOB = "batch, step, attempt, repeat, series, writes, sending"


def copy_run(source: Store, run: Run, store: Store) -> tuple[Run, int]:
    """Under its own id. Returns it, and how many cases have gone another way here and were left alone."""
    with store.writing():
        if (copy := runs.by_id(store, run.id)) is None:
            copy = runs.create(store, run.spec, [], runs.setup(source, run.key))
            store.execute(
                "UPDATE runs SET id = ?, created_at = ? WHERE key = ?", run.id, run.created_at, copy.key
            )
        versions = versions_of([(store, copy), (source, run)])
        changed, diverged = copy_cases(((source, row) for row in cases.rows(source, run.key)), store, copy)
        if changed or versions != copy.versions:
            runs.set_versions(store, copy.key, versions)
            runs.set_stop_reason(store, copy.key, run.stop_reason)
            copy_judging(source, run, store, copy)
            # A queue or a joined run may have grown here since it was exported.
            runs.set_spec(store, copy.key, max(run.spec, copy.spec, key=lambda spec: spec.case_count))
            store.execute("UPDATE runs SET updated_at = ? WHERE key = ?", run.updated_at, copy.key)
            runs.settle(store, copy.key)
        return runs.get(store, copy.key), diverged


def versions_of(parts: Sequence[tuple[Store, Run]]) -> Versions:
    """Of the run that they make together. Confirmed if each attempt is in a part that is."""
    sql = """SELECT json_extract(body, '$.at') FROM cases JOIN events ON case_key = cases.key
        WHERE run = ? AND json_extract(body, '$.type') = 'attempt'"""

    def attempts(*, confirmed: bool) -> set[float]:
        chosen = ((store, run) for store, run in parts if run.versions.confirmed_at_end == confirmed)
        return {at for store, run in chosen for (at,) in store.execute(sql, run.key)}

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
    """So that the manifest names the judges of both."""
    if evaluator := runs.setup(source, run.key).evaluator:
        for judging in (evaluator.judging, *evaluator.rejudged_with):
            if judging.models:
                runs.note_judging(store, copy.key, judging)


def copy_cases(rows: Iterable[tuple[Store, CaseRow]], store: Store, run: Run) -> tuple[int, int]:
    """Adds what each case has beyond what is here. Returns how many changed, and how many had diverged."""
    changed = diverged = 0
    for source, row in rows:
        known = cases.find(store, run.key, row.info.id)
        new = runs.NewCase(row.info, cases.scenario_text(source, row.key))
        key = known.key if known else runs.add_cases(store, run.key, [new], repeats=0)[0]
        ours = cases.events(store, key)
        theirs = cases.events(source, row.key)
        if ours[: len(theirs)] != theirs[: len(ours)]:
            diverged += 1
        elif len(theirs) > len(ours) or not known:
            changed += 1
            if not known and (submitted := cases.encoded_evidence(source, row.key, 0)):
                cases.add_evidence(store, key, 0, submitted)
            for event in theirs[len(ours) :]:
                evidence = (
                    cases.encoded_evidence(source, row.key, event.number)
                    if isinstance(event, Attempt)
                    else None
                )
                cases.append(store, run, key, event, evidence)
            paid = cases.judge_calls(store, key)
            for call in (call for call in cases.judge_calls(source, row.key) if call not in paid):
                cases.add_judge_call(store, run.key, key, call)
            store.execute("DELETE FROM jobs WHERE case_key = ?", key)
            for job in source.execute(f"SELECT {_JOB} FROM jobs WHERE case_key = ? ORDER BY key", row.key):
                store.execute(
                    f"INSERT INTO jobs (run, case_key, {_JOB}) VALUES (?, ?{', ?' * len(job)})",
                    run.key,
                    key,
                    *job,
                )
    return changed, diverged


def reviewed_runs(store: Store) -> set[int]:
    sql = """SELECT DISTINCT run FROM events JOIN cases ON cases.key = case_key WHERE body LIKE '{"type":"review"%'"""
    return {run for (run,) in store.execute(sql)}


def delete_runs(store: Store, keys: Iterable[int]) -> None:
    store.connection.executemany("DELETE FROM runs WHERE key = ?", ((key,) for key in keys))
    store.execute("DELETE FROM scenarios WHERE hash NOT IN (SELECT scenario FROM cases)")
