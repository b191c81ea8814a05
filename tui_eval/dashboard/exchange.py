"""The one question and answer that stand for a case where there is no room for its conversation."""

from typing import NamedTuple

from tui_eval.model.result import CaseRow
from tui_eval.presentation.cases import has_trace
from tui_eval.store import evidence
from tui_eval.store.database import Store


class Exchange(NamedTuple):
    """A message and the answer to that same message."""

    asked: str
    answer: str | None = None
    turn: int = 1
    turns: int = 1


def telling_exchange(store: Store, row: CaseRow) -> Exchange:
    """That of the turn that went wrong, or else of the last, in the attempt that decides the case."""
    if row.standing is None or not has_trace(row):
        return Exchange(row.info.question)
    trace = evidence.of_attempt(store, row.key, row.standing.attempt).trace
    if trace is None or not trace.turns:
        return Exchange(row.info.question)
    step = row.standing.finding.step
    count = len(trace.turns)
    number = min(step.turn, count) if step else count
    turn = trace.turns[number - 1]
    return Exchange(turn.user if count > 1 else row.info.question, turn.answer, number, count)
