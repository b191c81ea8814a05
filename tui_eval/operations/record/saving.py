"""Saves scenarios in files that did not exist before."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.operations.record.draft import Draft
from tui_eval.suite.scenarios import read_cases, scenario_files
from tui_eval.suite.workspace import Workspace

FOLDER = "scenarios/recorded"


def save(drafts: Sequence[Draft], workspace: Workspace, output: Path | None = None) -> list[Path]:
    """Writes each draft to a file of its own, or all of them to `output`. Returns the file of each.

    A draft whose id is in use gets a number after it.
    """
    used = _ids_in(workspace)
    paths = []
    for each in drafts:
        for name in numbered(each.id):
            path = output or workspace.root / FOLDER / f"{name}.yaml"
            if name not in used and (output or not path.exists()):
                break
        each.id = name
        used.add(name)
        paths.append(path)
        if output is None:
            write_new(path, each.as_yaml())
    if output and drafts:
        write_new(output, "---\n".join(each.as_yaml() for each in drafts))
    return paths


def _ids_in(workspace: Workspace) -> set[str]:
    ids: set[str] = set()
    # A mistake in another scenario is no reason to lose a conversation.
    with suppress(UsageError):
        for file in scenario_files(workspace):
            with suppress(UsageError):
                ids.update(case.scenario.id for case in read_cases(workspace, [file]))
    return ids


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
