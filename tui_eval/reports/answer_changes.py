"""A case's answers beside those that it got in the baseline."""

from itertools import zip_longest
from typing import NamedTuple

from tui_eval.model.result import CaseDetail, Outcome
from tui_eval.model.run import Run
from tui_eval.presentation.cases import has_trace
from tui_eval.presentation.word_changes import MOST_CHARACTERS, Stretch, start_of_comparison, word_changes
from tui_eval.store import cases
from tui_eval.store.database import Store

_MOST_ANSWERS = 10


class ChangedAnswer(NamedTuple):
    """The answer of one turn, where it is not the baseline's."""

    turn: int
    stretches: list[Stretch]
    is_cut: bool


class AnswerChanges(NamedTuple):
    """What became of a case's answers since the baseline."""

    outcome_before: Outcome | None
    scenario_edited: bool
    changed_count: int
    first_changed: list[ChangedAnswer]


def answer_changes(store: Store, baseline: Run, now: CaseDetail) -> AnswerChanges | None:
    """None unless both runs have a trace of the case, with an answer in at least one."""
    row = cases.find(store, baseline.key, now.row.info.id)
    if row is None or now.evidence.trace is None or not has_trace(row):
        return None
    before = cases.detail(store, row.key).evidence.trace
    if before is None:
        return None
    answers = ([turn.answer or "" for turn in trace.turns] for trace in (before, now.evidence.trace))
    pairs = list(zip_longest(*answers, fillvalue=""))
    if not any(map(any, pairs)):
        return None
    changed = [(turn, old, new) for turn, (old, new) in enumerate(pairs, 1) if old != new]
    return AnswerChanges(
        outcome_before=row.outcome,
        scenario_edited=row.info.definition != now.row.info.definition,
        changed_count=len(changed),
        first_changed=[_changed(*each) for each in changed[:_MOST_ANSWERS]],
    )


def _changed(turn: int, before: str, after: str) -> ChangedAnswer:
    start = start_of_comparison(before, after)
    end = start + MOST_CHARACTERS
    is_cut = start > 0 or max(len(before), len(after)) > end
    return ChangedAnswer(turn, word_changes(before[start:end], after[start:end]), is_cut)
