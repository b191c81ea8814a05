"""JSON values as short text."""

import json

from tui_eval.dashboard.lines import Span
from tui_eval.model.record import Json
from tui_eval.model.text import one_line

_ENCODER = json.JSONEncoder(ensure_ascii=False)


def holds(value: Json, search: str) -> bool:
    text = value if isinstance(value, str) else _ENCODER.encode(value)
    return search.casefold() in text.casefold()


def brief(value: Json, limit: int = 200) -> str:
    """The start of a value as JSON, without encoding the rest."""
    text = ""
    # Encoding in chunks is slow to set up, and a single value is one chunk anyway.
    chunks = _ENCODER.iterencode(value) if isinstance(value, dict | list) else [_ENCODER.encode(value)]
    for chunk in chunks:
        text += chunk[: limit + 1]
        if len(text) > limit:
            break
    return one_line(text, max(limit, 2))


def scalar(value: Json) -> Span:
    if isinstance(value, str):
        return brief(value), "text"
    empty = value in (None, [], {})
    return brief(value), "muted" if empty else "judge_error"


def pairs(values: Json, limit: int = 200) -> str:
    """Arguments or parameters, as name=value."""
    if not isinstance(values, dict):
        return brief(values, limit)
    shown = (f"{name[:limit]}={brief(item, limit)}" for name, item in list(values.items())[:20])
    return one_line(", ".join(shown), limit)
