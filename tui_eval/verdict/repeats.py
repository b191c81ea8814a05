"""What each repeat of a case has come to, and the totals of all its repeats."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tui_eval.model.result import WORST_FIRST, Attempt, Finding, Judgement, Outcome
from tui_eval.verdict.attempt_state import AttemptState

_BILLION = 10**9


class Trial(NamedTuple):
    """What one repeat came to, and what decided it."""

    found: Finding
    attempt: Attempt
    judgement: Judgement | None


class Contender(NamedTuple):
    """An attempt that may decide its case. Of two, the greater has the worse outcome, or else is the later."""

    badness: int
    number: int
    found: Finding
    state: AttemptState


def contenders_of(attempts: Sequence[AttemptState]) -> list[Contender]:
    """Of one repeat: its latest finding, and every FAIL or WARN, which no later attempt erases."""
    settled = [
        Contender(-WORST_FIRST.index(found.outcome), each.attempt.number, found, each)
        for each in attempts
        if (found := each.in_force)
    ]
    if len(settled) <= 1:
        return settled
    latest = max(each.number for each in settled)
    return [each for each in settled if each.number == latest or each.found.outcome in ("FAIL", "WARN")]


def trial_of(contenders: Sequence[Contender]) -> Trial:
    """A repeat keeps its worst finding."""
    worst = max(contenders)
    return Trial(worst.found, worst.state.attempt, worst.state.judgement)


@dataclass
class RunningMean:
    """A mean that values can leave again. It sums whole billionths, so that leaving leaves no rounding error."""

    billionths: int = 0
    size: int = 0

    def count(self, value: float | None, step: int) -> None:
        if value is not None:
            self.billionths += step * round(value * _BILLION)
            self.size += step

    @property
    def value(self) -> float | None:
        return round(self.billionths / self.size / _BILLION, 4) if self.size else None


class RepeatTotals:
    """Totals over a case's repeats. A repeat is counted out before it changes, and counted in again afterwards."""

    def __init__(self) -> None:
        self.ranked: list[Contender] = []
        """Every contender, with the decisive one last."""
        self.contenders: Counter[Outcome] = Counter()
        self.trials: Counter[Outcome] = Counter()
        """The finished repeats, by what each came to."""
        self.unreviewed_warnings = 0
        """The contenders whose checks warned."""
        self.passed_attempts = 0
        self.reviewed_attempts = 0
        self.agent_seconds = RunningMean()
        self.steps = RunningMean()

    def count(self, attempts: Sequence[AttemptState], step: int) -> None:
        """Counts one repeat in, with a `step` of 1, or out, with -1."""
        contenders = contenders_of(attempts)
        if not contenders:
            return
        for each in attempts:
            self.passed_attempts += step * (each.in_force is not None and each.in_force.outcome == "PASS")
            self.reviewed_attempts += step * each.reviewed
        for contender in contenders:
            self._count_contender(contender, step)
        trial = trial_of(contenders)
        self.trials[trial.found.outcome] += step
        self.agent_seconds.count(trial.attempt.latency, step)
        self.steps.count(trial.attempt.measures.steps, step)

    def _count_contender(self, contender: Contender, step: int) -> None:
        state = contender.state
        self.contenders[contender.found.outcome] += step
        self.unreviewed_warnings += step * (state.attempt.finding.outcome == "WARN" and not state.review)
        if step > 0:
            insort(self.ranked, contender)
        else:
            del self.ranked[bisect_left(self.ranked, contender)]
