"""Grades to a score and a verdict, and two judges' verdicts to one finding."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.model.causes import finding
from tui_eval.model.grades import Grade, JudgeCall, JudgeVerdict, Package
from tui_eval.model.placement import Placement
from tui_eval.model.result import Finding

if TYPE_CHECKING:
    from tui_eval.model.rubric import Rubric

POINTS: dict[Grade, int] = {"GOOD": 10, "PARTIAL": 5, "BAD": 0}
_UNKNOWN_SOURCE = Placement(blame="tool", doubt="arguments")


def score(grades: Mapping[str, Grade], rubric: "Rubric") -> tuple[Decimal, JudgeVerdict]:
    total = sum((metric.weight * POINTS[grades[name]] for name, metric in rubric.metrics.items()), Decimal(0))
    limits = {metric.on_bad for name, metric in rubric.metrics.items() if grades[name] == "BAD"}
    if "FAIL" in limits:
        return total, "FAIL"
    if "WARN" in limits or total < rubric.pass_score:
        return total, "WARN"
    return total, "PASS"


def split(calls: Sequence[JudgeCall]) -> bool:
    """Tell whether every judge gave a verdict and the verdicts differ."""
    verdicts = {call.verdict for call in calls}
    return None not in verdicts and len(verdicts) > 1


def agree(calls: Sequence[JudgeCall], rubric: "Rubric", package: Package) -> Finding:
    """Combine the judges' verdicts in one finding. `calls` holds each judge's last reply in the last round."""
    if broken := [call for call in calls if call.verdict is None]:
        causes = [call.cause or "judge_invalid" for call in broken]
        reason = "; ".join(f"{call.title}: {call.error}" for call in broken)
        return finding("semantic_judge", causes[0], reason, *causes)
    if split(calls):
        said = ", ".join(f"{call.title} {call.verdict}" for call in calls)
        return finding("aggregation", "judges_split", f"judges still split after a second round: {said}")
    if calls[0].verdict == "PASS":
        return Finding(outcome="PASS", stage="aggregation")
    if calls[0].verdict == "WARN":
        name, weakest = min(
            calls[0].metrics.items(), key=lambda item: (POINTS[item[1].grade], -item[1].weight)
        )
        return finding("semantic_judge", "low_score", f"{name} {weakest.grade}: {weakest.reason}")
    found = _blame_failure(calls, rubric, package)
    return replace(found, step=found.step or package.answer_step)


def _blame_failure(calls: Sequence[JudgeCall], rubric: "Rubric", package: Package) -> Finding:
    graded = [
        (rubric.metrics[name].against, name, grade) for call in calls for name, grade in call.metrics.items()
    ]
    # The first BAD grade on a gating metric, for each thing that the answer was held against.
    bad: dict[str | None, str] = {}
    for against, name, grade in graded:
        if grade.gate and grade.grade == "BAD":
            bad.setdefault(against, f"{name} BAD: {grade.reason}")
    if "tool_evidence" in bad:
        return finding("semantic_judge", "unfaithful_answer", bad["tool_evidence"])
    if None in bad:
        return finding("semantic_judge", "judged_bad", bad[None])
    faithful = {grade.grade for against, _, grade in graded if against == "tool_evidence"} == {"GOOD"}
    # A tool can be blamed only if there is both a tool result and a golden fact to compare it with.
    if faithful and package.content.get("toolEvidence") and package.content.get("goldenFacts"):
        return _blame_source(package.source or _UNKNOWN_SOURCE, bad["golden_facts"])
    return finding("semantic_judge", "incorrect_answer", bad["golden_facts"])


def _blame_source(source: Placement, reason: str) -> Finding:
    cause = "faithful_but_incorrect" if source.blame == "tool" else "incorrect_answer"
    found = finding("semantic_judge", cause, reason, tool=source.tool)
    return replace(found, confidence="low" if source.doubt else "high", doubt=source.doubt, step=source.step)
