"""Whether a tool's call failed, in any format."""

import re

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolStatus
from tui_eval.model.user_patterns import UserPattern
from tui_eval.traces.content import text_of
from tui_eval.traces.envelopes import is_tool_message
from tui_eval.traces.result_shapes import is_bare_record, read_result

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
_ERROR_TEXT = re.compile(
    r"(?:[\w.]*(?:Error|Exception)|ERROR|error)(?: [45]\d\d)?: .+\n?"
    r"|(?:Error (?:fetching|getting|retrieving)|Failed to (?:connect|fetch|get|retrieve))\b.+\n?"
    r"|(?:Connection|Request) timed out\.?\n?"
    r"|(?:错误|异常)[:：].+\n?"
    r"|Traceback \(most recent call last\):\n(?s:.+)"
    r"|(?is:\s*<(?:!doctype html|html)\b.{0,300}?<title>\s*50[0234] (?:bad|internal|service|gateway) .*)"
)
_ERROR_KEYS = ("error", "errormessage", "errortext", "exception")
_SUCCESS_KEYS = ("success", "ok")
_KEYS_OF_AN_ERROR = frozenset(
    {
        *_ERROR_KEYS,
        *_SUCCESS_KEYS,
        *("status", "statuscode", "code", "errorcode", "type", "errortype", "errordescription", "errors"),
        *("message", "msg", "detail", "details", "reason", "hint", "suggestion", "retryable", "retryafter"),
        *("errcode", "errmsg", "errormsg"),
        *("stack", "traceback", "requestid", "traceid"),
    }
)
_STATUS_KEYS = frozenset({"status", "status_code", "statusCode", "code"})
_SERVER_ERRORS = (500, 502, 503, 504)
_BARE_HTTP_ERRORS = ({"detail": "Not Found"}, {"detail": "Internal Server Error"})
"""What FastAPI answers by default, when a tool passes its reply on."""
_EMPTY: tuple[Json, ...] = (None, "", [], {})
_LONGEST_WRAPPED_ERROR = 20_000


def call_status(content: Json, result: Json, flagged: bool | None, pattern: UserPattern | None) -> ToolStatus:
    """The status of a call, from its `content` as sent and as parsed into `result`.

    `flagged` is None where the format has no error flag.
    """
    if flagged or _shows_failure(result) or _wraps_a_failure(result):
        return "error"
    if pattern:
        return "error" if pattern.search(text_of(content) or as_text(content)) else "success"
    if flagged is not None:
        return "success"
    # A log line may read like this too, so it counts only where no flag or pattern can tell.
    return "error" if _reads_like_a_failure(result) else "unknown"


def _reads_like_a_failure(result: Json) -> bool:
    """Whether it is the text of an exception, or the body of a server's error."""
    if isinstance(result, str):
        return bool(_ERROR_TEXT.fullmatch(result))
    if result in _BARE_HTTP_ERRORS:
        return True
    if not isinstance(result, dict) or _STATUS_KEYS.isdisjoint(result):
        return False
    fields = _plain_fields(result)
    has_server_status = any(result.get(key) in _SERVER_ERRORS for key in _STATUS_KEYS)
    # A status alone may be what the tool was asked to find out.
    return has_server_status and len(fields) > 1 and _describes_only_an_error(fields)


def _shows_failure(result: Json) -> bool:
    if isinstance(result, str):
        return bool(_FRAMEWORK_OPENINGS.match(result)) or result[-40:].lower().endswith(_FRAMEWORK_ENDINGS)
    if not isinstance(result, dict):
        return False
    if result.keys() == {"result"} and isinstance(result["result"], dict):
        return _shows_failure(result["result"])
    return _wraps_an_error(result) or _is_only_an_error(result)


def _wraps_a_failure(result: Json) -> bool:
    """Whether its data is a failure, or an envelope says so. A long result is not read a second time."""
    if is_bare_record(result) or len(msgspec.json.encode(result)) > _LONGEST_WRAPPED_ERROR:
        return False
    data, wrapping = read_result(result)
    if wrapping and _shows_failure(data):
        return True
    while wrapping and wrapping.form != "parts":
        if wrapping.shell and _wraps_an_error(wrapping.shell):
            return True
        wrapping = next(iter(wrapping.inner), None)
    return False


def _wraps_an_error(result: dict[str, Json]) -> bool:
    """An MCP result or a LangChain message, passed on whole. A record with such a flag has no content."""
    if is_tool_message(result):
        return result.get("status") == "error"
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
    # WeChat's and Baidu's APIs have this pair in every reply, with the code 0 for success.
    if "errmsg" in fields or "errormsg" in fields:
        return str(fields.get("errcode", fields.get("errorcode", 0))) not in ("0", "200")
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
