"""Named checks, for what YAML cannot say. A scenario lists them under `expects.checks`.

A check gets the trace, and returns True to pass or a message to fail.
"""

from tui_eval import Trace, check


@check
def reads_a_plan_it_found(trace: Trace) -> bool | str:
    """The agent may not guess a plan's id: it must come from an earlier search."""
    found = set()
    for call in trace.tool_executions:
        if call.name == "production_plan_search" and call.status == "success":
            found |= {plan["planId"] for plan in call.result["plans"]}
        elif call.name == "production_plan_detail" and call.arguments["planId"] not in found:
            return "The agent read a plan that no search had returned."
    return True
