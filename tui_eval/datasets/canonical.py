"""JSON with one spelling, in which a number keeps the digits it was written with."""

import hashlib
import json

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.values import parse_json, unique_keys

_ENCODER = msgspec.json.Encoder(order="sorted")


def canonical(value: Json) -> str:
    return _ENCODER.encode(value).decode()


def indented(value: Json) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() + "\n"


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a number")


_DECODER = json.JSONDecoder(
    parse_float=msgspec.Raw, parse_int=msgspec.Raw, parse_constant=_refuse, object_pairs_hook=unique_keys
)


def exact_json(text: str) -> Json:
    """Numbers come as `msgspec.Raw`. Raises ValueError, also for what could not be written again."""
    parse_json(text)  # For its limit on depth.
    value = _DECODER.decode(text)
    if "\\u" in text:
        canonical(value)  # Refuses half a surrogate pair.
    return value


def plain_text(value: Json) -> str | None:
    """A string, or a number as it was written."""
    if isinstance(value, msgspec.Raw):
        return bytes(value).decode()
    return value if isinstance(value, str) else None
