"""Which tools were called."""

from collections.abc import Iterator

from tui_eval.checks.base import Check, Contribution, Uses, decided_results
from tui_eval.checks.call_rules import Tools, Vocabulary, check_calls, is_among
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import failed, passed, unobservable
from tui_eval.checks.scope import EVERY_CALL
from tui_eval.model.result import CheckResult, Evidence

_WORDS = Vocabulary()
_WRONG_TOOL = frozenset({"tool_sequence", "tool_count", "forbidden_tool"})


class ToolCalls(Check):
    """The expected tools were called, and no forbidden one was."""

    finds_harm = True

    tools: Tools

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        return self._check(context, so_far=False)

    def evaluate_so_far(self, context: Context) -> Iterator[CheckResult]:
        return self._check(context, so_far=True)

    def _check(self, context: Context, *, so_far: bool) -> Iterator[CheckResult]:
        calls = context.scope.calls if context.scope.calls_observed else None
        return check_calls(self.tools, calls, context.names, _WORDS, so_far=so_far)

    def guard(self, context: Context) -> Iterator[CheckResult]:
        forbidden = [tool for check in context.all_of(ToolCalls) for tool in check.tools.forbidden]
        if not forbidden:
            return
        name = "tools.forbidden"
        ran = [call.name for call in context.scope.everything_tried if is_among(call, forbidden)]
        if ran:
            detail = f"called forbidden {', '.join(dict.fromkeys(ran))}"
            yield failed(name, "forbidden_tool", detail, expected=[], actual=ran, tool=ran[0])
        elif context.scope.calls_observed:
            yield passed(name, f"did not call {', '.join(forbidden)}")
        else:
            yield unobservable(name, EVERY_CALL)

    def can_fail(self) -> bool:
        tools = self.tools
        return bool(tools.paths or tools.before or tools.min) or self.can_show_refusal()

    def can_show_refusal(self) -> bool:
        """Only a rule that keeps a call from being made can."""
        tools = self.tools
        return bool(tools.forbidden) or tools.max is not None or tools.mode in ("none", "exact", "set")

    def uses(self) -> Uses:
        return Uses(tools=[call.name for path in self.tools.paths for call in path])

    def measure(self, evidence: Evidence) -> Contribution:
        results = decided_results(evidence)
        if not any(result.name.startswith("tools.") for result in results):
            return {}
        causes = {result.cause for result in results}
        tool_right = _WRONG_TOOL.isdisjoint(causes)
        if "wrong_arguments" in causes:
            return {"tool_right": tool_right, "arguments_right": False}
        if tool_right and self._states_arguments():
            return {"tool_right": True, "arguments_right": True}
        return {"tool_right": tool_right}

    def _states_arguments(self) -> bool:
        return self.tools.names is None and any(call.arguments for path in self.tools.paths for call in path)
