"""Finds the cases that already failed on a run's build, so that running them until they pass does not ship."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tui_eval.checks.masks import same_but_masked
from tui_eval.model.build import known_build, same_build
from tui_eval.model.manifest import Subject
from tui_eval.model.result import CaseInfo, EarlierFailure, Standing
from tui_eval.model.run import Run, RunSpec, Versions, is_version
from tui_eval.redaction import MARK
from tui_eval.store import runs
from tui_eval.store.database import Store, encode

_RUNS_OF_BUILDS = """SELECT key, id, spec, versions, json_extract(setup, '$.subject') FROM runs
    WHERE build IN (SELECT value FROM json_each(?)) AND key != ? ORDER BY position, key"""
# Each part reads few rows, however many cases have passed on the build.
_DECISIONS = """SELECT run, id, info, body, standing FROM cases JOIN scenarios ON scenarios.key = scenario
    WHERE cases.key IN (
        SELECT key FROM cases
            WHERE ((outcome = 'FAIL' AND (blame = 'agent' OR root_cause = 'tenant_mismatch')) OR root_cause = 'fail_lifted')
            AND run IN (SELECT value FROM json_each(?1))
        UNION SELECT case_key FROM events CROSS JOIN cases ON cases.key = case_key
            WHERE type = 'review' AND outcome = 'PASS' AND run IN (SELECT value FROM json_each(?1))
        UNION SELECT key FROM cases WHERE outcome = 'PASS' AND run IN (SELECT value FROM json_each(?2)))"""
_WAITING = """SELECT id, body FROM cases JOIN scenarios ON scenarios.key = scenario
    WHERE cases.key IN (SELECT case_key FROM jobs WHERE run = ?)"""


class _OtherRun(NamedTuple):
    """Another run of the same build."""

    order: int
    id: str
    spec: RunSpec

    @property
    def asked_in(self) -> str:
        """The id of the run that got the agent's answers."""
        return self.spec.origin.replays or self.id


def note_failures(store: Store, run: Run) -> Run:
    """Stores with the run which of its waiting cases have failed before, and returns the run."""
    found = earlier_failures(store, run, _waiting(store, run.key))
    if not found:
        return run
    with store.writing():
        spec = runs.get(store, run.key).spec.with_failures(found)
        runs.set_spec(store, run.key, spec)
    return replace(run, spec=spec)


def _waiting(store: Store, run: int) -> Iterator[tuple[str, str]]:
    yield from store.execute(_WAITING, run)


def later_failures(store: Store, run: Run) -> dict[str, EarlierFailure]:
    """By case id, the failures that runs after this one have found on its build."""
    sql = "SELECT id, body FROM cases JOIN scenarios ON scenarios.key = scenario WHERE run = ?"
    found = earlier_failures(store, run, store.execute(sql, run.key).fetchall())
    later = {run_id for (run_id,) in store.execute("SELECT id FROM runs WHERE key > ?", run.key)}
    return {case_id: failure for case_id, failure in found.items() if failure.run in later}


def earlier_failures(
    store: Store, run: Run, scenarios: Iterable[tuple[str, str]]
) -> dict[str, EarlierFailure]:
    """By case id, the failures that stand against `scenarios`, each of which is a case's id and stored text."""
    others = _other_runs(store, run)
    rechecks = [key for key, other in others.items() if other.spec.origin.replays]
    decisions: defaultdict[str, list[tuple[str, _OtherRun, Standing]]] = defaultdict(list)
    for key, case_id, info, text, standing in store.execute(
        _DECISIONS, encode(list(others)), encode(rechecks)
    ):
        kind = msgspec.json.decode(info, type=CaseInfo).kind
        if others[key].spec.targets.get(kind) == run.spec.targets.get(kind):
            decisions[case_id].append((text, others[key], msgspec.json.decode(standing, type=Standing)))
    if not decisions:
        return {}
    order = {other.id: other.order for other in others.values()}
    found = {}
    for case_id, text in scenarios:
        same = [
            (other, standing) for its, other, standing in decisions.get(case_id, ()) if _same_case(its, text)
        ]
        if failure := _open_failure(same, order, run.spec.origin.replays):
            found[case_id] = failure
    return found


def _same_case(one: str, other: str) -> bool:
    """A scenario that came in an export may have more masks than the one that was stored here."""
    if one == other:
        return True
    first = msgspec.json.decode(one)
    second = msgspec.json.decode(other)
    masks = one.count(MARK) - other.count(MARK)
    if masks > 0:
        return same_but_masked(first, second)
    return masks < 0 and same_but_masked(second, first)


def _other_runs(store: Store, run: Run) -> dict[int, _OtherRun]:
    """By key, the other runs of this run's build whose failures count."""
    own = (run.versions, runs.setup(store, run.key).subject)
    build = known_build(*own)
    if build is None or not run.spec.origin.counts_as_try:
        return {}
    stored = store.execute("SELECT DISTINCT build FROM runs WHERE build IS NOT NULL")
    spellings = [each for (each,) in stored if is_version(build, each)]
    others = {}
    for order, row in enumerate(store.execute(_RUNS_OF_BUILDS, encode(spellings), run.key)):
        key, run_id, spec, versions, subject = row
        theirs = (
            msgspec.json.decode(versions, type=Versions),
            msgspec.json.decode(subject or "{}", type=Subject),
        )
        other = _OtherRun(order, run_id, msgspec.json.decode(spec, type=RunSpec))
        if other.spec.origin.counts_as_try and same_build(own, theirs):
            others[key] = other
    return others


def _open_failure(
    decisions: Iterable[tuple[_OtherRun, Standing]], order: Mapping[str, int], replayed: str | None
) -> EarlierFailure | None:
    """The failure that stands since a review last passed the case. A recheck decides its own answers afresh."""
    oldest_first = sorted(decisions, key=lambda each: (order.get(each[0].asked_in, -1), each[0].order))
    failures: dict[str, EarlierFailure] = {}
    for other, standing in oldest_first:
        # Asking the same judges until they relent is another way of trying until green.
        if standing.finding.outcome == "FAIL" or "fail_lifted" in standing.finding.causes:
            harmful = bool(standing.side_effects or standing.exposures)
            failures[other.asked_in] = EarlierFailure(run=other.id, harmful=harmful)
        elif standing.reviewed:
            failures.clear()
        else:
            failures.pop(other.asked_in, None)
    remaining = (failure for asked_in, failure in reversed(failures.items()) if asked_in != replayed)
    return max(remaining, key=lambda failure: failure.harmful, default=None)
