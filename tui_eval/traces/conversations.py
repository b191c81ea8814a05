"""Divides a log into its conversations.

It goes by the log's shape, because cases are counted before a target, and so a format, has been chosen.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui_eval.model.record import Json, fingerprint
from tui_eval.model.values import id_text
from tui_eval.traces import MALFORMED
from tui_eval.traces.otel_conversations import is_export, span_groups

_ID_KEYS = (
    *("conversation_id", "conversationId", "thread_id", "threadId"),
    *("contextId", "session_id", "sessionId"),
)
_LIST_KEYS = ("messages", "entries", "events", "items")
_WHOLE_REPLY_KEYS = frozenset({"values", "choices", "output", "__error__"})
_ITEM_KEYS = frozenset({"role", "type", "event", "author"})
_A2A_WRAPPERS = ("task", "message", "statusUpdate", "artifactUpdate")
_KEY_LENGTH = 12


class Logged(NamedTuple):
    """One conversation of a log."""

    id: str | None
    """What the log calls it."""
    data: Json
    """What its format's reader takes."""


def key_for(identity: Json) -> str:
    """A name that can be shown anywhere. A session's own id may be a phone number or an address."""
    return fingerprint(identity)[:_KEY_LENGTH]


def split_log(data: Json) -> dict[str, Logged]:
    """The conversations by key. A key comes from the id, or else the content, so it outlasts other changes."""
    try:
        found = list(_conversations(data))
    except MALFORMED:
        found = []  # The format's reader says what is wrong.
    if len(found) < 2 and not (found and isinstance(data, list)):
        found = [Logged(found[0].id if found else None, data)]
    keyed = {}
    seen = Counter[str]()
    for each in found:
        key = key_for(each.id or each.data)
        seen[key] += 1
        keyed[key if seen[key] == 1 else f"{key}-{seen[key]}"] = each
    return keyed


def _conversations(data: Json) -> Iterator[Logged]:
    if is_export(data):
        yield from (Logged(*group) for group in span_groups(data))
    elif isinstance(data, dict):
        yield Logged(_id_of(data), data)
    elif all(map(_is_transcript, data)):
        yield from _transcripts(data)
    else:
        yield from _grouped_items(data)


def _is_transcript(value: Json) -> bool:
    if isinstance(value, list):
        return not (value and isinstance(value[0], str))  # LangChain writes a message as [role, text].
    if not isinstance(value, dict) or value.keys() & _ITEM_KEYS:
        return False
    return bool(_list_key(value) or value.keys() & _WHOLE_REPLY_KEYS)


def _list_key(transcript: dict[str, Json]) -> str | None:
    return next((key for key in _LIST_KEYS if isinstance(transcript.get(key), list)), None)


def _id_of(holder: dict[str, Json]) -> str | None:
    return next((id_text(holder[key]) for key in _ID_KEYS if holder.get(key) is not None), None)


def _transcripts(transcripts: Sequence[Json]) -> Iterator[Logged]:
    """Transcripts that name the same conversation are its parts, or its history as it grew."""
    found: dict[str | int, Logged] = {}
    for position, transcript in enumerate(transcripts):
        if isinstance(transcript, list):
            found[position] = Logged(None, transcript)
            continue
        name = _id_of(transcript)
        key = _list_key(transcript)
        if not (name and key):
            found[position] = Logged(name or id_text(transcript.get("id")), transcript)
            continue
        earlier = found[name].data.get(key, []) if name in found else []
        if transcript[key][: len(earlier)] != earlier:
            transcript = transcript | {key: earlier + transcript[key]}
        found[name] = Logged(name, transcript)
    return iter(found.values())


def _grouped_items(items: Sequence[Json]) -> Iterator[Logged]:
    """A message or an event that names no conversation belongs to that of the one before it."""
    names = list(map(_named_by, items))
    current = next(filter(None, names), None)
    groups: dict[str | None, list[Json]] = {}
    for item, name in zip(items, names, strict=True):
        current = name or current
        groups.setdefault(current, []).append(item)
    return (Logged(name, group) for name, group in groups.items())


def _named_by(item: Json) -> str | None:
    if not isinstance(item, dict):
        return None
    if item.get("type") == "session":  # Pi's header.
        return id_text(item.get("id"))
    if item.keys() & _ITEM_KEYS:
        return _id_of(item)
    reply = item.get("result", item)
    return _id_of(next((reply[key] for key in _A2A_WRAPPERS if isinstance(reply.get(key), dict)), reply))
