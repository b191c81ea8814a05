"""The header and rows of a CSV or TSV file, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from tui_eval.datasets.descriptions import folded
from tui_eval.files import MAX_FILE_BYTES
from tui_eval.model.errors import Problem, UsageError

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_MOST_TITLE_ROWS = 100


@dataclass(frozen=True)
class Table:
    """A spreadsheet's header and rows, each with the line on which it starts."""

    header_line: int
    header: list[str]
    rows: list[tuple[int, list[str]]]


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """`Case ID`, `case_id` and `caseId` are one name."""
    return re.sub(r"[\s_-]", "", folded(name))


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that hold something, less their trailing empty cells, with the line each starts on."""
    # A strict reader refuses spaces after a closing quote, but a lax one swallows rows after an open one.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        what = "has a quoted cell that is not closed, or has text after its closing quote."
        raise UsageError([Problem(what, 'Inside a quoted cell, write " as "".', name, line)]) from None


def read_table(text: str, name: str, description_keys: Collection[str]) -> Table | None:
    """The header is the first row with a description column and another. None if there is no such row."""

    def is_header(cells: list[str]) -> bool:
        return sum(map(bool, cells)) > 1 and any(column_key(cell) in description_keys for cell in cells)

    return find_table(text, name, is_header)


def find_table(text: str, name: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row that `is_header` accepts. None if there is no such row."""
    csv.field_size_limit(MAX_FILE_BYTES)
    declared = _DECLARED.match(text)
    headers = []
    for delimiter in declared[1] if declared else ",;\t|":
        # Quotes look broken under the wrong delimiter.
        with suppress(UsageError):
            for line, cells in islice(_rows(text, delimiter, name), _MOST_TITLE_ROWS):
                if is_header(cells):
                    headers.append((line, delimiter, cells))
                    break
    if not headers:
        return None
    start, delimiter, header = min(headers)
    rows = [(line, cells) for line, cells in _rows(text, delimiter, name) if line > start and cells != header]
    return Table(start, header, rows)
