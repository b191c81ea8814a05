"""Calibration sets: JSON Lines of packages with the grades that they should get."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tui_eval.files import json_lines, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.grades import Grade
from tui_eval.model.record import Json
from tui_eval.model.settings import Settings, Text
from tui_eval.suite.validation import LinesFile, Place, Problems, suggest, validate
from tui_eval.suite.workspace import Workspace


class Labelled(Settings):
    """One line of a calibration set: a judge's package, and the grades that it should get."""

    id: Text
    rubric: Text
    package: Annotated[dict[str, Json], Field(min_length=1)]
    expected: Annotated[dict[str, Grade], Field(min_length=1)]
    note: str = ""


def read_calibration_set(path: Path, workspace: Workspace) -> list[Labelled]:
    name = str(path)
    problems = Problems()
    found = dict[str, Labelled]()
    for number, raw in json_lines(read_text(path, name), name):
        place = Place(LinesFile(name), (number,))
        with problems:
            item = validate(Labelled, raw, place)
            if found.setdefault(item.id, item) is not item:
                raise UsageError([place.problem(f"the id {item.id} is already used.", "Give each its own.")])
            if item.rubric not in workspace.rubric_files:
                raise UsageError(
                    [
                        place.problem(
                            f"unknown rubric {item.rubric}.", suggest(item.rubric, workspace.rubric_files)
                        )
                    ]
                )
            metrics = workspace.rubric(item.rubric).metrics
            for metric in item.expected.keys() - metrics.keys():
                raise UsageError(
                    [place.problem(f"{item.rubric} has no metric {metric}.", suggest(metric, metrics))]
                )
    problems.raise_any()
    if not found:
        raise UsageError([Problem("has no package.", "Write one JSON object on each line.", name)])
    return list(found.values())
