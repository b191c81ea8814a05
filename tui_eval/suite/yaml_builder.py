"""Parses YAML text into JSON-like data. Only true, false, null and JSON-style numbers are not text."""

import re
import sys
from dataclasses import dataclass

import yaml
from yaml import events

from tui_eval.files import MOST_BROKEN_LINES, look_alike_fix
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath
from tui_eval.model.text import one_line
from tui_eval.model.values import CHARACTERS_PER_VALUE, MAX_DEPTH

MAX_ALIAS_VALUES = 2_000_000
_WORDS = {"true": True, "false": False, "null": None, "": None}
_OTHER_SPELLINGS = {
    spelling: word for word in ("true", "false", "null") for spelling in (word.title(), word.upper())
} | {"~": "null"}
_SPACES = "\u00a0\u2007\u202f\u3000\u200b\ufeff"
NEEDS_QUOTES = re.compile(f"[\u201c\u2018].*[\u201d\u2019]|[{_SPACES}].*|.*[{_SPACES}]", re.DOTALL)
"""Text that is refused without quotes, because it looks like something else."""
_WIDE_COMMA = re.compile("[\uff0c\u3001]")
_NUMBER_SIGN = re.compile(r"(?<=\S) #[A-Z-]{0,10}[0-9]")
_VALUE_OR_COMMENT = re.compile(r"(: +[^\s\[{\u201c\u2018]|(^| )#).*")
_BREAK = re.compile("[\n\x85\u2028\u2029]")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,100})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_NO_KEY = object()
_HINTS = {
    "nesting depth": "Flatten it.",
    "tab character": "Indent with spaces, not tabs.",
    "invalid Unicode character escape": "Write the character itself.",
    "hexdecimal number": "Use 'single quotes' around text with a backslash.",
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


def number_or_text(text: str) -> int | float | str:
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    return _Decimal(text) if number.lastindex else int(text)


@dataclass(slots=True)
class _OpenCollection:
    """A mapping or a list whose end the parser has not reached yet."""

    value: Json
    anchor: str | None
    values_before: int
    in_brackets: bool = False
    height: int = 1
    key: Json = _NO_KEY
    merged: list[Json] | None = None


class DocumentBuilder:
    """Builds a file's documents from the C parser's events.

    That is several times faster than a YAML loader, and deep nesting cannot overflow the stack.
    """

    def __init__(self, text: str, name: str, lines: dict[KeyPath, int] | None, empty_sections: bool) -> None:
        self._text = text
        self._name = name
        self._lines = lines
        self.first_lines: dict[KeyPath, int] = {}
        """The line of each document, and of each collection in a document that is a list."""
        self._stack = [_OpenCollection([], None, 0)]
        self._empty_sections = empty_sections
        self._anchors: dict[str, tuple[Json, int, int]] = {}
        """Each anchor's value, size and height."""
        self._number_signs = {
            (line, match.start())
            for line, written in enumerate(_BREAK.split(text) if _NUMBER_SIGN.search(text) else ())
            for match in _NUMBER_SIGN.finditer(written)
        }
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
            if mark:
                hint = self._look_alike(mark.line) or hint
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

    def _look_alike(self, line: int) -> str | None:
        """Look for a look-alike character on this line and the one before, where a broken key may begin."""
        lines = _BREAK.split(self._text, line + 1)[max(line - 1, 0) : line + 1]
        for text in reversed(lines):
            if fix := look_alike_fix(_VALUE_OR_COMMENT.sub("", text)):
                return fix
        return None

    def _consume(self, parser: Json) -> None:
        stack = self._stack
        while (event := parser.get_event()) is not None:
            kind = type(event)
            if kind is events.ScalarEvent:
                self._scalar(event)
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                self._check_depth(1, event)
                self._record_line(event)
                if len(stack) <= 2 and type(stack[-1].value) is list:
                    self.first_lines[tuple(len(each.value) for each in stack)] = event.start_mark.line + 1
                empty: Json = {} if kind is events.MappingStartEvent else []
                stack.append(_OpenCollection(empty, event.anchor, self._values, bool(event.flow_style)))
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                closed = stack.pop()
                for defaults in closed.merged or ():
                    closed.value = defaults | closed.value
                if closed.anchor:
                    size = self._values - closed.values_before
                    self._anchors[closed.anchor] = (closed.value, size, closed.height)
                stack[-1].height = max(stack[-1].height, closed.height + 1)
                self._add(closed.value, event)
            elif kind is events.AliasEvent:
                self._alias(event)

    def _scalar(self, event: Json) -> None:
        top = self._stack[-1]
        value = event.value
        size = len(value) // CHARACTERS_PER_VALUE
        self._values += size
        if not event.style and (self._number_signs or not value.isascii()):
            self._check_unquoted(event)
        if top.key is _NO_KEY and type(top.value) is dict:
            if value in top.value or (value == "<<" and top.merged):
                self._add_problem(event, f"{one_line(value)} is given twice.", "Keep one.")
            top.key = sys.intern(value)
            if self._lines is not None:
                self._record_line(event)
            return
        if not event.style and event.tag is None:
            if value in _WORDS or value in _OTHER_SPELLINGS:
                value = self._word(event)
            elif value[0] in "-0123456789":
                value = number_or_text(value)
        elif event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._fatal_problem(
                event, f"has the tag {event.tag}.", "Put a value that starts with ! in quotes."
            )
        if event.anchor:
            self._anchors[event.anchor] = (value, size, 0)
        if self._lines is not None:
            self._record_line(event)
        self._add(value, event)

    def _word(self, event: Json) -> bool | None:
        top = self._stack[-1]
        word = _OTHER_SPELLINGS.get(event.value, event.value)
        if type(top.value) is list:
            # Lists hold a command's arguments and an answer's words, where the spelling matters.
            if word != event.value:
                self._add_problem(
                    event, f"{event.value} could be text or {word}.", f"Put it in quotes, or write {word}."
                )
        elif not word and not (self._empty_sections and len(self._stack) == 2):
            # Read as null, it would switch off whatever the key was meant to ask for.
            fix = "Give it a value, or remove the key."
            if top.in_brackets:
                fix = "Put a space after each colon, and text that has a comma in quotes."
            self._add_problem(event, f"{one_line(top.key)} is empty.", look_alike_fix(top.key) or fix)
        return _WORDS[word]

    def _check_unquoted(self, event: Json) -> None:
        """Report valid YAML that would be read as something that its writer did not mean."""
        top = self._stack[-1]
        value = event.value
        if NEEDS_QUOTES.fullmatch(value):
            fix = f"{look_alike_fix(value[0] + value[-1])} To keep it, put the text in straight quotes."
            self._add_problem(event, f"{one_line(value)} starts or ends with a look-alike character.", fix)
        elif top.in_brackets and type(top.value) is list and _WIDE_COMMA.search(value):
            what = f"{one_line(value)} has a full-width comma, which does not separate items."
            self._add_problem(event, what, "Type a plain comma, or put the text in quotes.")
        elif value and (event.end_mark.line, event.end_mark.column) in self._number_signs:
            what = f"the # after {one_line(value)} starts a comment."
            self._add_problem(event, what, "Put the whole text in quotes, or a space after the #.")

    def _check_depth(self, height: int, event: Json) -> None:
        if len(self._stack) + height - 1 > MAX_DEPTH:
            raise self._fatal_problem(event, f"is nested more than {MAX_DEPTH} levels deep.", "Flatten it.")

    def _alias(self, event: Json) -> None:
        if event.anchor not in self._anchors:
            fix = f"Define &{event.anchor} first, or put a value that starts with * in quotes."
            raise self._fatal_problem(event, f"*{event.anchor} refers to an anchor that is not defined.", fix)
        value, size, height = self._anchors[event.anchor]
        self._check_depth(height, event)
        self._stack[-1].height = max(self._stack[-1].height, height + 1)
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIAS_VALUES:
            raise self._fatal_problem(
                event, f"has aliases that expand to over {MAX_ALIAS_VALUES:,} values.", "Use fewer."
            )
        self._record_line(event)
        self._add(value, event)

    def _add(self, value: Json, event: Json) -> None:
        top = self._stack[-1]
        self._values += 1
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            raise self._fatal_problem(
                event, "has a key that is not text.", "Put a value with { } or [ ] in quotes."
            )
        elif top.key == "<<":
            top.merged = value if isinstance(value, list) else [value]
            top.key = _NO_KEY
            if not all(isinstance(defaults, dict) for defaults in top.merged):
                raise self._fatal_problem(
                    event, "merges something that is not a mapping.", "Point << at a mapping."
                )
        else:
            top.value[top.key] = value
            top.key = _NO_KEY

    def _record_line(self, event: Json) -> None:
        if self._lines is not None:
            location = tuple(
                len(each.value) if type(each.value) is list else each.key for each in self._stack
            )
            self._lines.setdefault(location, event.start_mark.line + 1)

    def _add_problem(self, event: Json, what: str, fix: str) -> None:
        if len(self._problems) == MOST_BROKEN_LINES:
            raise UsageError([*self._problems, Problem("There may be more.")])
        self._problems.append(Problem(what, fix, self._name, event.start_mark.line + 1))

    def _fatal_problem(self, event: Json, what: str, fix: str) -> UsageError:
        return UsageError([*self._problems, Problem(what, fix, self._name, event.start_mark.line + 1)])
