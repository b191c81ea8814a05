"""Reading, comparing and describing JSON values that others sent."""

import json
import re
import sys
from collections import Counter
from decimal import Decimal, InvalidOperation

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.text import one_line

MAX_DEPTH = 100
CHARACTERS_PER_VALUE = 32
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
_TYPE_NAMES = {str: "text", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}


def _exact(literal: str) -> float | str:
    number = float(literal)
    try:
        fits = (len(literal) < 16 and "e" not in literal.lower()) or Decimal(repr(number)) == Decimal(literal)
    except InvalidOperation:  # An exponent beyond even a decimal's.
        fits = False
    return number if fits else literal


def unique_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    value = dict(pairs)
    if len(value) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {shown(key)} appears twice")
    return value


def _decode(text: str, exact: bool, unique: bool) -> Json:
    if not (exact or unique):
        # msgspec is three times as fast. What it refuses, the standard parser reads (NaN) or explains better.
        try:
            return msgspec.json.decode(text)
        except ValueError:
            pass
    return json.loads(
        text,
        parse_float=_exact if exact else None,
        parse_constant=str if exact else None,
        object_pairs_hook=unique_keys if unique else None,
    )


def parse_json(text: str, *, exact: bool = False, unique: bool = False) -> Json:
    """Raises ValueError. A lone surrogate, which cannot be stored or shown, becomes U+FFFD.

    With `exact`, NaN and a number that a float would round are kept as text.
    With `unique`, a repeated key is an error; otherwise its last value counts.
    """
    if _SURROGATE.search(text):
        text = _ESCAPES.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    try:
        value = _decode(text, exact, unique)
        too_deep = text.count("{") + text.count("[") > MAX_DEPTH and _deeper_than(value, MAX_DEPTH)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        if str(error).startswith("Exceeds the limit"):
            raise ValueError(f"a number has more than {sys.get_int_max_str_digits():,} digits") from None
        raise
    if too_deep:
        raise ValueError(f"JSON is nested more than {MAX_DEPTH} levels deep")
    return value


def _deeper_than(value: Json, depth: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(depth):
        if not level:
            break
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) is dict or type(item) is list
        ]
    return bool(level)


def size_of(value: Json) -> int:
    """How many values a copy would hold. Long text counts as several."""
    if isinstance(value, dict):
        return 1 + sum(len(key) // CHARACTERS_PER_VALUE + size_of(item) for key, item in value.items())
    if isinstance(value, list):
        return 1 + sum(map(size_of, value))
    return 1 + len(str(value)) // CHARACTERS_PER_VALUE


def json_or_text(value: Json) -> Json:
    """What a string holds if that is JSON; anything else as it is."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(value)
    except ValueError:
        return value


def same_value(a: Json, b: Json) -> bool:
    """Equality as JSON has it: 20 is 20.0, and true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_value(item, b[key]) for key, item in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_value, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def shown(value: Json, limit: int = 80) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), limit)


def contrast(expected: Json, actual: Json) -> tuple[str, str]:
    """Describe two values briefly, adding their types where those differ."""
    kinds = [_TYPE_NAMES.get(type(value)) for value in (expected, actual)]
    if kinds[0] == kinds[1] or None in kinds:
        return shown(expected), shown(actual)
    return f"{shown(expected)} ({kinds[0]})", f"{shown(actual)} ({kinds[1]})"


def id_text(value: Json) -> str | None:
    """An id as text, whether it came as a string or a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, str | int) and value != "" else None
