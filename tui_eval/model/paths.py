"""JMESPath, the one way to point into JSON."""

from collections.abc import Iterator, Sequence
from functools import cache

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.parser import ParsedResult
from jmespath.visitor import TreeInterpreter

from tui_eval.model.record import Json

_NULL = object()
_INTERPRETER = TreeInterpreter()  # `search` would make a new one each time.
# These read an object only by the names in the path, unlike `@` and `*`.
_NODES_BY_NAME = frozenset(
    {"field", "subexpression", "literal", "comparator", "or_expression", "and_expression", "not_expression"}
)
_PLAIN_NODES = frozenset({"field", "subexpression", "index_expression", "index"})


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
    if steps := _plain_steps(path):
        return _follow(steps, data)
    try:
        return _INTERPRETER.visit(compile_path(path).parsed, data)
    except JMESPathTypeError:  # Such as length() of something that is not there.
        return None


def find_in_each(path: str, items: Sequence[Json]) -> Sequence[Json]:
    """What `find` gives for each of many parsed JSON values. Taking each step in all at once is far quicker."""
    steps = _plain_steps(path)
    if not steps:
        return [find(path, item) for item in items]
    for step in steps:
        if isinstance(step, str):
            items = [item.get(step) if type(item) is dict else None for item in items]
        else:
            needed = step + 1 if step >= 0 else -step
            items = [item[step] if type(item) is list and len(item) >= needed else None for item in items]
    return items


class _Tracker(TreeInterpreter):
    """An interpreter that notes which of a path's names and indexes were there."""

    def __init__(self) -> None:
        super().__init__()
        self.met: set[int] = set()

    def visit_field(self, node: Json, value: Json) -> Json:
        if isinstance(value, dict) and node["value"] in value:
            self.met.add(id(node))
        return super().visit_field(node, value)

    def visit_index(self, node: Json, value: Json) -> Json:
        if isinstance(value, list):
            self.met.add(id(node))
        return super().visit_index(node, value)


def fit_of(path: str, data: Json) -> int:
    """A score for how well a path suits some data. It rises with each step that leads somewhere."""
    tracker = _Tracker()
    try:
        found = tracker.visit(compile_path(path).parsed, data)
    except JMESPathTypeError:
        return 0
    # A projection such as rows[*] gives null for what is no list, though every name was there.
    return 2 * len(tracker.met) + (found is not None)


@cache
def _plain_steps(path: str) -> tuple[str | int, ...]:
    """The keys and indexes of a path that has nothing else. Following them is ten times as fast."""
    nodes = list(_nodes(compile_path(path).parsed))
    if any(node["type"] not in _PLAIN_NODES for node in nodes):
        return ()
    return tuple(node["value"] for node in nodes if "value" in node)


def _follow(steps: tuple[str | int, ...], data: Json) -> Json:
    for step in steps:
        if isinstance(step, str):
            data = data.get(step) if hasattr(data, "get") else None
        elif isinstance(data, list) and -len(data) <= step < len(data):
            data = data[step]
        else:
            return None
    return data


def _nodes(node: Json) -> Iterator[dict[str, Json]]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _nodes(child)


@cache
def names_in(path: str) -> tuple[str, ...]:
    """Every key that the path mentions, left to right."""
    return tuple(node["value"] for node in _nodes(compile_path(path).parsed) if node["type"] == "field")


class Condition:
    """A path that is asked of many similar objects in a row, such as the events of a stream.

    It is not evaluated for an object whose keys hold the same text as those of one that it was false of.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._keys = names_in(path)
        self._only_reads_keys = all(
            node["type"] in _NODES_BY_NAME for node in _nodes(compile_path(path).parsed)
        )
        self._false_of: list[Json] | None = None

    def first_in(self, objects: Sequence[dict[str, Json]]) -> int | None:
        """The position of the first object that it holds of."""
        if self._false_of is not None and all(
            [each.get(key) for each in objects].count(value) == len(objects)
            for key, value in zip(self._keys, self._false_of, strict=True)
        ):
            return None
        return next((position for position, each in enumerate(objects) if self.holds(each)), None)

    def holds(self, data: Json) -> bool:
        if not (self._only_reads_keys and isinstance(data, dict)):
            return bool(find(self.path, data))
        values = list(map(data.get, self._keys))
        if values == self._false_of:
            return False
        if find(self.path, data):
            return True
        # Python takes 1 and true for equal, so only text and null are remembered.
        if all(value is None or isinstance(value, str) for value in values):
            self._false_of = values
        return False


def is_missing(path: str, data: Json) -> bool:
    """Whether there is nothing at `path`, not even null."""
    return find(path, data) is None and find(path, _with_nulls_marked(data)) is not _NULL


def _with_nulls_marked(value: Json) -> Json:
    """JMESPath gives null for what is missing too, so the nulls that are really there need a mark."""
    if isinstance(value, dict):
        return {key: _with_nulls_marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls_marked(item) for item in value]
    return _NULL if value is None else value
