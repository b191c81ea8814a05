"""Recognising the envelopes that protocols and frameworks put around a tool's data."""

from tui_eval.model.record import Json
from tui_eval.model.wrapping import EnvelopeKey
from tui_eval.traces.content import TEXT_BLOCKS

STRUCTURED: tuple[EnvelopeKey, ...] = ("structuredContent", "structured_content")
_FURTHER: tuple[EnvelopeKey, ...] = ("artifact", "additional_kwargs", "response_metadata", "meta", "_meta")
_BLOCK_KEYS = frozenset({"type", "text", "annotations", "id", "meta", "_meta"})
_MCP_KEYS = frozenset({"content", "isError", "is_error", "resultType", "result_type", *STRUCTURED, *_FURTHER})
_MESSAGE_KEYS = frozenset({"content", "type", "name", "id", "tool_call_id", "status", *_FURTHER})


def data_keys(value: dict[str, Json]) -> list[EnvelopeKey]:
    """Where an envelope has its data, the best place first. Any other object has no such place."""
    keys = value.keys()
    if is_text_block(value):
        return ["text"]
    if keys <= _MCP_KEYS and _is_block_list(value.get("content")):
        return [*(key for key in STRUCTURED if value.get(key) is not None), "content"]
    if is_tool_message(value):
        return ["content"]
    if keys == {"type", "data"} and is_tool_message(value["data"]):
        return ["data"]
    if keys == {"lc", "type", "id", "kwargs"} and is_tool_message(value["kwargs"]):
        return ["kwargs"]
    if keys == {"result"} and isinstance(value["result"], str):
        return ["result"]
    return []


def further_keys(envelope: dict[str, Json]) -> list[EnvelopeKey]:
    return [key for key in _FURTHER if envelope.get(key)]


def is_text_block(value: Json) -> bool:
    if not isinstance(value, dict) or not value.keys() <= _BLOCK_KEYS:
        return False
    return value.get("type") in TEXT_BLOCKS and isinstance(value.get("text"), str)


def is_tool_message(value: Json) -> bool:
    """Whether it is LangChain's ToolMessage."""
    return isinstance(value, dict) and {"content", "tool_call_id"} <= value.keys() <= _MESSAGE_KEYS


def _is_block_list(content: Json) -> bool:
    return isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content)
