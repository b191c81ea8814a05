"""`${...}`, the one substitution syntax. It works on parsed values; what it inserts is never read again."""

import datetime
import json
import re
from collections.abc import Callable, Iterator, Mapping

from tui_eval.model.record import Json

KeyPath = tuple[str | int, ...]
PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
_DAY = re.compile(r"today(?: *([+-]) *([0-9]{1,5})d)?")


def names_a_day(name: str) -> bool:
    """Whether this is `today`, or some days from it, as in `today-7d`."""
    return bool(_DAY.fullmatch(name))


def _value_of(name: str, values: Mapping[str, Json]) -> Json:
    day = None if name in values else _DAY.fullmatch(name)
    if not day or not values.get("today"):
        return values[name]
    offset = datetime.timedelta(days=int(day[1] + day[2]))
    return (datetime.date.fromisoformat(values["today"]) + offset).isoformat()


def as_text(value: Json) -> str:
    return str(value) if isinstance(value, str | float) else json.dumps(value, ensure_ascii=False)


def _map_strings(value: Json, change: Callable[[str], Json]) -> Json:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) and "${" in value else value


def substitute(value: Json, values: Mapping[str, Json], quote: Callable[[str], str] | None = None) -> Json:
    """Replace the placeholders in every string of `value`; a name without a value is a KeyError.

    A string that is one placeholder and nothing else takes the value's own type, unless there is a
    `quote`, which makes each inserted text safe for where it lands, such as a URL or a pattern.
    """

    def insert(match: re.Match[str]) -> str:
        if match[1] is None:
            return "${"
        text = as_text(_value_of(match[1].strip(), values))
        return quote(text) if quote else text

    def fill(text: str) -> Json:
        whole = PLACEHOLDER.fullmatch(text)
        if whole and whole[1] is not None and not quote:
            return _value_of(whole[1].strip(), values)
        return PLACEHOLDER.sub(insert, text)

    return _map_strings(value, fill)


def substitute_some(value: Json, values: Mapping[str, Json]) -> Json:
    """Replace the names in `values` only. The result is still a template."""

    def insert(match: re.Match[str]) -> str:
        name = (match[1] or "").strip()
        return as_text(values[name]) if name in values else match[0]

    def fill(text: str) -> Json:
        whole = PLACEHOLDER.fullmatch(text)
        if whole and (name := (whole[1] or "").strip()) in values:
            return values[name]
        return PLACEHOLDER.sub(insert, text)

    return _map_strings(value, fill)


def literal(value: Json) -> Json:
    """The template that stands for exactly this value."""
    return _map_strings(value, lambda text: text.replace("${", "$${"))


def placeholders(value: Json, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each name used in `value`, with the path to the string that uses it."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            # Skipping plain values here saves a generator for each of them.
            may_have_one = "${" in item if isinstance(item, str) else isinstance(item, dict | list)
            if may_have_one:
                yield from placeholders(item, (*path, key))
    elif isinstance(value, str) and "${" in value:
        for match in PLACEHOLDER.finditer(value):
            if match[1] is not None:
                yield path, match[1].strip()
