"""The message text of an event stream, divided where the agent called a tool."""

import re
from collections.abc import Sequence
from itertools import compress

from tui_eval.model.paths import find_in_each
from tui_eval.model.record import Json

ASKS_FOR_TOOL = ("tool_calls", "tool_use", "function_call")
"""The stop reasons of a reply that requests a call."""

_STOP_PATHS = {
    "stop_reason": "stop_reason",
    "finish_reason": "finish_reason",
    "choices": "choices[0].finish_reason",
    "candidates": "candidates[0].finishReason",
    "delta": "delta.stop_reason",
    "incomplete_details": "incomplete_details.reason",
    "response": "response.incomplete_details.reason",
}
"""Each under its first key. A later one overrules an earlier one."""
_CALL_BLOCK = re.compile(r"tool_use$|_call$")
_CALL_EVENT = re.compile(r"(on_)?(tool|function)($|[-_.]?(call|use|start|input))", re.IGNORECASE)


def stop_reasons(replies: Sequence[Json]) -> dict[int, str]:
    """Why the provider stopped, by the position of each reply or event that says so."""
    keys = set().union(*(reply for reply in replies if isinstance(reply, dict)))
    reasons: dict[int, Json] = {}
    for key, path in _STOP_PATHS.items():
        if key in keys:
            reasons |= _where_set(path, replies)
    return {position: reason for position, reason in reasons.items() if isinstance(reason, str)}


def stop_reason(reply: Json) -> str | None:
    return stop_reasons([reply]).get(0)


def streamed_messages(path: str, events: list[Json]) -> list[str]:
    """The narration before each call, and then the answer. It is empty if no event has text at `path`."""
    requests = _model_requests_call(events)
    mentions = _names_call(events)
    messages: list[list[str]] = [[]]
    has_text = False
    follows_call = False
    for position, piece in enumerate(find_in_each(path, events)):
        if isinstance(piece, str):
            has_text = True
            if follows_call and piece.strip():
                messages.append([])
                follows_call = False
            messages[-1].append(piece)
        if position in requests:
            messages.append([])
        elif position in mentions:
            # A server's own event may list its calls after the answer, so it divides only if text follows.
            follows_call = True
    *narration, answer = map("".join, messages)
    return [*filter(str.strip, narration), answer] if has_text else []


def _model_requests_call(events: list[Json]) -> set[int]:
    blocks = _where_set("item", events) | _where_set("content_block", events)
    return {
        *(position for position, block in blocks.items() if _is_call_block(block)),
        *_where_set("choices[0].delta.tool_calls", events),
        *(position for position, reason in stop_reasons(events).items() if reason in ASKS_FOR_TOOL),
    }


def _is_call_block(block: Json) -> bool:
    return isinstance(block, dict) and bool(_CALL_BLOCK.search(str(block.get("type"))))


def _names_call(events: list[Json]) -> set[int]:
    positions: set[int] = set()
    for key in ("type", "event"):
        names = list(map(str, find_in_each(key, events)))
        if of_calls := set(filter(_CALL_EVENT.match, set(names))):
            positions.update(position for position, name in enumerate(names) if name in of_calls)
    return positions


def _where_set(path: str, events: Sequence[Json]) -> dict[int, Json]:
    """The values at `path` that are not empty, by position."""
    values = find_in_each(path, events)
    return dict(compress(enumerate(values), values))
