"""The message text of an event stream, divided where the agent called a tool."""

import re
from functools import lru_cache

from tui_eval.model.paths import find
from tui_eval.model.record import Json

ASKS_FOR_TOOL = ("tool_calls", "tool_use", "function_call")
"""The stop reasons of a reply that requests a call."""

_STOP_PATHS = {
    "choices": "[0].finish_reason",
    "candidates": "[0].finishReason",
    "delta": "stop_reason",
    "incomplete_details": "reason",
    "response": "incomplete_details.reason",
}
_CALL_BLOCK = re.compile(r"tool_use$|_call$")
_CALL_EVENT = re.compile(r"(on_)?(tool|function)($|[-_.]?(call|use|start|input))", re.IGNORECASE)


def stop_reason(reply: Json) -> str | None:
    """Why the provider stopped, if this reply or event says so."""
    if not isinstance(reply, dict):
        return None
    reason = reply.get("finish_reason") or reply.get("stop_reason")
    for key, path in _STOP_PATHS.items():
        if key in reply:
            reason = find(path, reply[key]) or reason
    return reason if isinstance(reason, str) else None


def streamed_messages(path: str, events: list[Json]) -> list[str]:
    """The narration before each call, and then the answer. It is empty if no event has text at `path`."""
    messages: list[list[str]] = [[]]
    has_text = False
    follows_call = False
    for event in events:
        piece = find(path, event)
        if isinstance(piece, str):
            has_text = True
            if follows_call and piece.strip():
                messages.append([])
                follows_call = False
            messages[-1].append(piece)
        if _model_requests_call(event):
            messages.append([])
        elif _names_call(event):
            # A server's own event may list its calls after the answer, so it divides only if text follows.
            follows_call = True
    *narration, answer = map("".join, messages)
    return [*filter(str.strip, narration), answer] if has_text else []


def _model_requests_call(event: Json) -> bool:
    block = event.get("content_block") or event.get("item")
    if isinstance(block, dict) and _CALL_BLOCK.search(str(block.get("type"))):
        return True
    if "choices" in event and find("choices[0].delta.tool_calls", event):
        return True
    return stop_reason(event) in ASKS_FOR_TOOL


def _names_call(event: Json) -> bool:
    return _is_call_event(str(event.get("type"))) or _is_call_event(str(event.get("event")))


@lru_cache(maxsize=256)
def _is_call_event(name: str) -> bool:
    return bool(_CALL_EVENT.match(name))
