"""What judgements and reviews make of one attempt."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from tui_eval.model.causes import finding
from tui_eval.model.result import Attempt, Finding, Judgement, Review
from tui_eval.model.text import one_line


@dataclass
class AttemptState:
    """One attempt, as its judgements and reviews have left it. It has no finding while it awaits judges."""

    attempt: Attempt
    found: Finding | None
    judgement: Judgement | None = None
    failed_under: set[str] = field(default_factory=set)
    """The panels of judges that have failed this attempt."""
    review: Finding | None = None

    @property
    def reviewed(self) -> bool:
        """Whether a review decides it. One that the judges have since contradicted is only a WARN."""
        return self.review is not None and self.review.outcome != "WARN"

    @property
    def in_force(self) -> Finding | None:
        return self.review or self.found

    @property
    def open_to_review(self) -> bool:
        return (
            self.attempt.finding.outcome in ("PASS", "WARN")
            and self.found is not None
            and self.found.outcome != "ERROR"
        )

    @property
    def awaits_audit(self) -> bool:
        ruled = self.judgement is not None and self.judgement.finding.outcome != "JUDGE_ERROR"
        return self.attempt.audited and not ruled

    def take_review(self, review: Review) -> None:
        self.review = _reviewed(review) if self.open_to_review else None

    def judge(self, judgement: Judgement) -> None:
        new = judgement.finding
        old = self.found
        if self.attempt.audited:
            self._take_audit(judgement)
            return
        if self.attempt.judged != "required":
            self.judgement = judgement
            return
        if old and old.outcome == "ERROR":
            return
        # A judge that breaks does not erase the verdict that an earlier judge gave.
        if old and old.outcome != "JUDGE_ERROR" and new.outcome == "JUDGE_ERROR":
            return
        if new.outcome == "FAIL":
            if self.review and self.review.outcome == "PASS" and not self.failed_under:
                reason = f"judged FAIL after a review had passed it: {new.reason}"
                self.review = finding("aggregation", "failed_after_review", reason)
            self.failed_under.add(judgement.panel)
        elif judgement.panel in self.failed_under:
            new = finding("aggregation", "fail_lifted", f"judged FAIL, then {new.outcome} by the same judges")
        self.found = _with_warning(new, self.attempt.finding)
        self.judgement = judgement

    def _take_audit(self, judgement: Judgement) -> None:
        """The failure stands unless the judges blame the simulated user. Their first ruling is final."""
        if self.awaits_audit:
            self.judgement = judgement
            self.found = judgement.finding if judgement.finding.blame == "simulator" else self.attempt.finding


def _with_warning(judged: Finding, checked: Finding) -> Finding:
    """Judges see only the answer, so they cannot lift a warning from the checks."""
    if checked.outcome != "WARN" or judged.outcome not in ("PASS", "WARN"):
        return judged
    return replace(checked, causes=(*checked.causes, *judged.causes))


def _reviewed(review: Review) -> Finding:
    reason = f"{review.author}: {one_line(review.reason, 2000)}"
    if review.verdict == "FAIL":
        return finding("aggregation", "review_failed", reason)
    return Finding(outcome="PASS", stage="aggregation", reason=f"passed in review by {reason}")
