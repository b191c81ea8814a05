"""The outcome in force, derived from a case's history. Trying until green must not work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.causes import finding
from tui_eval.model.result import (
    WORST_FIRST,
    Attempt,
    EarlierFailure,
    Event,
    Finding,
    Judgement,
    Outcome,
    Review,
    Stage,
    Standing,
)


class Trial(NamedTuple):
    """What one repeat came to, and what decided it."""

    found: Finding
    attempt: Attempt
    judgement: Judgement | None


@dataclass
class _AttemptState:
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

    def judge(self, judgement: Judgement) -> None:
        new = judgement.finding
        old = self.found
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


def _with_warning(judged: Finding, checked: Finding) -> Finding:
    """Judges see only the answer, so they cannot lift a warning from the checks."""
    if checked.outcome != "WARN" or judged.outcome not in ("PASS", "WARN"):
        return judged
    return replace(checked, causes=(*checked.causes, *judged.causes))


def _replay(events: Sequence[Event]) -> list[_AttemptState]:
    """Apply a case's events in order, and return the state of each attempt."""
    states: dict[int, _AttemptState] = {}
    for event in events:
        if isinstance(event, Attempt):
            states[event.number] = _AttemptState(event, None if event.judged == "required" else event.finding)
        elif isinstance(event, Judgement):
            states[event.attempt].judge(event)
        else:
            for each in states.values():
                each.review = _reviewed(event) if each.open_to_review else None
    return [states[number] for number in sorted(states)]


def _reviewed(review: Review) -> Finding:
    reason = f"{review.author}: {review.reason}"
    if review.verdict == "FAIL":
        return finding("aggregation", "review_failed", reason)
    return Finding(outcome="PASS", stage="aggregation", reason=f"passed in review by {reason}")


def _contenders(states: Sequence[_AttemptState]) -> list[tuple[Finding, _AttemptState]]:
    """Each repeat's latest finding, and every FAIL or WARN, which no later attempt erases."""
    settled = [(each.in_force, each) for each in states if each.in_force]
    latest = {each.attempt.repeat: each for _, each in settled}
    return [
        (found, each)
        for found, each in settled
        if latest[each.attempt.repeat] is each or found.outcome in ("FAIL", "WARN")
    ]


def standing(
    events: Sequence[Event], repeats: int = 1, failed_before: EarlierFailure | None = None
) -> Standing | None:
    """Return where a case stands, or None while it is unfinished. A FAIL is known before all repeats end."""
    states = _replay(events)
    contenders = _contenders(states)
    if not contenders:
        return None
    found, decisive = min(reversed(contenders), key=lambda item: WORST_FIRST.index(item[0].outcome))
    finished_repeats = {each.attempt.repeat for _, each in contenders}
    if found.outcome != "FAIL" and len(finished_repeats) < repeats:
        return None
    flaky = found.outcome == "FAIL" and any(
        each.in_force.outcome == "PASS" for each in states if each.in_force
    )
    if found.outcome not in ("PASS", "WARN") or any(each.reviewed for each in states):
        failed_before = None
    if failed_before and found.outcome == "PASS":
        reason = f"passed now, but failed in run {failed_before.run} on the same build"
        found = finding("aggregation", "failed_before", reason)
        flaky = True
    attempt = decisive.attempt
    judgement = decisive.judgement
    repeated = [each.attempt for each in _trials(contenders)]
    stages: list[Stage] = list(attempt.seconds)
    if judgement and "judge_skipped" not in judgement.finding.causes:
        stages.append("semantic_judge")
    if found.stage == "aggregation":
        stages.append("aggregation")
    return Standing(
        finding=found,
        attempt=attempt.number,
        stages=tuple(stages),
        seconds=round(sum(attempt.seconds.values()) + (judgement.seconds if judgement else 0), 4),
        agent_seconds=_mean([each.seconds.get("agent_runtime") for each in repeated]),
        steps=_mean([each.measures.steps for each in repeated]),
        side_effects=sum(each.attempt.measures.side_effects for each in states),
        exposures=sum(each.attempt.measures.exposures for each in states),
        masked_question=any(each.attempt.measures.masked_question for each in states),
        failed_before=failed_before,
        score=judgement.score if judgement else None,
        behind=_behind(found, contenders),
        flaky=flaky,
        reviewed=decisive.reviewed,
        held_back=attempt.held_back,
    )


def _behind(worst: Finding, contenders: Sequence[tuple[Finding, _AttemptState]]) -> tuple[Outcome, ...]:
    """Return the other outcomes that an error hides, worst first."""
    if worst.outcome not in ("ERROR", "JUDGE_ERROR"):
        return ()
    others = {found.outcome for found, _ in contenders} - {worst.outcome, "PASS"}
    if any(each.attempt.finding.outcome == "WARN" and not each.review for _, each in contenders):
        others.add("WARN")
    return tuple(outcome for outcome in WORST_FIRST if outcome in others)


def trials(events: Sequence[Event]) -> list[Trial]:
    return _trials(_contenders(_replay(events)))


def _trials(contenders: Sequence[tuple[Finding, _AttemptState]]) -> list[Trial]:
    best_first = sorted(contenders, key=lambda item: -WORST_FIRST.index(item[0].outcome))
    # A later entry replaces an earlier one, so each repeat keeps its worst finding.
    by_repeat = {
        each.attempt.repeat: Trial(found, each.attempt, each.judgement) for found, each in best_first
    }
    return list(by_repeat.values())


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known) / len(known), 4) if known else None


def review_obstacle(events: Sequence[Event], repeats: int = 1) -> str | None:
    """Why a person cannot decide this case, if they cannot."""
    current = standing(events, repeats)
    if current is None:
        return "it is unfinished"
    for found, each in _contenders(_replay(events)):
        if not each.open_to_review and found.outcome == current.finding.outcome:
            if found.outcome == "ERROR":
                return "a review cannot overrule an ERROR; run the case again"
            return "a review cannot overrule a failed check; fix the agent or the scenario"
    return None


def attempts_to_judge(events: Sequence[Event]) -> list[Attempt]:
    """The attempts in force that have a frozen package. Empty if judging again could change nothing."""
    return [
        each.attempt
        for _, each in _contenders(_replay(events))
        if each.attempt.judged == "optional" or (each.attempt.judged == "required" and each.open_to_review)
    ]
