"""The value at a path."""

from collections.abc import Iterator

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import decided
from tui_eval.checks.scope import Scope
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_NAMED, JsonPath
from tui_eval.model.substitution import substitute
from tui_eval.model.values import contrast, same_value


class Equals(Check):
    """Each path has the expected value."""

    equals: dict[JsonPath, Json] = NONE_NAMED
    """Path to the value that must be there."""

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for path, value in self.equals.items():
            expected = substitute(value, context.names)
            yield context.scope.obstacle("equals", path) or _compare(path, expected, context.scope)

    def can_fail(self) -> bool:
        return bool(self.equals)

    def uses(self) -> Uses:
        return Uses(paths=list(self.equals))


def _compare(path: str, expected: Json, scope: Scope) -> CheckResult:
    actual = scope.find(path)
    wanted, got = contrast(expected, actual)
    holds = same_value(expected, actual)
    detail = f"{path} is {got}" if holds else f"{path} is {got}, expected {wanted}"
    evidence = {"expected": expected, "actual": actual, "tool": scope.tool_in(path)}
    return decided("equals", holds, "value_mismatch", detail, **evidence)
