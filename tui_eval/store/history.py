"""Questions about a whole run that need not decode its every case."""

from typing import NamedTuple

from tui_eval.model.result import Outcome
from tui_eval.store.database import Store


class CaseCost(NamedTuple):
    """What one case spent on the judges, the agent and the simulated user."""

    key: int
    id: str
    judges: float | None
    agent: float | None
    simulator: float | None
    unpriced: int
    """Judge calls that `judges` does not cover."""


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
