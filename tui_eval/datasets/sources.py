"""The entries of a source file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import msgspec

from tui_eval.datasets.canonical import canonical, exact_json, plain_text, sha256
from tui_eval.datasets.columns import Columns, EntryError, Layout
from tui_eval.datasets.descriptions import normalised
from tui_eval.datasets.numbers import check_cells, check_records
from tui_eval.datasets.tables import Table, read_table
from tui_eval.files import json_pieces, json_problem, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.text import counted
from tui_eval.model.values import shown

_MEANT_AS_JSON = re.compile(r"""\{|\[\s*[{"'“]""")
_SEQUENCE = re.compile(r"(0|[1-9][0-9]*)(\.[0-9]+)?")
_MOST_PROBLEMS = 20


@dataclass(frozen=True, slots=True)
class SourceEntry:
    """One description and its answer, as a source file gives them."""

    description: str
    normalised: str
    answer: str  # As canonical JSON.
    id: str
    file: str
    line: int | None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass
class DatasetSource:
    """A source file: its entries, and what was noticed while reading it."""

    path: Path
    entries: list[SourceEntry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def sha256(self) -> str:
        """A hash of what the file says, which does not depend on how it was saved."""
        return sha256(canonical(sorted((each.description, each.id, each.answer) for each in self.entries)))

    @contextmanager
    def at(self, line: int | None) -> Iterator[None]:
        """Collects what is wrong there, so that one build shows many mistakes."""
        try:
            yield
        except EntryError as error:
            self.problems.append(Problem(error.what, error.fix, str(self.path), line))
            if len(self.problems) == _MOST_PROBLEMS:
                raise UsageError([*self.problems, Problem("There may be more.")]) from None

    def add(self, description: str, answer: Json, case_id: str, line: int | None) -> None:
        if not (key := normalised(description)):
            raise EntryError("has no description.", "Write one, or remove the entry.")
        if answer is None or (isinstance(answer, str) and not answer.strip()):
            raise EntryError(f"has no answer for {shown(description)}.", "Write one, or remove the entry.")
        check_records(answer)
        self.entries.append(SourceEntry(description, key, canonical(answer), case_id, str(self.path), line))


def _parsed(text: str, where: str = "") -> Json:
    try:
        return exact_json(text)
    except ValueError as error:
        problem = json_problem(error, "")
        raise EntryError(problem.what, f"{where}{problem.fix}") from None


def _add_object(source: DatasetSource, value: Json, line: int | None, columns: Columns) -> None:
    if not isinstance(value, dict):
        raise EntryError("has an entry that is not an object.", 'Write {"description": ..., "answer": ...}.')
    layout = columns.layout(list(value), table=False)
    values = list(value.values())

    def text(position: int | None, label: str) -> str:
        if position is None or values[position] is None:
            return ""
        if (written := plain_text(values[position])) is None:
            raise EntryError(f"has {label} that is not text.", "Write it as a string.")
        return written.strip()

    assert layout.answer is not None
    source.add(
        text(layout.description, "a description"), values[layout.answer], text(layout.id, "an id"), line
    )


def _read_json(source: DatasetSource, text: str, columns: Columns) -> None:
    for line, written in json_pieces(text, str(source.path)):
        with source.at(line):
            _add_object(source, _parsed(written), line, columns)
    if columns.id and source.entries and not any(entry.id for entry in source.entries):
        with source.at(None):
            raise EntryError(f"has no entry with {shown(columns.id)}.", "Check --id-column.")


def _answer(cell: str) -> Json:
    """Only an object or a list is JSON: 007 and 1.10 are text."""
    try:
        return _parsed(cell, "It is in the answer cell. ") if cell.startswith(("{", "[")) else cell
    except EntryError:
        if _MEANT_AS_JSON.match(cell):
            raise
        return cell


def _record(cells: Sequence[str], layout: Layout) -> dict[str, Json]:
    record: dict[str, Json] = {name: cells[at] for name, at in layout.fields.items() if cells[at]}
    if not record or ("id" in layout.fields and "id" not in record):
        raise EntryError("has no record id.", "Write one, or remove the row.")
    check_cells(record)
    if "sequence" in record:
        if not _SEQUENCE.fullmatch(record["sequence"]):
            raise EntryError(f"has the sequence {shown(record['sequence'])}.", "Write a number such as 1.")
        record["sequence"] = msgspec.Raw(record["sequence"])
    return record


def _ordered(records: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """Row order counts only where it is scored: as the order of stages that no sequence settles."""
    if len({"sequence" in record for record in records}) > 1:
        raise EntryError(
            "has a sequence for only some records of this case.", "Give all of them one, or none."
        )
    ranks: dict[tuple[Decimal, Json], int] = {}

    def order(record: dict[str, Json]) -> tuple[Decimal, int, str]:
        sequence = Decimal(plain_text(record.get("sequence")) or 0)
        return sequence, ranks.setdefault((sequence, record.get("stage")), len(ranks)), canonical(record)

    return sorted(records, key=order)


def _note_rival_answers(source: DatasetSource) -> None:
    first_entries: dict[str, SourceEntry] = {}
    for entry in source.entries:
        first = first_entries.setdefault(entry.normalised, entry)
        if first.answer != entry.answer:
            source.notes.append(
                f"lines {first.line} and {entry.line} start rival answers to {shown(entry.description)}. "
                "If they are parts of one answer, write their description and case id alike."
            )


def _read_rows(source: DatasetSource, table: Table, layout: Layout, fill_down: bool) -> None:
    width = len(table.header)
    records: dict[tuple[str, str], list[dict[str, Json]]] = defaultdict(list)
    first_lines: dict[tuple[str, str], int] = {}
    above = ("", "")
    for line, cells in table.rows:
        with source.at(line):
            if len(cells) > width:
                what = f"has {shown(cells[-1])} beyond the last column."
                raise EntryError(what, "Quote a cell that holds the separator, or give the column a name.")
            cells = cells + [""] * (width - len(cells))
            description = cells[layout.description]
            case_id = "" if layout.id is None else cells[layout.id]
            if layout.answer is not None:
                source.add(description, _answer(cells[layout.answer]), case_id, line)
                continue
            description = " ".join(description.split())
            if fill_down and description in ("", above[0]) and case_id in ("", above[1]):
                description, case_id = above
            if not description:
                fix = "Write one, or pass --fill-down if the row belongs to the case above."
                raise EntryError("has no description.", fix)
            above = description, case_id
            record = _record(cells, layout)
            records[above].append(record)
            first_lines.setdefault(above, line)
    repeats = 0
    for (description, case_id), found in records.items():
        repeats += len(found) - len({canonical(record) for record in found})
        line = first_lines[description, case_id]
        with source.at(line):
            source.add(description, {"records": _ordered(found)}, case_id, line)
    if records:
        _note_rival_answers(source)
    if repeats:
        source.notes.append(f"{counted(repeats, 'repeated row')} kept: a record counts each time it appears.")


def _read_spreadsheet(source: DatasetSource, text: str, columns: Columns) -> None:
    table = read_table(text, str(source.path), columns.keys("description"))
    with source.at(table.header_line if table else None):
        if table is None:
            what = f"has no header row with {shown(columns.description or 'description')} and another column."
            raise EntryError(what, "Add one, or name the column with --description-column.")
        layout = columns.layout(table.header, table=True)
        if layout.fields:
            mapping = ", ".join(f"{name}={table.header[at]}" for name, at in layout.fields.items())
            source.notes.append(f"one record a row, with {mapping}.")
        used = {layout.description, layout.id, layout.answer, *layout.fields.values()}
        unused = [
            name or f"column {at + 1}"
            for at, name in enumerate(table.header)
            if at not in used and any(at < len(cells) and cells[at] for _, cells in table.rows)
        ]
        if unused:
            source.notes.append(f"not used: {', '.join(unused)}.")
        _read_rows(source, table, layout, columns.fill_down)


def read_source(path: Path, columns: Columns) -> DatasetSource:
    source = DatasetSource(path)
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        read = _read_json
    elif suffix in (".csv", ".tsv", ".txt"):
        read = _read_spreadsheet
    else:
        fix = "Name a .jsonl, .csv or .tsv file. Save a workbook as CSV UTF-8."
        raise UsageError([Problem("is not a dataset source.", fix, str(path))])
    read(source, read_text(path, str(path)), columns)
    if not source.entries and not source.problems:
        source.problems.append(Problem("has no entries.", "Add a description and its answer.", str(path)))
    if source.problems:
        raise UsageError(source.problems)
    return source
