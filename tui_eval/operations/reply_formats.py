"""Tells from an agent's reply which format it is in."""

import json
from collections.abc import Iterator

from tui_eval.http import Reply
from tui_eval.model.record import Json
from tui_eval.targets.sse import captured_events
from tui_eval.traces import Format, TraceError, read_trace

_DEEPEST = 3
_AI_SDK_CHUNKS = ("start-step", "text-start", "tool-input-available")


def stream_format(reply: Reply) -> Format | None:
    if "x-vercel-ai-ui-message-stream" in reply.headers:
        return "ai_sdk"
    kinds = [event.get("type") for event in captured_events(reply.text)]
    if "RUN_STARTED" in kinds:
        return "ag_ui"
    return "ai_sdk" if any(kind in _AI_SDK_CHUNKS for kind in kinds) else None


def transcript_in(data: Json) -> dict[str, str] | None:
    """The `transcript` setting for a JSON reply that holds a framework's messages."""
    if isinstance(data, dict) and data.get("object") == "response":
        return {"format": "responses", "path": "@"}
    # A reply may have both the whole conversation and a part of it.
    for path, items in sorted(_lists_in(data, "@", _DEEPEST), key=lambda found: -len(found[1])):
        format = next(filter(None, map(_format_of, items)), None)
        if format and _can_read(format, items):
            return {"format": format, "path": path.removeprefix("@.")}
    return None


def _lists_in(data: Json, path: str, depth: int) -> Iterator[tuple[str, list[Json]]]:
    if isinstance(data, list):
        yield path, data
    elif isinstance(data, dict) and depth:
        for key, value in data.items():
            name = key if key.isascii() and key.isidentifier() else json.dumps(key)
            if "${" not in key:
                yield from _lists_in(value, f"{path}.{name}", depth - 1)


def _format_of(item: Json) -> Format | None:
    match item:
        case {"type": "function_call_output"} | {
            "role": "assistant",
            "content": [{"type": "output_text"}, *_],
        }:
            return "responses"
        case {"type": "ai", "content": _}:
            return "langchain"
        case {"author": str(), "content": {"parts": list()}}:
            return "adk"
        case {"role": "assistant", "parts": [{"type": "step-start"}, *_]}:
            return "ai_sdk"
    return None


def _can_read(format: Format, items: list[Json]) -> bool:
    try:
        return bool(read_trace(format, items).turns)
    except TraceError:
        return False
