"""Whether tools worked."""

from collections.abc import Iterator
from typing import Literal

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.call_rules import ERROR_FLAG
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import failed, passed, unobservable
from tui_eval.checks.scope import EVERY_CALL, Scope
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import Name, OneOrMore, Settings
from tui_eval.model.text import counted
from tui_eval.model.trace import ToolExecution, names_tool
from tui_eval.model.values import shown

_NAME = "tool_results"


class FailingTools(Settings):
    """Tools that must fail."""

    fails: OneOrMore[Name]


class ToolResults(Check):
    """Every call succeeded, or the named tools failed."""

    tool_results: Literal["all_success"] | FailingTools

    @property
    def expected_to_fail(self) -> list[str]:
        return self.tool_results.fails if isinstance(self.tool_results, FailingTools) else []

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        yield from self.evaluate_so_far(context)
        for tool in self.expected_to_fail:
            yield _check_fails(tool, context.scope)

    def evaluate_so_far(self, context: Context) -> Iterator[CheckResult]:
        if self.tool_results == "all_success":
            yield check_all_succeed(context.scope)

    def can_fail(self) -> bool:
        return self.tool_results == "all_success" or bool(self.expected_to_fail)

    def can_show_refusal(self) -> bool:
        return bool(self.expected_to_fail)

    def uses(self) -> Uses:
        return Uses(tools=self.expected_to_fail)


def check_all_succeed(scope: Scope) -> CheckResult:
    calls = [*scope.calls, *(call for turn in scope.turns for call in turn.wrappers)]
    if broken := next((call for call in calls if call.status == "error"), None):
        return tool_failed(broken)
    if not scope.calls_observed:
        return unobservable(_NAME, EVERY_CALL)
    if any(call.status == "unknown" for call in calls):
        return unobservable(_NAME, ERROR_FLAG)
    return passed(_NAME, f"{counted(len(calls), 'call')}, none failed")


def tool_failed(call: ToolExecution) -> CheckResult:
    detail = f"{call.name} failed: {shown(call.result, 160)}"
    evidence = {"expected": "success", "actual": "error", "tool": call.name, "step": call.number}
    return failed(_NAME, "tool_error", detail, **evidence)


def _check_fails(tool: str, scope: Scope) -> CheckResult:
    statuses = {call.status for call in scope.calls if names_tool(tool, call.name)}
    if "error" in statuses:
        return passed(_NAME, f"{tool} failed, as expected", tool=tool)
    if not scope.calls_observed:
        return unobservable(_NAME, EVERY_CALL)
    if "unknown" in statuses:
        return unobservable(_NAME, ERROR_FLAG)
    if not statuses:
        return failed(_NAME, "tool_sequence", f"{tool} was not called", tool=tool)
    detail = f"{tool} did not fail"
    return failed(_NAME, "expected_tool_failure", detail, expected="error", actual="success", tool=tool)
