"""YAML as JSON-like data. Only true, false, null and JSON-style numbers are not text."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml
from yaml import events

from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.files import read_text
from tui_eval.model.record import Json
from tui_eval.model.substitution import Location
from tui_eval.model.values import MAX_DEPTH

MAX_ALIAS_VALUES = 2_000_000
_WORDS = {"true": True, "false": False, "null": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,100})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_NO_KEY = object()
_HINTS = {
    "nesting depth": "Flatten it.",
    "cannot start any token": "Indent with spaces, not tabs, and put a value that starts with a symbol in quotes.",
    "mapping values are not allowed": "Check the indentation, and put a value that contains ': ' in quotes.",
    "expected ',' or": 'Close the bracket. Inside [ ] or { }, put ${...} in "quotes".',
    "unknown escape": "Use 'single quotes' around text with a backslash.",
}


class _Decimal(float):
    """A number that is still "1.10" where text is wanted."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class YamlFile:
    """A file's documents. Locations start with the document's index."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._text = read_text(path, name)
        self.documents = _Builder(self._text, name, None).build()

    @cached_property
    def _lines(self) -> dict[Location, int]:
        """A second pass, which only an error pays for."""
        lines: dict[Location, int] = {}
        _Builder(self._text, self.name, lines).build()
        return lines

    def line(self, location: Location) -> int:
        """The line of the deepest part of `location` that the file has."""
        found: Location = ()
        for part in location:
            if (*found, part) in self._lines:
                found = (*found, part)
        return self._lines.get(found, 1)

    def single_mapping(self) -> dict[str, Json]:
        documents = [document for document in self.documents if document is not None] or [{}]
        if len(documents) > 1 or not isinstance(documents[0], dict):
            raise UsageError(
                [Problem("is not one mapping.", "Write it as `key: value` lines.", self.name, 1)]
            )
        return documents[0]


@dataclass(slots=True)
class _Open:
    value: Json
    anchor: str | None
    values_before: int
    key: Json = _NO_KEY
    merged: list[Json] | None = None


class _Builder:
    """Builds from the C parser's events: several times faster than a loader, and it cannot overflow."""

    def __init__(self, text: str, name: str, lines: dict[Location, int] | None) -> None:
        self._text, self._name, self._lines = text, name, lines
        self._stack = [_Open([], None, 0)]
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._values = 0
        self._aliased = 0
        self._problems: list[Problem] = []

    def build(self) -> list[Json]:
        try:
            self._consume(getattr(yaml, "CSafeLoader", yaml.SafeLoader)(self._text))
        except yaml.MarkedYAMLError as error:
            problem = error.problem or "cannot be parsed"
            hint = next(
                (hint for sign, hint in _HINTS.items() if sign in problem),
                "Check the indentation and quotes.",
            )
            unclosed = error.context_mark and ("end of stream" in problem or "expected ':'" in problem)
            mark = error.context_mark if unclosed else error.problem_mark
            self._problems.append(
                Problem(f"is not valid YAML: {problem}.", hint, self._name, mark.line + 1 if mark else None)
            )
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            self._problems.append(Problem("has a control character.", "Remove it.", self._name, line))
        if self._problems:
            raise UsageError(self._problems)
        documents: list[Json] = self._stack[0].value
        return documents

    def _consume(self, parser: Json) -> None:
        stack = self._stack
        while (event := parser.get_event()) is not None:
            kind = type(event)
            if kind is events.ScalarEvent:
                self._scalar(event)
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                if len(stack) > MAX_DEPTH:
                    raise self._refuse(event, f"is nested more than {MAX_DEPTH} levels deep.", "Flatten it.")
                self._place(event)
                stack.append(
                    _Open({} if kind is events.MappingStartEvent else [], event.anchor, self._values)
                )
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                closed = stack.pop()
                for defaults in closed.merged or ():
                    closed.value = defaults | closed.value
                if closed.anchor:
                    self._anchors[closed.anchor] = (closed.value, self._values - closed.values_before)
                self._add(closed.value, event)
            elif kind is events.AliasEvent:
                self._alias(event)

    def _scalar(self, event: Json) -> None:
        top, value = self._stack[-1], event.value
        if top.key is _NO_KEY and type(top.value) is dict:
            if value in top.value:
                line = event.start_mark.line + 1
                self._problems.append(Problem(f"{value} is given twice.", "Keep one.", self._name, line))
            top.key = value
            if self._lines is not None:
                self._place(event)
            return
        if not event.style and event.tag is None:
            if value in _WORDS:
                value = _WORDS[value]
            elif value[0] in "-0123456789" and (number := _NUMBER.fullmatch(value)):
                value = _Decimal(value) if number.lastindex else int(value)
        elif event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refuse(
                event, f"has the tag {event.tag}.", "Put a value that starts with ! in quotes."
            )
        if event.anchor:
            self._anchors[event.anchor] = (value, len(event.value) // 100)
        if self._lines is not None:
            self._place(event)
        self._add(value, event)

    def _alias(self, event: Json) -> None:
        if event.anchor not in self._anchors:
            fix = f"Define &{event.anchor} first, or put a value that starts with * in quotes."
            raise self._refuse(event, f"*{event.anchor} names no anchor.", fix)
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIAS_VALUES:
            raise self._refuse(
                event, f"has aliases that expand to over {MAX_ALIAS_VALUES:,} values.", "Use fewer."
            )
        self._place(event)
        self._add(value, event)

    def _add(self, value: Json, event: Json) -> None:
        top = self._stack[-1]
        self._values += 1
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            raise self._refuse(event, "has a key that is not text.", "Put a value with { } or [ ] in quotes.")
        elif top.key == "<<":
            top.merged, top.key = value if isinstance(value, list) else [value], _NO_KEY
            if not all(isinstance(defaults, dict) for defaults in top.merged):
                raise self._refuse(event, "merges something that is not a mapping.", "Point << at a mapping.")
        else:
            top.value[top.key], top.key = value, _NO_KEY

    def _place(self, event: Json) -> None:
        if self._lines is not None:
            location = tuple(
                len(each.value) if type(each.value) is list else each.key for each in self._stack
            )
            self._lines.setdefault(location, event.start_mark.line + 1)

    def _refuse(self, event: Json, what: str, fix: str) -> UsageError:
        return UsageError([*self._problems, Problem(what, fix, self._name, event.start_mark.line + 1)])
