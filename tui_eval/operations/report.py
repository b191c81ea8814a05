"""Writes a run's report."""

import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Literal

from tui_eval.model.errors import UsageError
from tui_eval.store import runs
from tui_eval.store.database import Store

Format = Literal["json", "markdown"]


def write_report(store: Store, run: int, format: Format, output: Path | None) -> None:
    render = import_module(f"tui_eval.reports.{format}_report").render
    with store.reading():
        write_text(render(store, runs.get(store, run)), output)


def prepare_output(output: Path | None) -> None:
    """Before a run, so that a wrong path costs nothing."""
    try:
        if output and output.is_dir():
            raise UsageError(f"{output} is a folder.", "Name a file.")
        if output:
            output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None


def write_text(pieces: Iterable[str], output: Path | None) -> None:
    if output is None:
        sys.stdout.writelines(pieces)
        return
    prepare_output(output)
    try:
        with output.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Choose another path.") from None
