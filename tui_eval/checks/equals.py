"""The value at a path."""

from collections.abc import Iterator

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.matcher_mistakes import matcher_mistakes
from tui_eval.checks.matchers import MISSING, Comparer, fill, is_matcher
from tui_eval.checks.mistakes import Known, Mistake
from tui_eval.checks.outcomes import decided
from tui_eval.checks.scope import Scope
from tui_eval.model.paths import find, is_missing
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_NAMED, JsonPath
from tui_eval.model.values import shown


class Equals(Check):
    """Each path has the expected value."""

    equals: dict[JsonPath, Json] = NONE_NAMED
    """Path to the value that must be there."""

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for path, value in self.equals.items():
            expected = fill(value, context.names)
            yield context.scope.obstacle("equals", path) or _compare(path, expected, context.scope)

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        for path, value in self.equals.items():
            yield from matcher_mistakes(value, ("equals", path))

    def can_fail(self) -> bool:
        return bool(self.equals)

    def uses(self) -> Uses:
        return Uses(paths=list(self.equals))


def _compare(path: str, expected: Json, scope: Scope) -> CheckResult:
    data = scope.data_for(path)
    actual = find(path, data)
    # A plain null is also met by a path that finds nothing. A matcher can tell the two apart.
    left_out = is_matcher(expected) and is_missing(path, data)
    differences = list(Comparer().differences(expected, MISSING if left_out else actual, path))
    detail = "; ".join(differences) or f"{path} is {'left out' if left_out else shown(actual)}"
    evidence = {"expected": expected, "actual": actual, "tool": scope.tool_in(path)}
    return decided("equals", not differences, "value_mismatch", detail, **evidence)
