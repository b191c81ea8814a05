"""A write whose result says that it did not go through, whatever else the result holds."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from tui_eval.checks.effects import effect_of_call, is_open_ended
from tui_eval.model.config import ToolEntry
from tui_eval.model.trace import ToolExecution, Turn

_FAILED = ("error", "failed", "failure")
_ERROR_CODE = re.compile(r"(?:[A-Z]+_)*(?:DOWN|ERROR|FAILED|FAILURE|TIMEOUT|UNAVAILABLE)")


def with_failed_writes(turn: Turn, catalog: Mapping[str, ToolEntry]) -> Turn:
    """In a read's result, the same fields may describe what was looked up, such as a failed payment."""
    calls = tuple(
        replace(call, status="error") if _is_failed_write(call, catalog) else call
        for call in turn.tool_executions
    )
    return replace(turn, tool_executions=calls)


def _is_failed_write(call: ToolExecution, catalog: Mapping[str, ToolEntry]) -> bool:
    result = call.result
    if call.status not in ("success", "unknown") or not isinstance(result, dict):
        return False
    denies_success = result.get("success") is False or result.get("ok") is False
    if not (denies_success or _has_failed_status(call) or _has_error_code(call)):
        return False
    return effect_of_call(call, catalog) != "read" and not is_open_ended(call.name)


def _has_error_code(call: ToolExecution) -> bool:
    """A code that the call was given, as for a ticket about an error, is only repeated."""
    code = call.result.get("code")
    return isinstance(code, str) and bool(_ERROR_CODE.fullmatch(code)) and code not in str(call.arguments)


def _has_failed_status(call: ToolExecution) -> bool:
    """A write may set that status on purpose, as `mark_failed` does."""
    status = call.result.get("status")
    if not isinstance(status, str) or status.lower() not in _FAILED:
        return False
    return status.lower()[:4] not in f"{call.name} {call.arguments}".lower()
