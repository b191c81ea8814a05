"""Fields whose names stand apart from their values: under a table's header, in XML, or as a name and a value."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from tui_eval.model.record import Json

_NAME = re.compile(r"[^\W\d][\w .-]{0,60}")
_ELEMENT = re.compile(r"<(?:\w{1,30}:)?([^\W\d][\w.-]{0,60})(?: [^<>]{0,200})?>([^<>]{1,500})</")
# A comma with a space after it belongs to a sentence.
_DELIMITER = re.compile(r"[|\t]|[,;](?=\S)")
_BORDER = re.compile(r"[-=:+| ]+")
_KEYS_OF_A_NAME = ("name", "key", "field", "label", "Name", "Key")
_LONGEST_HEADER = 2_000


def cells_in(text: str, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, str]]:
    """The name and value of each wanted XML element, and of each wanted cell of a CSV, TSV or Markdown table."""
    if "</" in text:
        yield from ((name, value.strip()) for name, value in _ELEMENT.findall(text) if is_wanted(name))
    if "\n" in text and _DELIMITER.search(text):
        yield from _table_cells(text.splitlines(), is_wanted)


def _table_cells(lines: Sequence[str], is_wanted: Callable[[str], object]) -> Iterator[tuple[str, str]]:
    delimiter = ""
    width = 0
    wanted: list[tuple[int, str]] = []
    for line in lines:
        if _BORDER.fullmatch(line):
            continue
        if delimiter and delimiter in line:
            cells = _cells(line, delimiter) if wanted else []
            if len(cells) == width:
                yield from ((name, cells[column]) for column, name in wanted)
            continue
        delimiter, names = _header(line)
        width = len(names)
        wanted = [(column, name) for column, name in enumerate(names) if name and is_wanted(name)]


def _header(line: str) -> tuple[str, list[str]]:
    """The delimiter and the names. Both are empty if the line is no table's header."""
    if len(line) <= _LONGEST_HEADER and (delimiter := _DELIMITER.search(line)):
        names = _cells(line, delimiter[0])
        if sum(map(_is_name, names)) * 2 > sum(map(bool, names)):
            return delimiter[0], names
    return "", []


def _cells(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if '"' in line and delimiter != "|":
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=delimiter))
    return [cell.strip(" *`") for cell in cells]


def _is_name(cell: Json) -> bool:
    return isinstance(cell, str) and _NAME.fullmatch(cell) is not None


def with_header_applied(rows: Sequence[Json]) -> Sequence[Json]:
    """A list of lists whose first has names, as a spreadsheet gives it, with each other row under those names."""
    header = rows[0] if rows else None
    if type(header) is not list or not header or not all(map(_is_name, header)):
        return rows
    if not all(type(row) is list and len(row) <= len(header) for row in rows):
        return rows
    return [header, *([{name: cell} for name, cell in zip(header, row, strict=False)] for row in rows[1:])]


def with_value_named(record: dict[str, Json]) -> dict[str, Json]:
    """`{name: phone, value: V}`, as forms, tags and headers give it, with V under `phone`."""
    key = "value" if "value" in record else "Value"
    if key in record:
        for name in map(record.get, _KEYS_OF_A_NAME):
            if isinstance(name, str) and _is_name(name):
                return record | {key: {name: record[key]}}
    return record
