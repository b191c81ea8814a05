"""A stored attempt that stands in for its target. Nothing is sent."""

from copy import copy

from msgspec.structs import replace

from tui_eval.checks.masks import same_but_masked
from tui_eval.model.causes import is_fault
from tui_eval.model.config import Catalog, TargetSettings, ToolEntry
from tui_eval.model.errors import FaultError
from tui_eval.model.result import CaseDetail, Evidence
from tui_eval.model.trace import Identity, Trace
from tui_eval.scenario.model import Scenario, TurnSpec
from tui_eval.targets.base import CaseContext, Conversation, Decision, Replay, Target, TaskTarget


class StoredAttempt:
    """An earlier attempt, with the scenario that it ran under."""

    def __init__(self, detail: CaseDetail) -> None:
        self.attempt = detail.attempt
        self.evidence = detail.evidence
        self.turns = detail.evidence.trace.turns if detail.evidence.trace else ()
        self.scenario = Scenario.model_validate(detail.scenario)

    def with_evidence(self, evidence: Evidence) -> "StoredAttempt":
        """The same attempt, as if it had left other evidence."""
        other = copy(self)
        other.evidence = evidence
        other.turns = evidence.trace.turns if evidence.trace else ()
        return other

    def require_same_input(self, scenario: Scenario) -> None:
        """Questions are compared one by one as they are asked, once their captures are known."""
        before = self.scenario.input.model_dump(exclude={"turns"})
        if not same_but_masked(before, scenario.input.model_dump(exclude={"turns"})):
            raise FaultError("not_recheckable", "the input has changed since the trace was stored")
        # A parameter that the target has only since begun or ceased to use did not change who asked.
        sent = self.scenario.target_parameters
        for name, value in scenario.target_parameters.items():
            if name in sent and not same_but_masked(sent[name], value):
                raise FaultError(
                    "not_recheckable", f"the parameter {name} has changed since the trace was stored"
                )

    def lacks(self, what: str) -> FaultError:
        """If an error cut the stored attempt short, that is still why there is no result."""
        found = self.attempt.finding if self.attempt else None
        if found and is_fault(found) and found.blame != "scenario":
            return FaultError(found.causes[0], found.reason)
        return FaultError("not_recheckable", f"the stored run has no {what} for this case")


class StoredTarget(Target, TaskTarget):
    """Gives back what the real target gave in a stored attempt."""

    def __init__(self, stored: StoredAttempt, rules: TargetSettings) -> None:
        self._stored = stored
        held_back = bool(stored.attempt and stored.attempt.held_back)
        self.options = rules.model_copy(update={"sandbox": not held_back})

    async def login(self) -> Identity | None:
        return self._stored.evidence.login

    async def catalog(self) -> Catalog:
        served = self._stored.evidence.catalog
        return Catalog({name: ToolEntry.model_validate(entry) for name, entry in served.items()})

    async def begin(self, case: CaseContext) -> Conversation:
        if case.scenario.kind == "conversation":
            self._stored.require_same_input(case.scenario)
            return _StoredConversation(self._stored)
        trace = await self.submit(case)
        if (wanted := len(case.scenario.input.turns)) > len(trace.turns):
            raise self._stored.lacks(f"turn {wanted}")
        return Replay(trace)

    async def submit(self, case: CaseContext) -> Trace:
        self._stored.require_same_input(case.scenario)
        if self._stored.evidence.trace is None:
            raise self._stored.lacks("trace")
        return self._stored.evidence.trace


class _StoredConversation:
    """Gives the stored turns one by one, as long as the questions are the same."""

    def __init__(self, stored: StoredAttempt) -> None:
        self._stored = stored
        self._trace = stored.evidence.trace or Trace(turns=())
        self._taken = 0

    async def advance(self, message: str) -> Trace:
        trace = self._take_turn()
        turn = trace.turns[-1]
        if turn.decision or not same_but_masked(turn.user, message):
            raise self._changed("question")
        return trace

    async def decide(self, decision: Decision) -> Trace:
        trace = self._take_turn()
        turn = trace.turns[-1]
        spec = TurnSpec(approve=True) if decision.approved else TurnSpec(reject=decision.reason or True)
        if turn.decision != spec.decision or not same_but_masked(turn.user, spec.said):
            raise self._changed("decision")
        return trace

    def _changed(self, what: str) -> FaultError:
        why = f"the {what} of turn {self._taken} has changed since the trace was stored"
        return FaultError("not_recheckable", why)

    def _take_turn(self) -> Trace:
        self._taken += 1
        if self._taken > len(self._trace.turns):
            raise self._stored.lacks(f"turn {self._taken}")
        return replace(self._trace, turns=self._trace.turns[: self._taken])
