"""Reading users' files, within a size limit."""

import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.values import parse_json

MAX_FILE_BYTES = 64 << 20
MOST_BROKEN_LINES = 20

_LOOK_ALIKES = {
    r"^\s*```": "Remove the ``` lines around it.",
    "[\u201c\u201d\u2018\u2019]": 'Type straight quotes (") in place of curly ones.',
    "[\uff1a\uff0c]": "Type a plain colon or comma in place of the full-width one.",
    "[\u00a0\u2007\u202f\u3000\u200b\ufeff]": "Replace the no-break or invisible space with a plain one.",
}
# A NUL marks the place where parsing stopped.
_JSON_SLIPS = {
    r",\s*\0\s*[\]}]|\0,\s*([\]}]|$)": "Remove the trailing comma.",
    r"\0(//|/\*|#)": "Remove the comment: JSON has none.",
    r"\0'": "Use double quotes.",
    r"\0(True|False|None)": "Write true, false or null.",
    r"\0\\|\\\0": r"Write a backslash as \\, or use / in a path.",
    r"\0\s*$": "It ends early. Complete it, or export it again.",
}
_LINE = re.compile(r"\S.*")
# An array that is followed by another on the next line is the first of JSON Lines.
_SPREAD_OVER_LINES = re.compile(r"\s*(?:(\[)(?!.*\][ \t]*\n\s*\[)|\{[ \t]*\n)")
_BETWEEN_VALUES = re.compile(r"[ \t\n]*")
_BETWEEN_ITEMS = re.compile(r"[ \t\n,\]]*")


def read_text(path: Path, name: str) -> str:
    """Read a file's text, with every line end as a newline. Messages call the file `name`."""
    try:
        with path.open("rb") as file:
            # A pipe or a device has no size, and may never end.
            data = file.read(min(path.stat().st_size or MAX_FILE_BYTES, MAX_FILE_BYTES) + 1)
            if file.peek(1):
                data += file.read(MAX_FILE_BYTES + 1 - len(data))
        if len(data) > MAX_FILE_BYTES:
            raise UsageError([Problem(f"is larger than {MAX_FILE_BYTES >> 20} MB.", "Split it.", name)])
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise UsageError([Problem(f"cannot be read: {error.strerror}.", "Check the path.", name)]) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError([Problem("is not UTF-8 text.", "Save it as UTF-8.", name, line)]) from None


def is_file(path: Path) -> bool:
    """Tell whether a path is a file. Unlike `Path.is_file`, this does not raise for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


def forward_slashes(path: str) -> str:
    """Rewrite a path that may have been written on Windows."""
    return path.replace("\\", "/")


def look_alike_fix(text: str) -> str | None:
    """Advise on a character that a word processor, input method or chat put where syntax belongs."""
    return next((fix for sign, fix in _LOOK_ALIKES.items() if re.search(sign, text)), None)


def json_problem(error: ValueError, name: str, first_line: int | None = None) -> Problem:
    """`first_line` is where the parsed text starts, if it is only a part of the file."""
    if not isinstance(error, json.JSONDecodeError):
        return Problem(f"is not valid JSON: {error}.", "Correct it there.", name, first_line)
    if not error.doc.strip():
        return Problem("is empty.", "Write it, or export it again.", name)
    before = error.doc[: error.pos].rstrip()[-1:]
    after = error.doc[error.pos :].lstrip(" \t\n")[:200]
    slips = (fix for sign, fix in _JSON_SLIPS.items() if re.search(sign, f"{before}\0{after}"))
    culprit = after[:3] if after.startswith("`") else after[:1]
    fix = look_alike_fix(culprit) or next(slips, "Correct it there.")
    what = f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
    return Problem(what, fix, name, (first_line or 1) + error.lineno - 1)


def json_pieces(text: str, name: str) -> Iterator[tuple[int, str]]:
    """The text of each value, with its line: the lines, the items of one array, or indented objects."""
    line = 1
    counted = 0
    try:
        for start, end in _spans(text):
            line = line + text.count("\n", counted, start)
            counted = start
            yield line, text[start:end]
    except ValueError as error:
        raise UsageError([json_problem(error, name)]) from None


def _spans(text: str) -> Iterator[tuple[int, int]]:
    spread = _SPREAD_OVER_LINES.match(text)
    if not spread:
        # Not splitlines(): U+2028 may stand raw inside a string.
        yield from (match.span() for match in _LINE.finditer(text))
        return
    end = 0
    gap = _BETWEEN_VALUES
    decoder = json.JSONDecoder(parse_int=str)
    if spread[1]:
        parse_json(text)  # So that only commas lie between the items.
        end = spread.end()
        gap = _BETWEEN_ITEMS
    while (skipped := gap.match(text, end)) and (start := skipped.end()) < len(text):
        try:
            end = decoder.raw_decode(text, start)[1]
        except RecursionError:
            end = len(text)  # Parsing the piece names the limit.
        yield start, end


def json_lines(text: str, name: str, *, exact: bool = False) -> list[tuple[int, Json]]:
    """Each value of a JSON Lines text with its line number. Broken lines are reported together."""
    values = []
    problems = []
    for line, piece in json_pieces(text, name):
        try:
            values.append((line, parse_json(piece, exact=exact, unique=True)))
        except ValueError as error:
            problems.append(json_problem(error, name, line))
            if len(problems) == MOST_BROKEN_LINES:
                raise UsageError([*problems, Problem("There may be more.")]) from None
    if problems:
        raise UsageError(problems)
    return values


def json_document(text: str, name: str, *, exact: bool = False) -> Json:
    """One JSON value, or JSON Lines as a list."""
    try:
        return parse_json(text, exact=exact, unique=True)
    except ValueError as error:
        if getattr(error, "msg", "") == "Extra data":
            return [value for _, value in json_lines(text, name, exact=exact)]
        raise UsageError([json_problem(error, name)]) from None
