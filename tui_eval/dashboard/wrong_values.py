"""Where in a call's arguments or result the value stands that a check objects to."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import ToolExecution
from tui_eval.model.values import same_value

_MOST_VALUES = 200_000
_MOST_MARKED = 20


class Place(NamedTuple):
    """A value inside a call."""

    id: str
    """The end of its row's id in `Page.tree`, such as "result/0/287/2"."""
    path: str
    """Such as ".rows[287].tenant"."""
    key: str
    value: Json


def wrong_places(check: CheckResult, call: ToolExecution) -> list[str]:
    """Their ids. There are none where several values could be meant, since a wrong mark would mislead."""
    if (
        isinstance(check.actual, dict)
        and isinstance(check.expected, dict)
        and check.cause != "schema_violation"
    ):
        found = _wrong_arguments(check, check.expected, call)
    elif check.cause == "tenant_mismatch":
        found = _other_tenant(check, call)
    elif check.cause in ("golden_mismatch", "schema_violation"):
        found = _quoted(check, call)
    else:
        found = []
    return [place.id for place in found[:_MOST_MARKED]]


def _wrong_arguments(check: CheckResult, expected: dict[str, Json], call: ToolExecution) -> list[Place]:
    return [
        place
        for place in _children(Place("arguments", "", "", call.arguments))
        if _names(check, place.key) and not same_value(expected.get(place.key), place.value)
    ]


def _other_tenant(check: CheckResult, call: ToolExecution) -> list[Place]:
    places = _places("result", call.result) if check.in_result else _places("arguments", call.arguments)
    holding = [
        place
        for place in places
        if isinstance(place.value, str | int) and str(check.actual) in str(place.value)
    ]
    equal = [place for place in holding if str(place.value) == str(check.actual)]
    named = [place for place in equal if "tenant" in place.path.casefold()]
    likeliest = named or equal or holding
    return likeliest if len({place.key for place in likeliest}) == 1 else []


def _quoted(check: CheckResult, call: ToolExecution) -> list[Place]:
    places = _places("result", call.result)
    if check.cause == "schema_violation" and "argument" in check.name:
        places = _places("arguments", call.arguments)
    equal = [place for place in places if place.value == check.actual and place.path]
    by_path = [place for place in equal if re.search(rf"{re.escape(place.path)}(?![\w.\[])", check.detail)]
    if by_path:
        return [max(by_path, key=lambda place: len(place.path))]
    likeliest = [place for place in equal if _names(check, place.key)] or equal
    return likeliest if len(likeliest) == 1 else []


def _names(check: CheckResult, key: str) -> bool:
    return bool(key and re.search(rf"(?<!\w){re.escape(key)}(?!\w)", check.detail))


def _places(part: str, value: Json) -> Iterator[Place]:
    return islice(_walk(Place(part, "", "", value)), _MOST_VALUES)


def _walk(place: Place) -> Iterator[Place]:
    yield place
    for child in _children(place):
        yield from _walk(child)


def _children(place: Place) -> Iterator[Place]:
    if isinstance(place.value, dict):
        for index, (key, value) in enumerate(place.value.items()):
            yield Place(f"{place.id}/{index}", f"{place.path}.{key}", key, value)
    elif isinstance(place.value, list):
        for index, value in enumerate(place.value):
            yield Place(f"{place.id}/{index}", f"{place.path}[{index}]", place.key, value)
