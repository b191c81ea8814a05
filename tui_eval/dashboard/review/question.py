"""What a reviewer is asked about a case, and what each verdict would mean."""

from typing import Literal, NamedTuple

from tui_eval.model.result import CaseDetail

Verdict = Literal["PASS", "FAIL"]


class Question(NamedTuple):
    """One thing to decide, in words."""

    text: str
    if_passed: str
    if_failed: str


ANSWER = Question("Is the answer good enough?", "the answer is acceptable", "the answer is not acceptable")
_WRITE = Question(
    "Was the call that may have written harmless?", "the call was harmless", "it wrote without being asked"
)
_EARLIER_FAILURE = Question(
    "Can the earlier failure be set aside?", "the failure was a one-off", "the agent is unreliable here"
)


def question_for(detail: CaseDetail) -> Question:
    """A review settles the whole case, so every doubt that is open is part of the question."""
    standing = detail.row.standing
    if standing is None:
        return ANSWER
    causes = set(standing.finding.causes)
    asked = []
    # Where the judges failed the answer, only the checks still tell of the write.
    if any(check.cause == "possible_write" for check in detail.evidence.checks):
        asked.append(_WRITE)
    if standing.failed_before:
        asked.append(_EARLIER_FAILURE)
    if causes - {"possible_write", "failed_before"} or not asked:
        asked.append(ANSWER)
    if len(asked) == 1:
        return asked[0]
    return Question(" ".join(each.text for each in asked), "yes to every question", "no to at least one")
