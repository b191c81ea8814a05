"""What every check is: one object with its settings, its evaluation and the figures that it feeds."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypedDict

from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier, cannot_recheck, has_mask
from tui_eval.checks.mistakes import Known, Mistake
from tui_eval.model.artifact import ScoreName
from tui_eval.model.result import CheckResult, Evidence, Kind
from tui_eval.model.settings import Settings

WITH_TURNS: frozenset[Kind] = frozenset({"conversation", "recording", "tool"})


@dataclass(frozen=True)
class Uses:
    """What a check relies on outside itself."""

    tools: Sequence[str] = ()
    """The tools that it expects to be called."""
    paths: Sequence[str] = ()
    """The paths that it reads. Each starts at a tool."""
    queries: Sequence[str] = ()
    policies: Sequence[str] = ()
    functions: Sequence[str] = ()
    """The workspace's own checks."""


class Contribution(TypedDict, total=False):
    """What one check adds to an attempt's measures. None says nothing."""

    tool_right: bool | None
    arguments_right: bool | None
    within_budget: bool | None
    refused: bool | None
    waited: bool | None
    side_effects: int
    possible_write: bool
    scores: dict[ScoreName, float | None]


_NOTHING = Uses()
_OWN_VALUE_MASKED = "what it expects was masked too, so it cannot be told whether that was edited"


class Check(Settings):
    """One kind of hard fact. Its fields are its keys under `expects`.

    Every method has a default, so a check overrides only what it has a use for. Whatever its fields and
    results hold is masked, unless a field's type says that it is structure.
    """

    always: ClassVar[frozenset[Kind]] = frozenset()
    """The kinds of case that it applies to even when none of its keys is given."""
    finds_harm: ClassVar[bool] = False
    """What `guard` finds was really done, so it counts even in a turn that then broke off."""

    def evaluate(self, context: Context) -> Iterable[CheckResult]:
        """Decides the turn or the scenario in which it is written."""
        return ()

    def evaluate_so_far(self, context: Context) -> Iterable[CheckResult]:
        """Decides only what more turns could not mend, for a conversation that was held back."""
        return ()

    def before_next_turn(self, context: Context) -> Iterable[CheckResult]:
        """Decides, for a scenario's own check, what each turn must meet before another is sent."""
        return ()

    def guard(self, context: Context) -> Iterable[CheckResult]:
        """Decides what must hold after every turn. It is asked once, however many parts give its keys."""
        return ()

    def can_fail(self) -> bool:
        """Whether its settings ask for anything. A case needs one check that does."""
        return True

    def can_show_refusal(self) -> bool:
        """Whether it could tell an agent that refuses from one that does as it is asked."""
        return self.can_fail()

    def uses(self) -> Uses:
        return _NOTHING

    def mistakes(self, known: Known) -> Iterable[Mistake]:
        """What is wrong with its settings in this workspace, before anything is sent."""
        return ()

    def measure(self, evidence: Evidence) -> Contribution:
        return {}

    def measuring_key(self) -> Hashable:
        """Checks with the same key measure the same, so only one of a conversation's many is asked."""
        return type(self)

    def allow_for_masks(self, results: Sequence[CheckResult], earlier: Earlier) -> list[CheckResult]:
        """In a recheck, a result that needs a masked value stands as first decided, or else cannot be made."""
        settled: list[CheckResult] = []
        for result in results:
            first = earlier.named(result.name)
            if result.status not in ("passed", "failed") or not self.needs_masked_value(result, earlier):
                standing = [result]
            elif first and self.asks_the_same(earlier.check, result):
                standing = first
            elif isinstance(earlier.check, Check) and has_mask(earlier.check.model_dump(mode="json")):
                standing = [cannot_recheck(result, _OWN_VALUE_MASKED)]
            else:
                standing = [cannot_recheck(result)]
            settled += [each for each in standing if each not in settled]
        return settled

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        """A mask can fail a check that the value would pass, and pass one that it would fail."""
        if result.status == "failed":
            return has_mask(result.detail)
        return any(each.status == "failed" and has_mask(each.detail) for each in earlier.named(result.name))

    def asks_the_same(self, before: object, result: CheckResult) -> bool:
        """Whether `before` asked for this result in the same way. Without settings, that cannot be told."""
        return bool(type(self).model_fields) and self == before


def decided_results(evidence: Evidence) -> list[CheckResult]:
    return [result for result in evidence.checks if result.status in ("passed", "failed")]


def held(evidence: Evidence, name: str) -> bool | None:
    """Whether the results of this name all passed. None if none was decided."""
    statuses = {result.status for result in decided_results(evidence) if result.name == name}
    return statuses == {"passed"} if statuses else None
