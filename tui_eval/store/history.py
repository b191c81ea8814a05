"""Questions about a whole run that need not decode its every case."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tui_eval.model.result import Outcome
from tui_eval.store.database import Store, encode

_MARK = "SELECT id, outcome, root_cause FROM cases WHERE run = ?"
_VERSION = "json_extract(versions, '$.seen[0]')"
_EACH_RUN = "FROM json_each(?) AS given JOIN runs ON runs.key = given.value ORDER BY given.key"


class Mark(NamedTuple):
    """What the matrix knows about one case in one run."""

    id: str
    outcome: Outcome | None
    root_cause: str | None


class CaseCost(NamedTuple):
    """What one case spent on the judges, the agent and the simulated user."""

    key: int
    id: str
    judges: float | None
    agent: float | None
    simulator: float | None
    unpriced: int
    """Judge calls that `judges` does not cover."""


def case_definition(store: Store, run: int, case_id: str) -> str | None:
    """The fingerprint that a case had in a run, if it was in it."""
    sql = """SELECT json_extract(info, '$.definition') FROM scenarios JOIN cases ON scenarios.key = scenario
        WHERE run = ? AND id = ?"""
    found: str | None = store.value(sql, run, case_id)
    return found


def outcomes(store: Store, run: int) -> dict[str, Outcome | None]:
    """By case id."""
    return dict(store.execute("SELECT id, outcome FROM cases WHERE run = ?", run))


def jobs_left(store: Store, run: int) -> int:
    return int(store.value("SELECT count(*) FROM jobs WHERE run = ?", run))


def costliest_cases(store: Store, run: int, limit: int) -> list[CaseCost]:
    """Over all of a case's attempts and judgings, the dearest first."""
    sql = """SELECT key, id, judge_cost, agent_cost, simulator_cost, unpriced FROM cases WHERE run = ?
        ORDER BY coalesce(judge_cost, 0) + coalesce(agent_cost, 0) + coalesce(simulator_cost, 0) DESC,
        key LIMIT ?"""
    return [CaseCost(*row) for row in store.execute(sql, run, limit)]


def recent_failures(store: Store, target: str, run_count: int) -> set[str]:
    """The ids of the cases that failed in any of the target's latest runs."""
    sql = """SELECT id FROM cases WHERE outcome = 'FAIL'
        AND run IN (SELECT key FROM runs WHERE target = ? ORDER BY position DESC LIMIT ?)"""
    return {case_id for (case_id,) in store.execute(sql, target, run_count)}


def run_keys(store: Store) -> list[int]:
    """Newest first."""
    return [key for (key,) in store.execute("SELECT key FROM runs ORDER BY position DESC, key DESC")]


def keys_alike(store: Store, run: int) -> list[int]:
    """The runs with this one's target and selection, oldest first."""
    sql = (
        "SELECT key FROM runs WHERE lineage = (SELECT lineage FROM runs WHERE key = ?) ORDER BY position, key"
    )
    return [key for (key,) in store.execute(sql, run)]


def run_id(store: Store, run: int) -> str | None:
    found: str | None = store.value("SELECT id FROM runs WHERE key = ?", run)
    return found


def version(store: Store, run: int) -> str | None:
    found: str | None = store.value(f"SELECT {_VERSION} FROM runs WHERE key = ?", run)
    return found


def revisions(store: Store, run_keys: Sequence[int]) -> list[tuple[int, int]]:
    """The key and the revision of each of these runs, in the order given."""
    return list(store.execute(f"SELECT runs.key, revision {_EACH_RUN}", encode(run_keys)))


def deploys(store: Store, run_keys: Sequence[int]) -> list[int]:
    """The places among these runs at which the target reports another version than it last did."""
    found = store.execute(f"SELECT given.key, {_VERSION} {_EACH_RUN}", encode(run_keys))
    known = [(place, reported) for place, reported in found if reported]
    return [place for (_, before), (place, after) in pairwise(known) if after != before]


def marks(store: Store, run: int, since: int) -> list[Mark]:
    """The cases that changed after revision `since`, in the suite's order."""
    return [Mark(*row) for row in store.execute(f"{_MARK} AND revision > ? ORDER BY +key", run, since)]


def mark(store: Store, run: int, case_id: str) -> Mark | None:
    found = store.execute(f"{_MARK} AND id = ?", run, case_id).fetchone()
    return Mark(*found) if found else None


def latencies(store: Store, run: int, limit: int) -> list[float]:
    """The agent's seconds in the first cases by id, so that every run of a large suite times the same ones."""
    sql = """SELECT json_extract(standing, '$.agentSeconds'), outcome FROM cases WHERE run = ?
        ORDER BY id LIMIT ?"""
    found = store.execute(sql, run, limit)
    return [seconds for seconds, outcome in found if seconds is not None and outcome != "ERROR"]
