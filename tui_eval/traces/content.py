"""Reading the parts that transcripts have in common: messages, content blocks, names and times."""

from tui_eval.model.record import Json
from tui_eval.model.trace import FILTER_REASONS, Ending
from tui_eval.model.values import json_or_text, shown

_CUT_OFF_REASONS = (
    *("length", "model_length", "max_tokens", "MAX_TOKENS"),
    *("max_output_tokens", "model_context_window_exceeded"),
)
_FAILURE_REASONS = (
    *("error", "server_timeout", "schema_enforcement_failed", "malformed_model_output", "malformed_tool_use"),
    *("MALFORMED_FUNCTION_CALL", "malformed_function_call", "MALFORMED_RESPONSE", "malformed_response"),
)
_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_METADATA_KEYS = ("response_metadata", "metadata", "meta")

STOP_REASONS: dict[str, Ending] = {
    **dict.fromkeys(_CUT_OFF_REASONS, "truncated"),
    **dict.fromkeys((*FILTER_REASONS, *_FAILURE_REASONS), "provider_error"),
    "abort": "aborted",
    "pause_turn": "unfinished",
}
"""The providers' words for a reply that is not a whole answer."""


class TraceError(Exception):
    """The data is not a transcript in the format it was said to be in."""


def stated_reason(message: Json) -> str | None:
    """Why the model stopped, if a message says so itself or in its metadata."""
    places = (message, *(message.get(key) for key in _METADATA_KEYS))
    reasons = (place.get(key) for place in places if isinstance(place, dict) for key in _REASON_KEYS)
    return next(filter(optional_text, reasons), None)


def tool_name(name: Json) -> str:
    if not isinstance(name, str):
        raise TraceError("a tool call has no name")
    return name


def optional_text(value: Json) -> str | None:
    """Text that only describes a step. Anything else in its place is taken as not shown."""
    return value if isinstance(value, str) and value else None


def seconds_from(milliseconds: Json) -> float | None:
    """A time or a duration that only describes a step. One that is not usable is taken as not shown."""
    if type(milliseconds) in (int, float) and 0 <= milliseconds < 10**14:
        return float(milliseconds / 1000)
    return None


def paragraphs(blocks: Json, key: str) -> list[str]:
    """The text under `key` in each of a list of blocks that has it."""
    if not isinstance(blocks, list):
        return []
    return [block[key] for block in blocks if isinstance(block, dict) and optional_text(block.get(key))]


TEXT_BLOCKS = ("text", "input_text", "output_text")


def _texts(content: Json) -> list[str]:
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [
        block["text"]
        for block in blocks
        if isinstance(block, dict) and block.get("type") in TEXT_BLOCKS and isinstance(block.get("text"), str)
    ]


def text_of(content: Json) -> str:
    """The text of a string or of a list of content blocks."""
    return "".join(_texts(content))


def content_value(content: Json) -> Json:
    """A tool's result as data: its text parsed where that is JSON, and a list for several blocks."""
    parts = [json_or_text(text) for text in _texts(content)]
    if not parts:
        return content
    return parts[0] if len(parts) == 1 else parts


def listed(data: Json, *keys: str) -> list[Json]:
    """A transcript's items, whether it is a bare list or an object that has one under a known key."""
    if isinstance(data, dict):
        data = next((data[key] for key in keys if isinstance(data.get(key), list)), [data])
    if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
        raise TraceError("not a transcript: expected a list of objects")
    return data


def role_of(message: Json, *known: str) -> str:
    """Passing over a message with an unknown role would lose its calls or its answer."""
    if (role := message["role"]) not in (*known, "user", "assistant", "system", "developer"):
        raise TraceError(f"a message has the unknown role {shown(role)}; check it, and `format`")
    return str(role)


_CALL_SIGNS = {
    "tool_calls": "openai",
    "function_call": "openai",
    "tool_use": "anthropic",
    "toolCall": "pi",
    "toolCalls": "AG-UI",
    "tool-call": "AI SDK",
    "toolInvocations": "AI SDK",
}


def refuse_other_formats(message: Json, format: str) -> None:
    """Another format's calls would be missed, and "no tool was called" would pass."""
    content = message.get("content")
    blocks = [] if isinstance(content, str | None) else content
    in_parts = message.get("parts") and not content
    if in_parts or not all(isinstance(block, dict) and "type" in block for block in blocks):
        raise TraceError(f"a message has content that is not in the {format} format; check `format`")
    signs: list[Json] = [*filter(message.get, message), *(block["type"] for block in blocks)]
    if other := next((_CALL_SIGNS[sign] for sign in signs if _CALL_SIGNS.get(sign, format) != format), None):
        raise TraceError(f"its tool calls are in the {other} format; check `format`")
