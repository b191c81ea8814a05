"""JMESPath, the one way to point into JSON."""

from collections.abc import Iterator
from functools import cache

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.parser import ParsedResult
from jmespath.visitor import TreeInterpreter

from tui_eval.model.record import Json

_INTERPRETER = TreeInterpreter()  # `search` would make a new one each time.


@cache
def compile_path(path: str) -> ParsedResult:
    try:
        return jmespath.compile(path)
    except JMESPathError:
        raise ValueError(
            f"{path!r} is not a JMESPath; write it like a.b[0].c, "
            'and put "double quotes" around a name with other characters'
        ) from None


def find(path: str, data: Json) -> Json:
    """The value at `path`, or None."""
    try:
        return _INTERPRETER.visit(compile_path(path).parsed, data)
    except JMESPathTypeError:  # Such as length() of something that is not there.
        return None


@cache
def names_in(path: str) -> tuple[str, ...]:
    """Every key that the path mentions, left to right."""

    def walk(node: Json) -> Iterator[str]:
        if isinstance(node, dict):
            if node["type"] == "field":
                yield node["value"]
            for child in node["children"]:
                yield from walk(child)

    return tuple(walk(compile_path(path).parsed))
