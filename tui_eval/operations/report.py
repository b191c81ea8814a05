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
FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".xml": "junit",
    ".html": "html",
    ".htm": "html",
}


def write_report(store: Store, run: int, format: Format, output: Path | None) -> None:
    render = import_module(f"tui_eval.reports.{format}_report").render
    with store.reading():
        write_text(render(store, runs.get(store, run)), output)


def prepare_output(output: Path | None) -> None:
    """Checks the path and makes its folder. Call it before a run, so that a wrong path costs nothing."""
    if output is None:
        return
    try:
        if output.is_dir():
            raise UsageError(f"{output} is a folder.", "Name a file.")
        if output.is_file() and _is_database(output):
            raise UsageError(f"{output} is a database.", "Name another file.")
        output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def _write_to_standard_output(pieces: Iterable[str]) -> None:
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"The report cannot be written: {error.strerror}.", "Send it elsewhere.") from None


def write_text(pieces: Iterable[str], output: Path | None) -> None:
    if output is None:
        _write_to_standard_output(pieces)
        return
    prepare_output(output)
    try:
        link_or_device = output.exists() and (output.is_symlink() or not output.is_file())
        if link_or_device:
            _write(pieces, output)
        else:
            _replace(pieces, output)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None


def _replace(pieces: Iterable[str], path: Path) -> None:
    """Writes beside the file first, so that a failure part way leaves the old file whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        _write(pieces, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write(pieces: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)


def write_json(value: object, output: Path | None) -> None:
    write_text([msgspec.json.format(msgspec.json.encode(value)).decode(), "\n"], output)
