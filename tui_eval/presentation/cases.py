"""The words and marks for a case, and the order in which problems are shown."""

from collections.abc import Mapping
from typing import NamedTuple

from tui_eval.model.causes import CAUSE_ORDER, CAUSES
from tui_eval.model.result import STAGES, WORST_FIRST, CaseRow, Stage, Standing, TrialCount
from tui_eval.model.run import Run
from tui_eval.verdict.change import Change
from tui_eval.verdict.gates import allowed
from tui_eval.verdict.tally import classify

MARKS = {
    "PASS": "✓",
    "FAIL": "✗",
    "WARN": "?",
    "ERROR": "!",
    "JUDGE_ERROR": "~",
    "SHIP": "✓",
    "BLOCK": "✗",
    "HOLD": "!",
    "RUNNING": "●",
    "STARTING": "●",
    "HEALTHY": "✓",
    "DEGRADED": "!",
    "FAILING": "✗",
    "DOWN": "✗",
    "STALE": "?",
    "TARGET DOWN": "✗",
}
"""For each outcome, verdict and state, so that colour is never needed."""
STAGE_NAMES: dict[Stage, str] = dict(
    zip(STAGES, ("Setup", "Golden", "Agent", "Checks", "Judges", "Verdict"), strict=True)
)
_ENDINGS = {
    "truncated": "The answer was cut off at the length limit",
    "aborted": "The turn was aborted",
    "provider_error": "The turn ended in a provider error",
    "unfinished": "The turn never finished",
}


def ending_in_words(ending: str) -> str | None:
    """None for a turn that ended as it should."""
    return _ENDINGS.get(ending)


def remarks(standing: Standing | None) -> list[str]:
    """What a reader must know beside the outcome."""
    if standing is None:
        return []
    applies = {"flaky": standing.flaky, "reviewed": standing.reviewed, "write held back": standing.held_back}
    noted = [remark for remark in applies if applies[remark]]
    return [trials_in_words(standing.trials), *noted] if standing.trials else noted


def trials_in_words(count: TrialCount) -> str:
    """Such as "4 of 5 passed". What was needed is added unless that says it all."""
    wanted = count.wanted
    passed = f"{count.passed} of {count.finished} passed"
    if (count.passed, count.finished) == (wanted.needed, wanted.trials):
        return passed
    return f"{passed}, {wanted.needed} of {wanted.trials} needed"


def has_trace(row: CaseRow) -> bool:
    """An artifact has no trace to show, although runs in database format 1 stored an empty turn for it."""
    return row.info.kind != "artifact"


class Severity(NamedTuple):
    """A sort key that puts the worst case first."""

    excused: bool
    unexposed: bool
    no_side_effect: bool
    outcome: int
    stability: str
    seen_before: bool
    cause: int

    @property
    def harmful(self) -> bool:
        return not (self.unexposed and self.no_side_effect)


def severity(run: Run, row: CaseRow, change: Change | None) -> Severity:
    """Harm comes first, then other problems, those that the gate allows, unfinished cases and passes."""
    if row.standing is None:
        return Severity(True, True, True, WORST_FIRST.index("PASS"), "", True, 0)
    found = row.standing.finding
    if found.outcome == "PASS":
        return Severity(True, True, True, len(WORST_FIRST), "", True, 0)
    return Severity(
        excused=allowed(classify(row), run.spec.gate),
        unexposed=not row.standing.exposures,
        no_side_effect=not row.standing.side_effects,
        outcome=WORST_FIRST.index(found.outcome),
        stability=row.info.stability,
        seen_before=change != "regressed",
        cause=CAUSE_ORDER[found.causes[0]],
    )


def causes_in_order(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    """Root causes with their numbers of cases: those with the gravest outcome first, then the commonest."""

    def order(code: str) -> tuple[int, int, int]:
        return WORST_FIRST.index(CAUSES[code].outcome), -counts[code], CAUSE_ORDER[code]

    return [(code, counts[code]) for code in sorted(counts, key=order) if counts[code]]
