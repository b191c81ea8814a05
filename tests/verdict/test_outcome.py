import pytest

from tui_eval.model.causes import finding
from tui_eval.model.result import Attempt, Finding, Judgement, Review
from tui_eval.verdict.outcome import review_obstacle, standing

FINDINGS = {
    "PASS": Finding(outcome="PASS", stage="aggregation"),
    "FAIL": finding("semantic_judge", "unfaithful_answer", ""),
    "WARN": finding("aggregation", "judges_split", ""),
    "ERROR": finding("agent_runtime", "timeout", ""),
    "JUDGE_ERROR": finding("semantic_judge", "judge_invalid", ""),
}


def history(story):
    """`run` awaits judges, `run:X` ends in the checks, `X` is a judgement and `X*` one by other judges."""
    events, number = [], 0
    for word in story.split():
        kind, _, outcome = word.partition(":")
        if kind in ("run", "repeat", "optional"):
            number += 1
            judged = "no" if outcome else "optional" if kind == "optional" else "required"
            repeat = 2 if kind == "repeat" else 1
            events.append(
                Attempt(
                    number=number, repeat=repeat, at=0, finding=FINDINGS[outcome or "PASS"], judged=judged
                )
            )
        elif kind == "review":
            events.append(Review(at=0, author="someone", verdict=outcome, reason="read it"))
        else:
            found = FINDINGS[word.rstrip("*")]
            events.append(
                Judgement(attempt=number, series=1, at=0, finding=found, panel=str(word.endswith("*")))
            )
    return events


@pytest.mark.parametrize(
    ("story", "outcome"),
    [
        ("run", None),
        ("run JUDGE_ERROR PASS", "PASS"),
        ("run WARN PASS", "PASS"),
        ("run PASS FAIL", "FAIL"),
        ("run FAIL PASS", "WARN"),
        ("run FAIL PASS PASS PASS", "WARN"),
        ("run FAIL PASS*", "PASS"),
        ("run FAIL WARN* PASS", "WARN"),
        ("run FAIL JUDGE_ERROR", "FAIL"),
        ("run PASS JUDGE_ERROR", "PASS"),
        ("run ERROR PASS", "ERROR"),
        ("run:ERROR run:PASS", "PASS"),
        ("run:ERROR run", "ERROR"),
        ("run:FAIL run:PASS", "FAIL"),
        ("run:FAIL run:ERROR", "FAIL"),
        ("run:PASS run:ERROR", "ERROR"),
        ("run WARN run PASS", "WARN"),
        ("run JUDGE_ERROR run PASS", "PASS"),
        ("run WARN review:PASS", "PASS"),
        ("run FAIL review:PASS FAIL", "PASS"),
        ("run PASS review:FAIL run PASS", "FAIL"),
        ("run WARN review:PASS review:FAIL", "FAIL"),
        ("run WARN review:PASS run FAIL", "FAIL"),
        ("run:FAIL review:PASS", "FAIL"),
        ("run:ERROR review:PASS", "ERROR"),
        ("optional FAIL", "PASS"),
        ("optional JUDGE_ERROR", "PASS"),
    ],
)
def test_outcome_in_force(story, outcome):
    decided = standing(history(story))
    assert (decided and decided.finding.outcome) == outcome


@pytest.mark.parametrize(
    ("story", "outcome"),
    [
        ("run:PASS", None),
        ("run:FAIL", "FAIL"),
        ("run:PASS repeat:PASS", "PASS"),
        ("run:ERROR repeat:PASS", "ERROR"),
        ("run:ERROR repeat:PASS run:PASS", "PASS"),
        ("run:PASS repeat:FAIL", "FAIL"),
    ],
)
def test_every_repeat_counts(story, outcome):
    decided = standing(history(story), repeats=2)
    assert (decided and decided.finding.outcome) == outcome


def test_fail_then_pass_is_flaky():
    assert standing(history("run:FAIL run:PASS")).flaky
    assert not standing(history("run:FAIL run:FAIL")).flaky


@pytest.mark.parametrize(
    ("story", "word"),
    [("run", "unfinished"), ("run:FAIL", "check"), ("run:FAIL run PASS", "check"), ("run:ERROR", "ERROR")],
)
def test_what_a_review_cannot_decide(story, word):
    assert word in review_obstacle(history(story))
    assert review_obstacle(history("run:ERROR run WARN")) is None
