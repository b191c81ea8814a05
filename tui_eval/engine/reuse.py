"""What a recheck takes over from earlier runs: judging that need not be paid for again, and reviews."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, CaseDetail, Event, Judgement, Review


class Reusable(NamedTuple):
    """What need not be paid for again: all the judging, or the calls about the answers that are unchanged."""

    source: CaseDetail
    judgements: Sequence[Judgement] = ()
    calls: Sequence[JudgeCall] = ()

    @property
    def weight(self) -> tuple[bool, float, int]:
        """A FAIL first, since asking the same judges again must not lift it."""
        failed = any(each.finding.outcome == "FAIL" for each in self.judgements)
        times = (event.at for event in self.source.events if not isinstance(event, Attempt))
        return failed, max(times) if self.judgements else 0, len(self.calls)


def reusable(sources: Sequence[CaseDetail], packages: Sequence[Package], panel: str) -> Reusable:
    return max((_reusable(stored, packages, panel) for stored in sources), key=lambda each: each.weight)


def unchanged_judgements(sources: Sequence[CaseDetail], packages: Sequence[Package]) -> Reusable:
    """What the judges last said about these very packages, for when no judge is at hand."""
    return max(
        (_reusable(each, packages, _last_panel(each)) for each in sources), key=lambda each: each.weight
    )


def _last_panel(stored: CaseDetail) -> str:
    number = stored.attempt.number if stored.attempt else 0
    panels = [each.panel for each in stored.events if isinstance(each, Judgement) and each.attempt == number]
    return panels[-1] if panels else ""


def _reusable(stored: CaseDetail, packages: Sequence[Package], panel: str) -> Reusable:
    number = stored.attempt.number if stored.attempt else 0
    made = [each for each in stored.events if isinstance(each, Judgement) and each.attempt == number]
    # What these judges said holds, whichever others were tried since.
    judgements = [each for each in made if each.panel == panel]
    calls = reused_calls(stored.judge_calls, judgements)
    before = list(map(_what_judges_weigh, stored.evidence.packages))
    if before == list(map(_what_judges_weigh, packages)):
        return Reusable(stored, judgements, calls)
    unchanged = [package.turn for package in packages if _what_judges_weigh(package) in before]
    # Only a first judging stands by itself: a later one is read against what came before it.
    return Reusable(
        stored, (), [call for call in calls if call.turn in unchanged and call.verdict and len(made) == 1]
    )


def reused_calls(calls: Sequence[JudgeCall], judgements: Sequence[Judgement]) -> list[JudgeCall]:
    """The calls behind these judgements, as a run that has not paid for them stores them."""
    made = {(each.attempt, each.series) for each in judgements}
    return [replace(call, usage=None, reused=True) for call in calls if (call.attempt, call.series) in made]


def standing_reviews(sources: Sequence[CaseDetail], unchanged: CaseDetail | None = None) -> list[Event]:
    """A person who failed an answer has not changed their mind. A pass holds only for what they saw."""
    reviews = [
        event
        for stored in sources
        if stored.attempt
        for event in stored.events[stored.events.index(stored.attempt) :]
        if isinstance(event, Review)
    ]
    if not reviews:
        return []
    last = max(reviews, key=lambda review: review.at)
    seen = unchanged.events if unchanged else ()
    alone = sum(isinstance(event, Attempt) for event in seen) == 1
    in_force = bool(unchanged and unchanged.row.standing and unchanged.row.standing.reviewed)
    return [last] if last.verdict == "FAIL" or (alone and in_force and last in seen) else []


def _what_judges_weigh(package: Package) -> tuple[str, int | None, dict[str, Json]]:
    """Without the names of the checks that passed, which judges are told not to weigh."""
    return package.rubric, package.turn, package.content | {"deterministicChecks": None}
