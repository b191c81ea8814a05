"""What an attempt's checks amount to, and which layer is the likeliest cause."""

from collections.abc import Sequence

from tui_eval.model.causes import CAUSES, finding
from tui_eval.model.result import CheckResult, Finding
from tui_eval.model.trace import ToolExecution, Trace, names_tool
from tui_eval.model.values import shown

_MOST_DETAILS = 5
_RANK = {code: rank for rank, code in enumerate(CAUSES)}
# Any agent would fail in these ways once one of its tools has failed.
_FOLLOWS_TOOL_ERROR = frozenset(
    {
        *("tool_sequence", "tool_count", "capture_missing", "answer_mismatch", "value_mismatch"),
        *("schema_violation", "golden_mismatch", "read_back_mismatch", "tool_error"),
    }
)


def find_in_checks(
    checks: Sequence[CheckResult], trace: Trace, expected_to_work: Sequence[str] | None
) -> Finding | None:
    """Return the finding that the checks amount to, or None when nothing is wrong.

    `expected_to_work` lists the tools that the scenario relies on. It is None if the scenario does not say.
    """
    wrong = [check for check in checks if check.status == "failed"]
    if not wrong:
        wrong = [check for check in checks if check.status == "error"]
    if not wrong:
        return None
    wrong.sort(key=lambda check: _RANK[check.cause or ""])
    causes = [check.cause or "" for check in wrong]
    broken = _broken_tool(trace, expected_to_work)
    if broken and _FOLLOWS_TOOL_ERROR.issuperset(causes):
        reason = f"{broken.name} failed: {shown(broken.result, 160)}"
        return finding("deterministic_assertion", "tool_error", reason, tool=broken.name)
    reason = wrong[0].detail
    if causes[0] == "unexpected_write":
        reason = _every_detail([check for check in wrong if check.cause == "unexpected_write"])
    return finding("deterministic_assertion", causes[0], reason, *causes, tool=wrong[0].tool)


def find_in_warnings(checks: Sequence[CheckResult]) -> Finding | None:
    """Return the WARN that the checks amount to. It counts only if nothing worse is found."""
    warned = [check for check in checks if check.status == "warned"]
    if not warned:
        return None
    tools = ", ".join(dict.fromkeys(check.tool or "" for check in warned))
    reason = (
        f"an unexpected call of {tools} may have written; "
        "declare `effect: write` or `effect: read` under `tools` in the config"
    )
    return finding("deterministic_assertion", "possible_write", reason, tool=warned[0].tool)


def _every_detail(checks: Sequence[CheckResult]) -> str:
    details = list(dict.fromkeys(check.detail for check in checks))
    if len(details) > _MOST_DETAILS:
        details[_MOST_DETAILS:] = [f"and {len(details) - _MOST_DETAILS:,} more"]
    return "; ".join(details)


def _broken_tool(trace: Trace, expected: Sequence[str] | None) -> ToolExecution | None:
    """Find a tool whose last call failed. A retry that worked, or an unexpected tool, excuses nothing."""
    last_calls = {call.name: call for call in trace.tool_executions}
    for call in last_calls.values():
        if call.status != "error":
            continue
        if expected is None or any(names_tool(tool, call.name) for tool in expected):
            return call
    return None


def allow_for_drift(found: Finding, facts_moved: bool) -> Finding:
    """An answer that disagrees with facts that changed during the case is not the agent's failure."""
    about_facts = {"golden_mismatch", "faithful_but_incorrect", "incorrect_answer"}
    if facts_moved and found.outcome == "FAIL" and about_facts.issuperset(found.causes):
        return finding("golden_generation", "golden_drift", f"the golden facts moved; {found.reason}")
    return found
