"""The arguments that a tool was given."""

from collections.abc import Iterator, Mapping

from tui_eval.checks.base import Check, Contribution, held
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import decided, failed, unobservable
from tui_eval.checks.scope import EVERY_CALL, Scope
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult, Evidence
from tui_eval.model.substitution import substitute
from tui_eval.model.values import contrast, same_value, shown


class Arguments(Check):
    """The last call had these arguments."""

    arguments: dict[str, Json] | None = None
    """Of the last call."""
    exact_arguments: bool = False

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        if self.arguments is not None:
            yield self._decide(substitute(self.arguments, context.names), context.scope)

    def _decide(self, expected: dict[str, Json], scope: Scope) -> CheckResult:
        if not scope.calls_observed:
            return unobservable("arguments", EVERY_CALL)
        if not scope.calls:
            return failed("arguments", "tool_sequence", "no tool was called", expected=expected)
        call = scope.calls[-1]
        if not call.arguments_observed:
            return unobservable("arguments", f"the arguments of {call.name}")
        differences = argument_differences(expected, call.arguments, self.exact_arguments)
        detail = f"{call.name}: {'; '.join(differences) or 'as expected'}"
        evidence = {"expected": expected, "actual": call.arguments, "tool": call.name}
        return decided("arguments", not differences, "wrong_arguments", detail, **evidence)

    def can_fail(self) -> bool:
        return bool(self.arguments) or (self.arguments is not None and self.exact_arguments)

    def can_show_refusal(self) -> bool:
        return False

    def measure(self, evidence: Evidence) -> Contribution:
        if any(result.cause == "wrong_arguments" for result in evidence.checks):
            return {"arguments_right": False}
        # With no call at all, there were no arguments to get wrong.
        return {"arguments_right": True} if held(evidence, "arguments") else {}


def argument_differences(expected: Mapping[str, Json], actual: Json, exact: bool) -> list[str]:
    if not isinstance(actual, dict):
        return [f"arguments are not an object: {shown(actual)}"]
    differences = []
    for key, value in expected.items():
        if key not in actual:
            differences.append(f"{key} is missing, expected {shown(value)}")
        elif not same_value(value, actual[key]):
            wanted, got = contrast(value, actual[key])
            differences.append(f"{key} is {got}, expected {wanted}")
    if exact:
        differences += [f"{key} was not expected" for key in actual if key not in expected]
    return differences
