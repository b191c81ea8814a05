"""Whether the tools that a scenario relies on worked."""

from collections.abc import Iterator, Sequence

from tui_eval.checks.base import Check
from tui_eval.checks.call_rules import ExpectedCall, filled, fits, is_among
from tui_eval.checks.context import Context
from tui_eval.checks.equals import Equals
from tui_eval.checks.given_arguments import Arguments
from tui_eval.checks.golden import Golden
from tui_eval.checks.masks import Earlier
from tui_eval.checks.stated_calls import calls_to_read
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.checks.tool_results import ToolResults, tool_failed
from tui_eval.model.paths import names_in
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import ToolExecution


class ExpectedToolsWork(Check):
    """No listed, approved or path-starting tool failed in its last call. It reports only what is wrong."""

    always = frozenset({"conversation", "recording"})

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        if all(call.status != "error" for call in context.scope.everything_that_ran):
            return
        if any(check.tool_results == "all_success" for check in context.all_of(ToolResults)):
            return
        if any(check.tools.ignore_failed for check in context.all_of(ToolCalls)):
            return
        may_fail = _may_fail([*context.checks, *context.related])
        relied_on = [*_read_by_paths(context), *_approved(context)]
        broken = [*_failed_listed(context, may_fail), *_failures(relied_on, may_fail)]
        for call in {call.name: call for call in broken}.values():
            yield tool_failed(call)

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        """A call's status is stored as it was, whatever is masked in its result."""
        return False


def _may_fail(checks: Sequence[object]) -> list[str]:
    """The tools whose failure the scenario speaks of itself."""
    tools: list[str] = []
    for check in checks:
        if isinstance(check, ToolResults):
            tools += check.expected_to_fail
        elif isinstance(check, Equals):
            tools += [names_in(path)[0] for path in check.equals if names_in(path)[1:] == ("status",)]
    return tools


def _failures(calls: Sequence[ToolExecution], may_fail: Sequence[str]) -> list[ToolExecution]:
    return [call for call in calls if call.status == "error" and not is_among(call, may_fail)]


def _failed_listed(context: Context, may_fail: Sequence[str]) -> list[ToolExecution]:
    """Of several legal paths, one that was taken and worked is enough."""
    if not _failures(context.scope.calls, may_fail):
        return []
    paths = [path for check in context.all_of(ToolCalls) for path in check.tools.paths]
    if sum(map(len, paths)) <= 1:
        paths = _with_arguments_beside(context) or paths
    taken = filter(None, (_last_calls(path, context) for path in paths))
    return min((_failures(calls, may_fail) for calls in taken), key=len, default=[])


def _with_arguments_beside(context: Context) -> list[list[ExpectedCall]]:
    """The call that `arguments` is about is the one that must work, whatever else was tried."""
    return [
        [ExpectedCall.model_construct(name=call.name, arguments=check.arguments)]
        for check in context.all_of(Arguments)
        if check.arguments
        for call in check.calls_meant(context)[-1:]
    ]


def _last_calls(path: list[ExpectedCall], context: Context) -> list[ToolExecution] | None:
    """The last call that fits each step. None means that the path was not taken."""
    latest_first = context.scope.calls[::-1]
    calls = []
    for step in path:
        want = filled(step, context.names)
        last = next((call for call in latest_first if fits(want, call)), None)
        if last is None:
            return None
        calls.append(last)
    return calls


def _read_by_paths(context: Context) -> list[ToolExecution]:
    calls: list[ToolExecution] = []
    for check in context.all_of(Check):
        for tool in (name for path in check.uses().paths for name in names_in(path)[:1]):
            read = calls_to_read(tool, context) if isinstance(check, Golden) else context.scope.calls_of(tool)
            calls += read[-1:]
    return calls


def _approved(context: Context) -> list[ToolExecution]:
    """The last call of each tool that was waiting, if the scope is a turn that approves."""
    turns = context.scope.turns
    if not turns or turns[0].decision != "approved":
        return []
    if any(isinstance(check, ToolCalls) and check.tools.ignore_failed for check in context.related):
        return []
    earlier = context.trace.turns[: -len(turns)]
    waiting = [call for turn in earlier[-1:] for call in turn.pending]
    return [call for each in waiting for call in context.scope.calls_of(each.name)[-1:]]
