"""`${...}`, the one substitution syntax. It works on parsed values, in a single pass."""

import json
import re
from collections.abc import Callable, Iterator, Mapping

from tui_eval.model.record import Json

PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def substitute(value: Json, lookup: Callable[[str], Json], quote: Callable[[str], str] = str) -> Json:
    """Replace the placeholders in every string of `value`.

    A string that is one placeholder and nothing else takes the value's own type, unless there is a
    `quote`, which makes each inserted text safe for where it lands, such as a URL or a pattern.
    """
    if isinstance(value, dict):
        return {key: substitute(item, lookup, quote) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, lookup, quote) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value
    whole = PLACEHOLDER.fullmatch(value)
    if whole and whole[1] is not None and quote is str:
        return lookup(whole[1].strip())
    return PLACEHOLDER.sub(
        lambda match: "${" if match[1] is None else quote(as_text(lookup(match[1].strip()))), value
    )


def placeholders(value: Json, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each name used in `value`, with the path to the string that uses it."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from placeholders(item, (*path, key))
    elif isinstance(value, str) and "${" in value:
        for match in PLACEHOLDER.finditer(value):
            if match[1] is not None:
                yield path, match[1].strip()


class Names:
    """The values that a running case can refer to: `today`, `env.X` and `capture.X`."""

    def __init__(self, values: Mapping[str, Json]) -> None:
        self._values = dict(values)

    def capture(self, name: str, value: Json) -> None:
        self._values[f"capture.{name}"] = value

    def fill(self, value: Json, quote: Callable[[str], str] = str) -> Json:
        """Raises KeyError for a name that has no value, such as a capture that never happened."""
        return substitute(value, self._values.__getitem__, quote)
