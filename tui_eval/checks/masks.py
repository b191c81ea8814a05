"""What checks need in order to look at a stored trace, in which sensitive values are masked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Trace
from tui_eval.redaction import MARK, MASKED

_MASK = re.compile(rf"\\?{MASKED.pattern}")
"""Inside a pattern, a mask's bracket is escaped."""


@dataclass(frozen=True)
class Earlier:
    """How one turn, or the whole conversation, was checked when its trace was stored."""

    results: Sequence[CheckResult]
    check: object
    """The same kind of check as the scenario had it then, or None."""
    trace: Trace
    """The stored turns that the check looks at."""
    classes: FieldClasses
    """What today's scenario and policy hide in those turns."""

    def named(self, name: str) -> list[CheckResult]:
        return [result for result in self.results if result.name == name]


def cannot_recheck(result: CheckResult, why: str = "it cannot be shown to be unchanged") -> CheckResult:
    detail = f"{result.name} needs a value that was masked before it was stored, and {why}"
    return CheckResult(
        name=result.name, status="error", cause="not_recheckable", detail=detail, turn=result.turn
    )


def with_masked_crossings(results: Sequence[CheckResult], first: Sequence[CheckResult]) -> list[CheckResult]:
    """A tenant that was crossed stays crossed, though masks now hide which tenants they were."""
    crossed = [each for each in first if each.cause == "tenant_mismatch" and has_mask(each.detail)]
    names = {each.name for each in crossed}
    return [*(result for result in results if result.name not in names), *crossed]


def has_mask(value: object) -> bool:
    return MARK.encode() in msgspec.json.encode(value)


def same_but_masked(stored: Json, given: Json) -> bool:
    """Whether `given` could be what was stored."""
    if isinstance(stored, dict) and isinstance(given, dict):
        same_keys = stored.keys() == given.keys()
        return same_keys and all(same_but_masked(stored[key], given[key]) for key in stored)
    if isinstance(stored, list) and isinstance(given, list):
        return len(stored) == len(given) and all(map(same_but_masked, stored, given))
    if isinstance(stored, str) and MARK in stored:
        pattern = ".+".join(map(re.escape, _MASK.split(stored)))
        return bool(re.fullmatch(pattern, str(given), re.DOTALL))
    return bool(stored == given)
