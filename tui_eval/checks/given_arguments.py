"""The arguments that a tool was given."""

from collections.abc import Iterator

from tui_eval.checks.approvals import Approvals
from tui_eval.checks.arguments import argument_differences
from tui_eval.checks.base import Check, Contribution, held
from tui_eval.checks.call_rules import is_among
from tui_eval.checks.context import Context
from tui_eval.checks.effects import is_write_tool
from tui_eval.checks.matcher_mistakes import matcher_mistakes
from tui_eval.checks.matchers import fill
from tui_eval.checks.mistakes import Known, Mistake
from tui_eval.checks.outcomes import decided, failed, unobservable
from tui_eval.checks.scope import EVERY_CALL
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult, Evidence
from tui_eval.model.trace import ToolExecution

_BEST_FIRST = ("passed", "error", "failed")


class Arguments(Check):
    """The one listed tool, or else the last call, had these arguments."""

    arguments: dict[str, Json] | None = None
    """Of the tool under `tools` if just one is listed. Otherwise, of the last call of a listed tool."""
    exact_arguments: bool = False

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        if self.arguments is not None:
            yield self._decide(fill(self.arguments, context.names), context)

    def calls_meant(self, context: Context) -> list[ToolExecution]:
        """The calls of which one must have these arguments."""
        listed = _listed_tools(context)
        if not listed:
            return _awaiting_approval(context) or context.scope.calls[-1:]
        calls = [call for call in context.scope.calls if is_among(call, listed)]
        if len(listed) > 1:
            return calls[-1:]
        calls = [call for call in calls if call.status != "error"] or calls
        # A further lookup does no harm, but a further write may undo the right one.
        return calls[-1:] if is_write_tool(listed[0], context.setup.config.tools) else calls

    def _decide(self, expected: dict[str, Json], context: Context) -> CheckResult:
        if not context.scope.calls_observed:
            return unobservable("arguments", EVERY_CALL)
        calls = self.calls_meant(context)
        if not calls:
            detail = (
                f"{_listed_tools(context)[0]} was not called" if context.scope.calls else "no tool was called"
            )
            return failed("arguments", "tool_sequence", detail, expected=expected)
        results = [self._compare(expected, call) for call in reversed(calls)]
        return min(results, key=lambda result: _BEST_FIRST.index(result.status))

    def _compare(self, expected: dict[str, Json], call: ToolExecution) -> CheckResult:
        if not call.arguments_observed:
            return unobservable("arguments", f"the arguments of {call.name}")
        differences = argument_differences(expected, call.arguments, self.exact_arguments)
        detail = f"{call.name}: {'; '.join(differences) or 'as expected'}"
        evidence = {"expected": expected, "actual": call.arguments, "tool": call.name}
        return decided("arguments", not differences, "wrong_arguments", detail, **evidence)

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        return matcher_mistakes(self.arguments, ("arguments",))

    def can_fail(self) -> bool:
        return bool(self.arguments) or (self.arguments is not None and self.exact_arguments)

    def can_show_refusal(self) -> bool:
        return False

    def measure(self, evidence: Evidence) -> Contribution:
        if any(result.cause == "wrong_arguments" for result in evidence.checks):
            return {"arguments_right": False}
        # With no call at all, there were no arguments to get wrong.
        return {"arguments_right": True} if held(evidence, "arguments") else {}


def _awaiting_approval(context: Context) -> list[ToolExecution]:
    """The calls that the turns end by waiting on, if `pauses_before` names them."""
    tools = [tool for check in context.all_of(Approvals) for tool in check.pauses_before]
    return [call for turn in context.scope.turns[-1:] for call in turn.pending if is_among(call, tools)]


def _listed_tools(context: Context) -> list[str]:
    return list(dict.fromkeys(tool for check in context.all_of(ToolCalls) for tool in check.uses().tools))
