"""Questions about a whole run that need not decode its every case."""

from typing import Literal, NamedTuple

import msgspec

from tui_eval.model.monitor import Round
from tui_eval.model.result import Outcome
from tui_eval.store.database import Store

_MARK = "SELECT id, outcome, root_cause FROM cases WHERE run = ?"


class _RoundVersion(msgspec.Struct):
    """A round without its outcomes, which are slow to decode."""

    version: str | None = None


_ROUND_VERSION = msgspec.json.Decoder(_RoundVersion)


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


def cases_with(store: Store, run: int, harm: Literal["sideEffects", "exposures"]) -> set[str]:
    """The ids of the run's cases that did this kind of harm."""
    sql = "SELECT id FROM cases WHERE run = ? AND outcome != 'PASS' AND json_extract(standing, ?)"
    return {case_id for (case_id,) in store.execute(sql, run, f"$.{harm}")}


def jobs_left(store: Store, run: int) -> int:
    return int(store.value("SELECT count(*) FROM jobs WHERE run = ?", run))


def progress(store: Store, run: int) -> tuple[int, int]:
    """How many of a run's cases have an outcome, and how many there are."""
    done, total = store.execute("SELECT count(outcome), count(*) FROM cases WHERE run = ?", run).fetchone()
    return done, total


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
    found: str | None = store.value("SELECT json_extract(versions, '$.seen[0]') FROM runs WHERE key = ?", run)
    return found


def run_key(store: Store, run: str | None) -> int | None:
    found: int | None = store.value("SELECT key FROM runs WHERE id = ?", run)
    return found


def revision(store: Store, run: int) -> int:
    return int(store.value("SELECT revision FROM runs WHERE key = ?", run))


def numbered_round(store: Store, monitor: int, number: int) -> Round:
    return msgspec.json.decode(_round_body(store, monitor, number), type=Round)


def round_version(store: Store, monitor: int, number: int) -> str | None:
    return _ROUND_VERSION.decode(_round_body(store, monitor, number)).version


def _round_body(store: Store, monitor: int, number: int) -> str:
    body = store.value("SELECT body FROM rounds WHERE monitor = ? AND number = ?", monitor, number)
    return store.compressor.decompress(body)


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
