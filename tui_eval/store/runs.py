"""Runs: creating them, finding them, and their verdict and spend."""

import math
import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import Declarations, Judging, Setup
from tui_eval.model.record import fingerprint
from tui_eval.model.result import CaseInfo, CaseRow, TrialCount
from tui_eval.model.run import Cost, Run, RunSpec, RunState, Spend, Summary, Versions
from tui_eval.store import cases, jobs, runners
from tui_eval.store.compression import content_hash
from tui_eval.store.database import Store, encode, encode_or_null
from tui_eval.store.old_exposures import with_exposures_counted
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

_RUN = """SELECT key, id, created_at, updated_at, finished_at, spec, versions, stop_reason,
    EXISTS (SELECT 1 FROM runners WHERE run = runs.key), EXISTS (SELECT 1 FROM jobs WHERE run = runs.key) FROM runs"""
_NEWEST_FIRST = "ORDER BY position DESC, key DESC"


class NewCase(NamedTuple):
    """A case that is about to be added to a run."""

    info: CaseInfo
    scenario: str
    """As JSON."""
    attempts: Sequence[tuple[int, int]] = ()
    """The number and repeat of each, if not one for each repeat."""
    start_place: int = 0
    """Cases with a lower one start first. It does not change the order in which they are listed."""


def lineage_of(spec: RunSpec) -> str:
    """A monitor's rounds have a lineage apart, so that they crowd out no other run."""
    apart = [] if spec.origin.can_be_latest else [spec.origin.label]
    return fingerprint([spec.target, spec.selection, *apart])


def create(store: Store, spec: RunSpec, new_cases: Sequence[NewCase], made_with: Setup | None = None) -> Run:
    sql = """INSERT INTO runs (id, position, created_at, updated_at, target, lineage, spec, setup)
        VALUES (?1, max(?2, (SELECT coalesce(max(position), 0) + 0.001 FROM runs)), ?2, ?2, ?3, ?4, ?5, ?6)"""
    setup_text = encode(made_with or Setup())
    with store.writing():
        run_id = secrets.token_hex(5)
        store.execute(sql, run_id, time.time(), spec.target, lineage_of(spec), encode(spec), setup_text)
        key = store.value("SELECT last_insert_rowid()")
        add_cases(store, key, new_cases, spec.repeat)
        return get(store, key)


def add_cases(store: Store, run: int, new_cases: Sequence[NewCase], repeats: int = 1) -> list[int]:
    """Adds each case with its scenario and a job for each repeat. Returns the keys of the cases."""
    hashes = _share_scenarios(store, new_cases)
    last = store.value("SELECT coalesce(max(key), 0) FROM cases")
    revision = store.revise(run)
    store.connection.executemany(
        """INSERT INTO cases (run, id, scenario, in_baseline, line, revision)
        VALUES (?, ?, (SELECT key FROM scenarios WHERE hash = ?), ?, ?, ?)""",
        (
            (run, case.info.id, hashed, encode_or_null(case.info.before), case.info.line, revision)
            for case, hashed in zip(new_cases, hashes, strict=True)
        ),
    )
    keys = [key for (key,) in store.execute("SELECT key FROM cases WHERE key > ? ORDER BY key", last)]
    if keys and repeats:
        in_start_order = sorted(zip(keys, new_cases, strict=True), key=lambda each: each[1].start_place)
        work = (
            jobs.NewJob(key, "attempt", number, repeat, writes=case.info.writes)
            for key, case in in_start_order
            for number, repeat in _first_attempts(case, repeats)
        )
        jobs.add(store, run, 0, sorted(work, key=lambda job: job.repeat))
        jobs.set_finish_time(store, run, None)
    return keys


def _first_attempts(case: NewCase, repeats: int) -> list[tuple[int, int]]:
    """The number and repeat of each attempt that a case starts with. `store.trials` queues any others."""
    if wanted := case.info.repeats:
        repeats = TrialCount(wanted=wanted).trials_to_certainty if wanted.pass_at_least else wanted.trials
    listed = {repeat for _, repeat in case.attempts}
    others = (repeat for repeat in range(1, repeats + 1) if repeat not in listed)
    last_number = max((number for number, _ in case.attempts), default=0)
    return [*case.attempts, *enumerate(others, last_number + 1)]


def _share_scenarios(store: Store, new_cases: Sequence[NewCase]) -> list[str]:
    """Stores the scenarios that no other run has stored. Returns the hash of each case's scenario."""
    rows = []
    for case in new_cases:
        # The baseline's figures and the line differ from run to run, so they stay with the case.
        info = encode(replace(case.info, before=None, line=None))
        rows.append((content_hash(info + case.scenario), info, case.scenario))
    store.connection.executemany("INSERT OR IGNORE INTO scenarios (hash, info, body) VALUES (?, ?, ?)", rows)
    return [hashed for hashed, _, _ in rows]


def _runs(store: Store, found: Iterable[Sequence[Any]]) -> list[Run]:
    return [_run(store, row) for row in list(found)]


def _run(store: Store, row: Sequence[Any]) -> Run:
    key, run_id, created_at, updated_at, finished_at, spec, versions, stop_reason, has_runners, has_jobs = row
    at_work = runners.of_run(store, key) if has_runners else []
    return Run(
        key=key,
        id=run_id,
        created_at=created_at,
        updated_at=updated_at,
        finished_at=finished_at,
        spec=msgspec.json.decode(spec, type=RunSpec),
        versions=msgspec.json.decode(versions, type=Versions),
        stop_reason=stop_reason if has_jobs and not has_runners else None,
        state=_state(at_work, has_jobs),
    )


def _state(at_work: Sequence[runners.RunnerRow], has_jobs: bool) -> RunState:
    commands = {runner.command for runner in at_work if runner.alive}
    if None in commands:
        return "running"
    if "pause" in commands:
        return "paused"
    if commands:
        return "stopping"
    if not has_jobs:
        return "finished"
    return "died" if at_work else "stopped"


def get(store: Store, key: int) -> Run:
    with store.reading():
        return _runs(store, store.execute(f"{_RUN} WHERE key = ?", key))[0]


def of_case(store: Store, case: int) -> Run:
    return get(store, store.value("SELECT run FROM cases WHERE key = ?", case))


def by_id(store: Store, run_id: str | None) -> Run | None:
    return next(iter(_runs(store, store.execute(f"{_RUN} WHERE id = ?", run_id))), None)


def recent(store: Store, limit: int = -1) -> list[Run]:
    return _runs(store, store.execute(f"{_RUN} {_NEWEST_FIRST} LIMIT ?", limit))


def latest(store: Store, limit: int = 1) -> list[Run]:
    """The newest runs that `latest` and `previous` may mean."""
    with closing(store.execute(f"{_RUN} {_NEWEST_FIRST}")) as found:
        every = (_run(store, row) for row in found)
        return list(islice((run for run in every if run.spec.origin.can_be_latest), limit))


def earlier_in_lineage(store: Store, spec: RunSpec, before: Run | None = None, limit: int = -1) -> list[Run]:
    """Runs with the same target and selection, newest first. By default they are all that are stored."""
    bound = (math.inf, 0)
    if before:
        bound = (store.value("SELECT position FROM runs WHERE key = ?", before.key), before.key)
    sql = f"{_RUN} WHERE lineage = ? AND (position, key) < (?, ?) {_NEWEST_FIRST} LIMIT ?"
    return _runs(store, store.execute(sql, lineage_of(spec), *bound, limit))


def resolve(store: Store, reference: str) -> Run:
    """A run id, a unique prefix of one, `latest` or `previous`."""
    if reference in ("latest", "previous"):
        found = latest(store, 2)[reference == "previous" :]
        if not found and store.value("SELECT 1 FROM monitors"):
            raise UsageError(
                f"There is no {reference} run in {store.path}, apart from a monitor's rounds.",
                "Name a round by its id, which `tui-eval runs` lists, or start `tui-eval run`.",
            )
        if not found:
            raise UsageError(
                f"There is no {reference} run in {store.path}.", "Start one with `tui-eval run`."
            )
        return found[0]
    found = _runs(store, store.execute(f"{_RUN} WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2", reference))
    dropped = "SELECT number FROM rounds WHERE substr(run_id, 1, length(?1)) = ?1"
    if reference and not found and (number := store.value(dropped, reference)):
        raise UsageError(
            f"Run {reference} was round {number:,} of a monitor, and its evidence has been dropped.",
            "Only its outcomes are kept. `tui-eval runs` lists the runs that can be opened.",
        )
    if len(found) != 1 or not reference:
        what = f"More than one run starts with {reference!r}." if found else f"There is no run {reference!r}."
        raise UsageError(what, "`tui-eval runs` lists them.")
    return found[0]


def summary(store: Store, run: Run) -> Summary:
    if cached := store.value("SELECT summary FROM runs WHERE key = ?", run.key):
        return msgspec.json.decode(cached, type=Summary)
    return summarise(run, cases.rows(store, run.key))


def summarise(run: Run, rows: Iterable[CaseRow]) -> Summary:
    return decide(run.spec, run.versions, Tally(rows))


def settle(store: Store, key: int) -> Summary:
    """Keeps the verdict beside the run, so that history need not read every case."""
    with store.writing():
        rows = [with_exposures_counted(store, key, row) for row in cases.rows(store, key)]
        decided = summarise(get(store, key), rows)
        store.execute("UPDATE runs SET summary = ? WHERE key = ?", encode(decided), key)
        return decided


def set_versions(store: Store, key: int, versions: Versions) -> None:
    with store.writing():
        store.revise(key)
        store.execute("UPDATE runs SET versions = ? WHERE key = ?", encode(versions), key)


def setup(store: Store, key: int) -> Setup:
    return msgspec.json.decode(store.value("SELECT setup FROM runs WHERE key = ?", key), type=Setup)


def set_setup(store: Store, key: int, made_with: Setup) -> None:
    store.execute("UPDATE runs SET setup = ? WHERE key = ?", encode(made_with), key)


def note_judging(store: Store, key: int, judging: Judging) -> None:
    """So that the manifest of a run that other judges took up says so."""
    with store.writing():
        stored = setup(store, key)
        if (evaluator := stored.evaluator) is None:
            return
        if not evaluator.judging.models:
            evaluator = replace(evaluator, judging=judging)
        known = (evaluator.judging, *evaluator.rejudged_with)
        if not any(
            replace(each, rubrics=each.rubrics | judging.rubrics) == each and each.models == judging.models
            for each in known
        ):
            evaluator = replace(evaluator, rejudged_with=(*evaluator.rejudged_with, judging))
        set_setup(store, key, replace(stored, evaluator=evaluator))


def note_masking(store: Store, key: int, added_under: Declarations | None) -> None:
    """For when results are added to a run. It then remembers only what all of them were masked under."""
    with store.writing():
        stored = setup(store, key)
        if stored.masked_under is None:
            return
        entries = stored.masked_under.entries
        if added_under is None:
            set_setup(store, key, replace(stored, masked_under=None))
        elif (common := tuple(filter(set(added_under.entries).__contains__, entries))) != entries:
            set_setup(store, key, replace(stored, masked_under=Declarations(entries=common)))


def set_spec(store: Store, key: int, spec: RunSpec) -> None:
    store.execute("UPDATE runs SET spec = ?, summary = NULL WHERE key = ?", encode(spec), key)


def announce(store: Store, key: int, message: str) -> bool:
    """False if the webhook has been told this already, by any process."""
    sql = "UPDATE runs SET announced = ?1 WHERE key = ?2 AND announced IS NOT ?1"
    return bool(store.execute(sql, message, key).rowcount)


def webhook_error(store: Store, key: int) -> str | None:
    error: str | None = store.value("SELECT webhook_error FROM runs WHERE key = ?", key)
    return error


def set_webhook_error(store: Store, key: int, error: str | None) -> None:
    store.execute("UPDATE runs SET webhook_error = ? WHERE key = ?", error, key)


def set_stop_reason(store: Store, key: int, reason: str | None) -> None:
    store.execute("UPDATE runs SET stop_reason = ? WHERE key = ?", reason, key)


def spend(store: Store, run: int | None = None) -> list[Spend]:
    """Of one run, or of all runs with the newest first."""
    sql = """SELECT id, day, nullif(judge, ''), calls, input_tokens, output_tokens, cost, unpriced
        FROM spend JOIN runs ON key = run"""
    found = store.execute(f"{sql} WHERE run = ?", run) if run else store.execute(f"{sql} {_NEWEST_FIRST}")
    return [Spend(**dict(zip(Spend.__struct_fields__, row, strict=True))) for row in found]


def total_cost(items: Sequence[Spend]) -> Cost:
    def total(party: str) -> float | None:
        some = [item for item in items if item.party == party]
        if not some or any(item.unpriced for item in some):
            return None
        return round(sum(item.cost for item in some), 9)

    return Cost(
        judges=total("judges"),
        agent=total("agent"),
        simulator=total("simulator"),
        known=round(sum(item.cost for item in items), 9),
        unpriced=sum(item.unpriced for item in items),
    )


def cost(store: Store, run: int) -> Cost:
    return total_cost(spend(store, run))
