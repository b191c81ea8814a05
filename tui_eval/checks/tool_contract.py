"""A tool that is called directly, with no agent."""

from collections.abc import Iterator

from tui_eval.checks.base import Check
from tui_eval.checks.context import Context
from tui_eval.checks.schemas import check_against_schema
from tui_eval.checks.tool_results import ToolResults, check_all_succeed
from tui_eval.model.fields import catalog_entry
from tui_eval.model.result import CheckResult


class ToolContract(Check):
    """A direct call succeeds unless the scenario says otherwise, and its result fits the tool's schema."""

    always = frozenset({"tool"})

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        (call,) = context.scope.calls
        if not context.all_of(ToolResults):
            yield check_all_succeed(context.scope)
        entry = catalog_entry(context.setup.config.tools, call.name)
        if entry and entry.result_schema and call.status == "success":
            what = f"{call.name}.result"
            sent = call.result_as_sent
            yield check_against_schema("result_schema", what, sent, entry.result_schema, call.name)
