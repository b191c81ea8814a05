"""Commands that move results between databases, or drop them."""

from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import ConfigOption, DatabaseOption, JsonOption, app, locate
from tui_eval.cli.console import say


@app.command()
def export(
    context: typer.Context,
    run: Annotated[str, typer.Argument(metavar="RUN")],
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Write one run as a small database."""
    from tui_eval.operations import sharing
    from tui_eval.store.runs import resolve

    with locate(context, config, db).store() as store:
        sharing.export(store, chosen := resolve(store, run), file)
    say(f"Wrote run {chosen.id}. To open it: tui-eval watch --db {file}")


@app.command()
def merge(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Default: the last that shipped.")
    ] = None,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Import exported runs, joining shards into one."""
    from tui_eval.cli.presenting import conclude, list_problems
    from tui_eval.model.origin import MergeOrigin
    from tui_eval.operations import sharing
    from tui_eval.operations.announce import announce
    from tui_eval.operations.report import prepare_output, write_report
    from tui_eval.reports.plain import opening

    prepare_output(json_file)
    location = locate(context, config, db)
    ended = []
    merged, warnings = sharing.merge(location, files, baseline)
    for warning in warnings:
        say(f"warning: {warning}", error=True)
    with location.store() as store:
        for run in merged:
            say(opening(store, run))
            list_problems(store, run)
            if isinstance(run.spec.origin, MergeOrigin):
                announce(location, store, run)
            ended.append((conclude(store, run), run))
        code, worst = max(reversed(ended), key=lambda each: (each[0] == 1, each[0]))
        if json_file:
            write_report(store, worst.key, "json", json_file)
    raise typer.Exit(code)


@app.command()
def prune(
    context: typer.Context,
    keep: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The newest N of each suite stay.")
    ] = None,
    older_than: Annotated[float | None, typer.Option(min=0, metavar="DAYS", help="Newer runs stay.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Delete old runs, keeping baselines and reviewed ones."""
    from tui_eval.model.errors import UsageError
    from tui_eval.model.text import counted
    from tui_eval.operations import prune as operation

    if keep is None and older_than is None:
        raise UsageError("Say what to keep.", "Give --keep N, --older-than DAYS, or both.")
    with locate(context, config, db).store() as store:
        gone = operation.prune(store, keep or 1, older_than or 0, dry_run=dry_run)
    listed = f": {' '.join(run.id for run in gone)}" if gone else "."
    say(f"{'Would delete' if dry_run else 'Deleted'} {counted(len(gone), 'run')}{listed}")
