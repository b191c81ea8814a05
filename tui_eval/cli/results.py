"""Commands that read stored results."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import ConfigOption, DatabaseOption, RunArgument, app, locate
from tui_eval.cli.console import say


@app.command()
def watch(
    context: typer.Context,
    run: RunArgument = "latest",
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Open the dashboard on a stored run, or one that is running."""
    from tui_eval.cli.presenting import watch_run

    watch_run(locate(context, config, db), run)


@app.command()
def runs(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="The newest N; 0 for all.")] = 50,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """List runs, newest first."""
    from tui_eval.reports import plain

    location = locate(context, config, db)
    if db is None and location.config.is_file() and not location.database.exists():
        say("No runs yet. Start one with `tui-eval run`.")
        return
    with location.store() as store:
        say("\n".join(plain.history(store, limit or -1)))


@app.command()
def cost(
    context: typer.Context,
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="One run, by judge and case.")] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Rows in each table; 0 for all.")] = 20,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Show spend by run, judge and day."""
    from tui_eval.reports import spend
    from tui_eval.store.runs import resolve

    with locate(context, config, db).store() as store:
        say("\n".join(spend.render(store, resolve(store, run) if run else None, limit or None)))


@app.command()
def report(
    context: typer.Context,
    run: RunArgument = "latest",
    format: Annotated[
        Literal["json", "markdown", "junit", "html"], typer.Option(help="The report's format.")
    ] = "json",
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Write a run's report."""
    from tui_eval.operations.report import write_report
    from tui_eval.store.runs import resolve

    with locate(context, config, db).store() as store:
        write_report(store, resolve(store, run).key, format, output)
