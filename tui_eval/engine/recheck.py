"""An attempt that replays a stored one under today's scenario. Nothing is sent to the target."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.checks.stored import allow_for_masks, masked_leaks, same_but_masked
from tui_eval.engine.attempt import CaseAttempt, Supervisor
from tui_eval.engine.services import Services
from tui_eval.model.config import Catalog, Config, TargetSettings, ToolEntry
from tui_eval.model.errors import FaultError
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import Json
from tui_eval.model.result import (
    Attempt,
    CaseDetail,
    CheckResult,
    Event,
    Evidence,
    Finding,
    Judgement,
    Review,
)
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Identity, Trace
from tui_eval.scenario.model import Golden, ReadBack, Scenario
from tui_eval.targets.base import CaseContext, Conversation, Target


def _cannot(why: str) -> FaultError:
    return FaultError("not_recheckable", why)


class _StoredTarget(Target):
    def __init__(self, stored: CaseDetail, before: Scenario, rules: TargetSettings) -> None:
        self._stored = stored
        self._before = before
        self.options = rules.model_copy(update={"sandbox": not (stored.attempt and stored.attempt.held_back)})
        self._trace = stored.evidence.trace or Trace(turns=())
        self._taken = self.length = 0

    async def login(self) -> Identity | None:
        return self._stored.evidence.login

    async def begin(self, case: CaseContext) -> Conversation:
        given = case.scenario.input
        if not same_but_masked(*(each.model_dump(exclude={"turns"}) for each in (self._before.input, given))):
            raise _cannot("the input has changed since the trace was stored")
        self._asks = case.scenario.kind == "conversation"
        if not (self._asks or self._trace.turns):
            raise self.missing("trace")
        self.length = len(given.turns) if self._asks else len(self._trace.turns)
        if len(given.turns) > self.length:
            raise self.missing(f"turn {len(given.turns)}")
        return self

    async def advance(self, message: str) -> Trace:
        self._taken += 1
        if self._taken > len(self._trace.turns):
            raise self.missing(f"turn {self._taken}")
        if not self._asks:
            return self._trace
        turns = self._trace.turns[: self._taken]
        if not same_but_masked(turns[-1].user, message):
            raise _cannot(f"the question of turn {self._taken} has changed since the trace was stored")
        return replace(self._trace, turns=turns)

    def missing(self, what: str) -> FaultError:
        """If an error cut the stored attempt short, that is still why there is no result."""
        found = self._stored.attempt.finding if self._stored.attempt else None
        if found and found.outcome == "ERROR" and found.blame != "scenario":
            return FaultError(found.causes[0], found.reason)
        return _cannot(f"the stored run has no {what} for this case")


class Recheck(CaseAttempt):
    def __init__(
        self, scenario: Scenario, stored: CaseDetail, services: Services, supervisor: Supervisor
    ) -> None:
        self._stored = stored
        self._before = Scenario.model_validate(stored.scenario)
        self._replay = _StoredTarget(stored, self._before, services.rules[scenario.kind])
        super().__init__(scenario, self._replay, services, supervisor, "")
        self._names["today"] = self._today = stored.evidence.today or self._today
        if self.artifact and stored.evidence.artifact:
            self.artifact.predicted = stored.evidence.artifact.predicted

    async def run(self, number: int, repeat: int) -> tuple[Attempt, Evidence]:
        attempt, evidence = await super().run(number, repeat)
        if first := self._stored.attempt:
            seconds = {stage: first.seconds.get(stage, took) for stage, took in attempt.seconds.items()}
            attempt = replace(attempt, seconds=seconds, wrote=first.wrote)
        return attempt, evidence

    async def _config(self) -> tuple[Config, Catalog | None]:
        served = self._stored.evidence.catalog
        catalog = Catalog({name: ToolEntry.model_validate(entry) for name, entry in served.items()})
        return self._services.workspace.config.with_catalog(catalog), catalog

    async def _before_write(self) -> None:
        pass

    async def _look_for_drift(self) -> None:
        self._facts_moved = bool(self._stored.attempt and self._stored.attempt.facts_moved)

    async def _take(self, golden: Golden | ReadBack, turn: int | None) -> Snapshot:
        if not golden.query_ref:
            return await super()._take(golden, turn)
        wanted = (golden.query_ref, turn, isinstance(golden, ReadBack))
        params = substitute(golden.params, self._names)
        for each in self._stored.evidence.snapshots:
            if (each.query_ref, each.turn, each.read_back) == wanted and same_but_masked(each.params, params):
                return self._as_required(each, golden)
        raise self._replay.missing(f"facts from {golden.query_ref} with these params")

    def _record(self, checks: list[CheckResult]) -> Finding | None:
        earlier = self._stored.evidence.checks
        return super()._record(allow_for_masks(checks, self._trace, self._scenario, earlier, self._before))

    def _turn_checks(self, index: int) -> list[CheckResult]:
        checks = super()._turn_checks(index)
        leaks = masked_leaks(self._stored.evidence.checks, index + 1)
        return [check for check in checks if not (leaks and check.name == "leaks")] + leaks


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


def _reusable(stored: CaseDetail, packages: Sequence[Package], panel: str) -> Reusable:
    number = stored.attempt.number if stored.attempt else 0
    made = [each for each in stored.events if isinstance(each, Judgement) and each.attempt == number]
    # What these judges said holds, whichever others were tried since.
    judgements = [each for each in made if each.panel == panel]
    series = {each.series for each in judgements}
    calls = [
        replace(call, usage=None, reused=True)
        for call in stored.judge_calls
        if call.attempt == number and call.series in series
    ]
    before = list(map(_what_judges_weigh, stored.evidence.packages))
    if before == list(map(_what_judges_weigh, packages)):
        return Reusable(stored, judgements, calls)
    unchanged = [package.turn for package in packages if _what_judges_weigh(package) in before]
    # Only a first judging stands by itself: a later one is read against what came before it.
    return Reusable(
        stored, (), [call for call in calls if call.turn in unchanged and call.verdict and len(made) == 1]
    )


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
    return [last] if last.verdict == "FAIL" or (alone and last in seen) else []


def _what_judges_weigh(package: Package) -> tuple[str, int | None, dict[str, Json]]:
    """Without the names of the checks that passed, which judges are told not to weigh."""
    return package.rubric, package.turn, package.content | {"deterministicChecks": None}
