"""`parameters: FILE`, which takes a scenario's parameters from the rows of a spreadsheet or of JSON Lines."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tui_eval.datasets.tables import column_key, find_table
from tui_eval.files import forward_slashes, is_file, json_lines, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal, placeholders
from tui_eval.suite.validation import Place, Problems
from tui_eval.suite.workspace import Workspace
from tui_eval.suite.yaml_builder import number_or_text
from tui_eval.suite.yaml_reader import YamlFile

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
_NAMES_A_FILE = re.compile(r"""parameters["']?\s*:\s*(?![\[{]|-\s|\w+:\s)\S""")
_CODE = re.compile(r"0[0-9]+")
_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!|NAME\?)")
_ROUNDED = re.compile(r"[1-9]([.,][0-9]+)?E\+(1[1-9]|[2-9][0-9])")
_TRUTHS = {"true": True, "false": False}

_Rows = list[tuple[int, dict[str, Json]]]
"""Each row's line and values."""


class Row(NamedTuple):
    """One case's parameters, and the file and line that they come from."""

    where: str
    values: dict[str, Json]


def parameter_files_of(scenario_file: Path, workspace: Workspace) -> Iterator[Path]:
    """The files that its scenarios name. What is wrong with it is left for loading to report."""
    with suppress(UsageError):
        # Few files name one, and this is far quicker than parsing them all twice.
        if not _NAMES_A_FILE.search(read_text(scenario_file, "")):
            return
        for document in YamlFile(scenario_file, "").documents:
            for raw in document if isinstance(document, list) else [document]:
                given = raw.get("parameters") if isinstance(raw, dict) else None
                if isinstance(given, str) and (path := _find(given, scenario_file.parent, workspace)):
                    yield path.resolve()


def _find(given: str, folder: Path, workspace: Workspace) -> Path | None:
    candidates = (start / forward_slashes(given) for start in (folder, workspace.root))
    return next(filter(is_file, candidates), None)


def read_parameter_file(raw: dict[str, Json], place: Place, folder: Path, workspace: Workspace) -> list[Row]:
    """Only the columns that the scenario or a target uses are read. `folder` is that of the scenario's file."""
    place = place.at("parameters")
    path = _find(raw["parameters"], folder, workspace)
    if path is None:
        fix = "Give its path from this file's folder, or from the workspace folder."
        raise UsageError([place.problem(f"there is no file {raw['parameters']}.", fix)])
    name = workspace.name_of(path)
    used = [each.removeprefix("params.") for _, each in placeholders(raw) if each.startswith("params.")]
    for_targets = sorted(workspace.target_parameters.names)
    if not used and not for_targets:
        raise UsageError([place.problem(f"uses no column of {name}.", "Write ${params.COLUMN} for one.")])
    suffix = path.suffix.lower()
    if suffix not in (*_TABLE_SUFFIXES, *_LINES_SUFFIXES):
        fix = "Name a .csv, .tsv or .jsonl file. Save a workbook as CSV UTF-8."
        raise UsageError([place.problem(f"{name} cannot give parameters.", fix)])
    reader = _RowReader(name, used, for_targets)
    text = read_text(path, name)
    rows = reader.table(text) if suffix in _TABLE_SUFFIXES else reader.objects(text)
    if not rows:
        raise UsageError([Problem("has no rows.", "Add one for each case.", name)])
    return [Row(f"{name}:{line}", literal(values)) for line, values in rows]


class _RowReader:
    """Picks a scenario's parameters out of one file's rows. Its messages show no cell, which may be sensitive."""

    def __init__(self, name: str, required: Sequence[str], optional: Sequence[str]) -> None:
        self._name = name
        self._required = dict.fromkeys(required)
        self._wanted = dict.fromkeys((*required, *optional))

    def _refusal(self, what: str, fix: str, line: int | None) -> UsageError:
        return UsageError([Problem(what, fix, self._name, line)])

    def _missing(self, header: Collection[str]) -> list[str]:
        keys = set(map(column_key, header))
        return [each for each in self._required if column_key(each) not in keys]

    def _has_any(self, header: Collection[str]) -> bool:
        return not set(map(column_key, header)).isdisjoint(map(column_key, self._wanted))

    def _positions(self, header: Sequence[str], line: int) -> dict[str, int]:
        if missing := self._missing(header):
            fix = "Add it, or correct the name in the scenario."
            raise self._refusal(f"has no {', '.join(missing)}.", fix, line)
        positions: dict[str, int] = {}
        for wanted in self._wanted:
            found = [at for at, each in enumerate(header) if column_key(each) == column_key(wanted)]
            if len(found) > 1:
                raise self._refusal(f"has {wanted} twice.", "Rename one.", line)
            if found:
                positions[wanted] = found[0]
        return positions

    def _picked(self, values: Sequence[Json], positions: dict[str, int], line: int) -> dict[str, Json]:
        picked = {wanted: values[at] for wanted, at in positions.items() if values[at] is not None}
        # An expectation of nothing would hold for any answer.
        if empty := [wanted for wanted in self._required if wanted not in picked]:
            raise self._refusal(
                f"has no value for {', '.join(empty)}.", "Write one, or remove the row.", line
            )
        return picked

    def objects(self, text: str) -> _Rows:
        rows: _Rows = []
        problems = Problems()
        for line, value in json_lines(text, self._name, exact=True):
            with problems:
                if not isinstance(value, dict):
                    raise self._refusal("has a row that is not an object.", 'Write {"NAME": VALUE}.', line)
                values = [None if each == "" else each for each in value.values()]
                rows.append((line, self._picked(values, self._positions(list(value), line), line)))
        problems.raise_any()
        return rows

    def table(self, text: str) -> _Rows:
        table = find_table(text, self._name, lambda cells: self._has_any(cells) and not self._missing(cells))
        if table is None:
            table = find_table(text, self._name, self._has_any)
        if table is None:
            what = f"has no header row with {', '.join(self._required or self._wanted)}."
            raise self._refusal(what, "Add one, or correct the names in the scenario.", None)
        positions = self._positions(table.header, table.header_line)
        width = len(table.header)
        rows: _Rows = []
        problems = Problems()
        for line, cells in table.rows:
            with problems:
                if len(cells) > width:
                    fix = "Quote a cell that holds the separator, or give the column a name."
                    raise self._refusal("has a cell beyond the last column.", fix, line)
                values = [cell or None for cell in cells] + [None] * (width - len(cells))
                rows.append((line, self._picked(values, positions, line)))
                self._refuse_damage(*rows[-1])
        problems.raise_any()
        return _typed(rows)

    def _refuse_damage(self, line: int, cells: dict[str, str]) -> None:
        for column, cell in cells.items():
            if _FORMULA_ERROR.fullmatch(cell):
                raise self._refusal(f"has a formula's error for {column}.", "Mend the formula.", line)
            if _ROUNDED.fullmatch(cell):
                fix = "Format the column as text, and enter its digits again."
                raise self._refusal(f"has a number for {column} that a spreadsheet has rounded.", fix, line)


def _typed(rows: _Rows) -> _Rows:
    """A cell cannot say that it is text, so a leading zero anywhere in a column makes it one of codes."""
    codes = {column for _, cells in rows for column, cell in cells.items() if _CODE.fullmatch(cell)}
    return [
        (line, {column: cell if column in codes else _cell_value(cell) for column, cell in cells.items()})
        for line, cells in rows
    ]


def _cell_value(cell: str) -> Json:
    if cell.lower() in _TRUTHS:
        return _TRUTHS[cell.lower()]
    return number_or_text(cell)
