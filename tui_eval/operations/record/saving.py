"""Saves scenarios in files that did not exist before."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tui_eval.model.errors import UsageError
from tui_eval.model.text import printable
from tui_eval.operations.record.draft import Draft
from tui_eval.suite.scenarios import LoadedCase, read_cases, scenario_files
from tui_eval.suite.workspace import Workspace

FOLDER = "scenarios/recorded"


class Written(NamedTuple):
    """The file that holds a draft, and a sentence about each earlier case that asks the same."""

    path: Path
    repeats: list[str]


def save(drafts: Sequence[Draft], workspace: Workspace, output: Path | None = None) -> list[Written]:
    """Writes each draft to a file of its own, or all of them to `output`.

    A draft whose id is in use gets a number after it.
    """
    earlier = _cases_in(workspace)
    used = {case.scenario.id for case in earlier}
    written = []
    for each in drafts:
        for name in numbered(each.id):
            path = output or workspace.root / FOLDER / f"{name}.yaml"
            if name not in used and (output or not path.exists()):
                break
        each.id = name
        used.add(name)
        written.append(Written(path, list(_repeats(each, earlier))))
        if output is None:
            write_new(path, each.as_yaml())
    if output and drafts:
        write_new(output, "---\n".join(each.as_yaml() for each in drafts))
    return written


def _cases_in(workspace: Workspace) -> list[LoadedCase]:
    cases: list[LoadedCase] = []
    # A mistake in another scenario is no reason to lose a conversation.
    with suppress(UsageError):
        for file in scenario_files(workspace):
            with suppress(UsageError):
                cases += read_cases(workspace, [file])
    return cases


def _repeats(draft: Draft, earlier: Sequence[LoadedCase]) -> Iterator[str]:
    messages = [turn.move["user"] for turn in draft.turns if "user" in turn.move]
    for case in earlier:
        if messages == [turn.user for turn in case.scenario.input.turns if turn.user]:
            where = f"{case.scenario.id} in {case.place.file.name}"
            yield printable(f"{draft.id} asks the same as {where}. Both will run, unless you delete one.")


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def require_new(path: Path) -> None:
    """For use before the work whose result could not be saved."""
    if path.exists():
        raise UsageError(f"{path} already exists, and is never overwritten.", "Name another with --output.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"{path} cannot be written in {folder}.", "Name another with --output.")


def write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written: {error.strerror}.", "Name another with --output."
        ) from None
