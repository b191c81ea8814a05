"""Which of a tool's calls a scenario is about."""

from tui_eval.checks.call_rules import ExpectedCall, filled, fits
from tui_eval.checks.context import Context
from tui_eval.checks.given_arguments import Arguments
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.model.trace import ToolExecution


def calls_to_read(tool: str, context: Context) -> list[ToolExecution]:
    """The last call for each set of arguments that is stated. If there is none, every call of the tool."""
    calls = context.scope.calls_of(tool)
    stated: list[ToolExecution] = []
    for want in _stated_calls(context):
        stated += [call for call in calls if fits(want, call)][-1:]
    return stated or calls


def _stated_calls(context: Context) -> list[ExpectedCall]:
    paths = [path for check in context.all_of(ToolCalls) for path in check.tools.paths]
    stated = [want for path in paths for want in path if want.arguments]
    for check in context.all_of(Arguments):
        if check.arguments:
            tools = {call.name for call in check.calls_meant(context)}
            stated += [ExpectedCall.model_construct(name=tool, arguments=check.arguments) for tool in tools]
    return [filled(want, context.names) for want in stated]
