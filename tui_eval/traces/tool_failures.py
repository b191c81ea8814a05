"""Whether a tool's call failed, in any format."""

import ast
import re

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolStatus
from tui_eval.traces.content import content_value, text_of

_FRAMEWORK_OPENINGS = re.compile(
    r"An error occurred while (running the tool|parsing tool arguments)"  # The OpenAI Agents SDK
    r"|Error (executing|invoking|calling) tool\b"  # LangGraph and the MCP server SDKs
    r"|Error: \S+ is not a valid tool, try one of"  # LangGraph
    r"|MCP error -\d+: "
)
_FRAMEWORK_ENDINGS = (
    "\n please fix your mistakes.",  # LangGraph
    "\n\nfix the errors and try again.",  # Pydantic AI
)
_ERROR_LINE = re.compile(r"Error: .+\n?")
_ERROR_KEYS = ("error", "errormessage", "errortext", "exception")
_SUCCESS_KEYS = ("success", "ok")
_KEYS_OF_AN_ERROR = frozenset(
    {
        *_ERROR_KEYS,
        *_SUCCESS_KEYS,
        *("status", "statuscode", "code", "errorcode", "type", "errortype", "errordescription", "errors"),
        *("message", "msg", "detail", "details", "reason", "hint", "suggestion", "retryable", "retryafter"),
        *("stack", "traceback", "requestid", "traceid"),
    }
)
_EMPTY: tuple[Json, ...] = (None, "", [], {})
_LONGEST_REPR = 4000


def call_status(content: Json, flagged: bool | None, pattern: re.Pattern[str] | None) -> ToolStatus:
    """The status of a call with this result. `flagged` is None where the format has no error flag."""
    result = content_value(content)
    if flagged or _shows_failure(result):
        return "error"
    if pattern:
        return "error" if pattern.search(text_of(content) or as_text(content)) else "success"
    if flagged is not None:
        return "success"
    # A log line may read like this too, so it counts only where no flag or pattern can tell.
    return "error" if isinstance(result, str) and _ERROR_LINE.fullmatch(result) else "unknown"


def _shows_failure(result: Json) -> bool:
    if isinstance(result, str):
        if _FRAMEWORK_OPENINGS.match(result) or result[-40:].lower().endswith(_FRAMEWORK_ENDINGS):
            return True
        result = _from_repr(result)
    if not isinstance(result, dict):
        return False
    return _wraps_an_error(result) or _is_only_an_error(result)


def _from_repr(text: str) -> object:
    """Some Python frameworks send a tool's dict as its repr, not as JSON."""
    if not text.startswith("{'") or len(text) > _LONGEST_REPR:
        return None
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _wraps_an_error(result: dict[str, Json]) -> bool:
    """An MCP result that was passed on whole. A record may have such a flag too, but has no content."""
    flagged = result.get("isError") is True or result.get("is_error") is True
    return flagged and ("content" in result or _describes_only_an_error(_plain_fields(result)))


def _is_only_an_error(result: dict[str, Json]) -> bool:
    """Beside other data, an error belongs to the thing that was looked up, such as a failed job."""
    fields = _plain_fields(result)
    if not _describes_only_an_error(fields):
        return False
    status = str(fields.get("status")).lower()
    if status in ("ok", "success") or any(fields.get(key) is True for key in _SUCCESS_KEYS):
        return False
    if status == "error" or any(fields.get(key) is False for key in _SUCCESS_KEYS):
        return True
    # This is GraphQL's shape. Without `data`, a list of errors may be what the tool was asked for.
    if "errors" in fields and "data" in result:
        return True
    # A number under `error` is a count or a measurement.
    return any(fields.get(key) is True or isinstance(fields.get(key), str | dict) for key in _ERROR_KEYS)


def _plain_fields(result: dict[str, Json]) -> dict[str, Json]:
    """The fields that hold something, under names without case or underscores."""
    return {str(key).replace("_", "").lower(): value for key, value in result.items() if value not in _EMPTY}


def _describes_only_an_error(fields: dict[str, Json]) -> bool:
    return fields.keys() - {"iserror"} <= _KEYS_OF_AN_ERROR
