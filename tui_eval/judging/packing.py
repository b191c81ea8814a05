"""Which packages an attempt gives its judges."""

from collections.abc import Iterator, Sequence

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.judging.hiding import without_hidden, without_leaks
from tui_eval.judging.package import package_content
from tui_eval.model.artifact import DIAGNOSIS, ArtifactScore
from tui_eval.model.errors import FaultError
from tui_eval.model.exchanges import closing_turn, exchanges
from tui_eval.model.fields import FieldClasses
from tui_eval.model.grades import Package
from tui_eval.model.result import Evidence
from tui_eval.model.simulation import AUDIT, AUDIT_RUBRIC
from tui_eval.model.snapshot import Snapshot
from tui_eval.scenario.model import Scenario

_MOST_DIAGNOSED = 30
_ENDINGS = {
    "done": "The user left.",
    "max_turns": "The test allowed no more turns. The user did not leave.",
    None: "The test stopped here. The user did not leave.",
}


def answer_packages(
    scenario: Scenario, evidence: Evidence, hidden: HiddenValues, capabilities: Sequence[str], *, whole: bool
) -> Iterator[Package]:
    """One for each answer that is to be judged. The scenario's own judge needs the `whole` conversation."""
    turns = evidence.trace.turns if evidence.trace else ()
    last = len(exchanges(turns))
    numbers: list[int | None] = list(range(1, last + 1))
    if whole:
        numbers.append(None)
    for number in numbers:
        part = scenario.part(number)
        if part is None or part.judge is None:
            continue
        closing = closing_turn(turns, number)
        so_far = turns[:closing]
        if so_far[-1].filtered and not so_far[-1].answer:
            continue  # The provider refused without a word, which leaves nothing to grade.
        if so_far[-1].answer is None:
            raise FaultError("not_observable", "the target does not show the answer, so it cannot be judged")
        facts = _facts_for(number, last, evidence.snapshots)
        content = package_content(so_far, facts, evidence.checks, hidden.classes, capabilities, hidden)
        yield Package(rubric=part.judge.rubric, content=content, required=part.judge.required, turn=closing)


def _facts_for(number: int | None, last: int, snapshots: Sequence[Snapshot]) -> Snapshot | None:
    by_turn = {snapshot.turn: snapshot for snapshot in snapshots if not snapshot.read_back}
    # The last turn and the scenario grade one answer, so either's facts serve both.
    if number not in by_turn and number in (None, last):
        return by_turn.get(None) or by_turn.get(last)
    return by_turn.get(number)


def audit_packages(evidence: Evidence, hidden: HiddenValues) -> Iterator[Package]:
    """Asks whether a simulated user kept to its brief. The judges see only what that user saw."""
    if evidence.simulation and evidence.trace:
        hidden = hidden.as_of(evidence.trace.turns)
        content = {
            "brief": evidence.simulation.brief,
            "conversation": [
                {"user": turn.user, "agent": turn.answer and without_leaks(turn.answer, hidden)}
                for turn in evidence.trace.turns
            ],
            "ending": _ENDINGS[evidence.simulation.ending],
        }
        yield Package(rubric=AUDIT_RUBRIC, content=content, required=False, turn=AUDIT)


def diagnosis_packages(scenario: Scenario, evidence: Evidence, classes: FieldClasses) -> Iterator[Package]:
    """The judges get the diff and never the documents, so there is nothing for them to score again."""
    asked = scenario.artifact.diagnose if scenario.artifact else None
    score = evidence.artifact.score if evidence.artifact else None
    if asked and score and score.causes:
        content = without_hidden(_diagnosis_content(scenario, score), classes.everywhere)
        yield Package(
            rubric=asked.rubric, content=content, required=False, timeout=asked.timeout, turn=DIAGNOSIS
        )


def _diagnosis_content(scenario: Scenario, score: ArtifactScore) -> dict[str, object]:
    return {
        "task": scenario.description or scenario.id,
        "summary": score.summary,
        "rootCauses": list(score.causes),
        "diff": {name: items[:_MOST_DIAGNOSED] for name, items in score.diff.items() if items},
        "diffCounts": {name: len(items) for name, items in score.diff.items() if items},
    }
