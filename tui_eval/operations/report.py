"""Writes a run's report."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Literal

import msgspec

from tui_eval.model.errors import UsageError
from tui_eval.store import runs
from tui_eval.store.database import Store

Format = Literal["json", "markdown", "junit", "html"]


def write_report(store: Store, run: int, format: Format, output: Path | None) -> None:
    render = import_module(f"tui_eval.reports.{format}_report").render
    with store.reading():
        write_text(render(store, runs.get(store, run)), output)


def prepare_output(output: Path | None) -> None:
    """Before a run, so that a wrong path costs nothing."""
    try:
        if output and output.is_dir():
            raise UsageError(f"{output} is a folder.", "Name a file.")
        if output and output.is_file() and _is_database(output):
            raise UsageError(f"{output} is a database.", "Name another file.")
        if output:
            output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def write_text(pieces: Iterable[str], output: Path | None) -> None:
    if output is None:
        sys.stdout.writelines(pieces)
        return
    prepare_output(output)
    try:
        # Written beside it first, so that a failure part way leaves the old file whole.
        plain = not output.exists() or (output.is_file() and not output.is_symlink())
        draft = output.with_name(f".{output.name}.{os.getpid()}") if plain else output
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(pieces)
            if plain:
                draft.replace(output)
        finally:
            if plain:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None


def write_json(value: object, output: Path | None) -> None:
    write_text([msgspec.json.format(msgspec.json.encode(value)).decode(), "\n"], output)
