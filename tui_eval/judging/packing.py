"""Which packages an attempt gives its judges."""

from collections.abc import Iterator, Sequence

from tui_eval.judging.hiding import without_hidden
from tui_eval.judging.package import package_content
from tui_eval.model.artifact import DIAGNOSIS, ArtifactScore
from tui_eval.model.errors import FaultError
from tui_eval.model.fields import FieldClasses
from tui_eval.model.grades import Package
from tui_eval.model.result import Evidence
from tui_eval.model.snapshot import Snapshot
from tui_eval.scenario.model import Scenario

_MOST_DIAGNOSED = 30


def answer_packages(
    scenario: Scenario, evidence: Evidence, classes: FieldClasses, capabilities: Sequence[str], *, whole: bool
) -> Iterator[Package]:
    """One for each answer that is to be judged. The scenario's own judge needs the `whole` conversation."""
    turns = evidence.trace.turns if evidence.trace else ()
    numbers: list[int | None] = list(range(1, len(turns) + 1))
    if whole:
        numbers.append(None)
    for number in numbers:
        part = scenario.part(number)
        if part is None or part.judge is None:
            continue
        so_far = turns[:number]
        if so_far[-1].filtered and not so_far[-1].answer:
            continue  # The provider refused without a word, which leaves nothing to grade.
        if so_far[-1].answer is None:
            raise FaultError("not_observable", "the target does not show the answer, so it cannot be judged")
        facts = _facts_for(number, len(turns), evidence.snapshots)
        content = package_content(so_far, facts, evidence.checks, classes, capabilities)
        yield Package(rubric=part.judge.rubric, content=content, required=part.judge.required, turn=number)


def _facts_for(number: int | None, last: int, snapshots: Sequence[Snapshot]) -> Snapshot | None:
    by_turn = {snapshot.turn: snapshot for snapshot in snapshots if not snapshot.read_back}
    # The last turn and the scenario grade one answer, so either's facts serve both.
    if number not in by_turn and number in (None, last):
        return by_turn.get(None) or by_turn.get(last)
    return by_turn.get(number)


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
