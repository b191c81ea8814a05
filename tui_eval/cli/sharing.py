"""Commands that move results between databases, or drop them."""

from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import (
    BaselineOption,
    JsonOption,
    NamedRunArgument,
    Where,
    app,
)
from tui_eval.cli.console import say


@app.command()
def export(
    where: Where,
    run: NamedRunArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Write the database to this file.")],
) -> None:
    """Write one run as a small database."""
    from tui_eval.operations import sharing
    from tui_eval.store.runs import resolve

    with where.locate().store() as store:
        sharing.export(store, chosen := resolve(store, run), file)
    say(f"Wrote run {chosen.id}. To open it: tui-eval watch --db {file}")


@app.command()
def merge(
    where: Where,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Import these files, which `export` wrote.")
    ],
    baseline: BaselineOption = None,
    json_file: JsonOption = None,
) -> None:
    """Import exported runs, joining shards into one."""
    from tui_eval.cli.presenting import conclude, list_problems
    from tui_eval.model.origin import MergeOrigin
    from tui_eval.operations import sharing
    from tui_eval.operations.announce import announce
    from tui_eval.operations.report import prepare_output, write_report
    from tui_eval.reports.plain import opening

    prepare_output(json_file)
    location = where.locate()
    ended = []
    merged, warnings = sharing.merge(location, files, baseline)
    for warning in warnings:
        say(f"warning: {warning}", error=True)
    with location.store() as store:
        for run in merged:
            say(opening(store, run))
            list_problems(location, store, run)
            if isinstance(run.spec.origin, MergeOrigin):
                announce(location, store, run)
            ended.append((conclude(location, store, run), run))
        code, worst = max(reversed(ended), key=lambda each: (each[0] == 1, each[0]))
        if json_file:
            write_report(store, worst.key, "json", json_file)
    raise typer.Exit(code)


@app.command()
def prune(
    where: Where,
    keep: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep the newest N runs of each suite.")
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(min=0, metavar="DAYS", help="Delete only the runs that are older than this."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs that would be deleted, and delete nothing.")
    ] = False,
) -> None:
    """Delete old runs, keeping baselines and reviewed ones."""
    from tui_eval.model.errors import UsageError
    from tui_eval.model.text import counted
    from tui_eval.operations import prune as operation

    if keep is None and older_than is None:
        raise UsageError("Say what to keep.", "Give --keep N, --older-than DAYS, or both.")
    with where.locate().store() as store:
        gone = operation.prune(store, keep or 1, older_than or 0, dry_run=dry_run)
    listed = f": {' '.join(run.id for run in gone)}" if gone else "."
    say(f"{'Would delete' if dry_run else 'Deleted'} {counted(len(gone), 'run')}{listed}")
