"""The commands for gold datasets, which need no workspace."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import app
from tui_eval.cli.commands import Commands
from tui_eval.cli.console import say
from tui_eval.model.errors import UsageError
from tui_eval.model.text import counted, one_line, printable

CHANGED = 1
AWAITS_REVIEW = 3
_MOST_LINES = 50

dataset = Commands(help="Build, review and lock gold datasets.", rich_markup_mode=None)
app.add_typer(dataset, name="dataset")


def _say_some(lines: Sequence[str]) -> None:
    for line in lines[:_MOST_LINES]:
        say(printable(line))
    if len(lines) > _MOST_LINES:
        say(f"... and {len(lines) - _MOST_LINES:,} more.")


def _fields(pairs: Sequence[str]) -> dict[str, str]:
    fields = {}
    for pair in pairs:
        name, _, column = (part.strip() for part in pair.partition("="))
        if not name or not column or name in fields:
            raise UsageError(
                f"--field {pair} cannot be used.", "Name each field once, as in --field value=Weight."
            )
        fields[name] = column
    return fields


@dataset.command(epilog="Exit codes: 0 locked, 3 awaits review, 2 bad usage or files.")
def build(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Read these JSON Lines, CSV or TSV files.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="Keep the dataset in this folder.")],
    prompts: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Check that these prompts or examples do not contain the gold answers."
        ),
    ] = None,
    description_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Read descriptions from this column, instead of `description`."),
    ] = None,
    answer_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read answers from this column, instead of `answer`.")
    ] = None,
    id_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Read ids from this column, instead of `case_id` or `id`."),
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=COLUMN", help="Read each row as a record, with this field from this column."
        ),
    ] = None,
    fill_down: Annotated[
        bool, typer.Option("--fill-down", help="Give a record with no description to the case above it.")
    ] = False,
) -> None:
    """Merge sources, ask about conflicts and leaks, and lock a version."""
    from tui_eval.datasets import building
    from tui_eval.datasets.columns import Columns
    from tui_eval.datasets.review import REVIEW

    if field and answer_column:
        raise UsageError(
            "--field and --answer-column do not go together.",
            "Use --field if each row is one record, and --answer-column if each row is a whole case.",
        )
    columns = Columns(description_column, answer_column, id_column, _fields(field or []), fill_down)
    result = building.build(sources, output, columns, prompts or [])
    for note in result.notes:
        say(printable(note), error=True)
    if (version := result.version) is None:
        _say_some(
            [
                f"{each.kind}: {one_line(each.description, 80)} "
                f"({'; '.join(each.found) or counted(len(each.options), 'answer')})"
                for each in result.waiting
            ]
        )
        wanted = counted(len(result.waiting), "decision")
        say(printable(f"Nothing was locked. Record {wanted} in {output / REVIEW}, then build again."))
        raise typer.Exit(AWAITS_REVIEW)
    state = "Locked" if result.is_new else "Unchanged:"
    entries = "1 entry" if result.entries == 1 else f"{result.entries:,} entries"
    dropped = f", {result.dropped:,} dropped in review" if result.dropped else ""
    say(
        printable(f"{state} {version.folder}, {counted(len(version.cases), 'case')} from {entries}{dropped}.")
    )
    say(f"Manifest {version.sha256}")


@dataset.command(epilog="Exit codes: 0 intact, 1 changed, 2 bad usage.")
def verify(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Check this version, or every version of this dataset.")
    ],
) -> None:
    """Check that a dataset has not changed since it was locked."""
    from tui_eval.datasets.versions import RESTORE, inspect, nothing_locked

    versions, changes = inspect(folder)
    if not versions and not changes:
        raise nothing_locked(folder)
    for version in versions:
        if not version.changes:
            say(
                printable(
                    f"{version.folder}: intact, {counted(len(version.cases), 'case')}, {version.sha256}"
                )
            )
    if changes:
        _say_some([str(change) for change in changes])
        say(RESTORE)
        raise typer.Exit(CHANGED)
