"""Commands that read stored results."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import (
    RunArgument,
    WatchedRunArgument,
    Where,
    app,
)
from tui_eval.cli.console import say


@app.command()
def watch(
    where: Where,
    run: WatchedRunArgument = None,
) -> None:
    """Open the dashboard on a monitor, a stored run, or one that is running."""
    from tui_eval.cli.monitor_dashboard import watch_monitor_or_run

    watch_monitor_or_run(where.locate(), run)


@app.command()
def runs(
    where: Where,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="List the newest N runs, or all of them with 0.")
    ] = 50,
) -> None:
    """List runs, newest first."""
    from tui_eval.reports import plain

    location = where.locate()
    if where.db is None and location.config.is_file() and not location.database.exists():
        say("No runs yet. Start one with `tui-eval run`.")
        return
    with location.store() as store:
        say("\n".join(plain.history(store, limit or -1)))


@app.command()
def cost(
    where: Where,
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Show only this run, by judge and case.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Show N rows in each table, or all of them with 0.")
    ] = 20,
) -> None:
    """Show the cost by run, judge and day."""
    from tui_eval.reports import spend
    from tui_eval.store.runs import resolve

    with where.locate().store() as store:
        say("\n".join(spend.render(store, resolve(store, run) if run else None, limit or None)))


@app.command()
def report(
    where: Where,
    run: RunArgument = "latest",
    format: Annotated[
        Literal["json", "markdown", "junit", "html"], typer.Option(help="Choose the report's format.")
    ] = "json",
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write to this file, instead of standard output.")
    ] = None,
) -> None:
    """Write a run's report."""
    from tui_eval.operations.report import write_report
    from tui_eval.store.runs import resolve

    with where.locate().store() as store:
        write_report(store, resolve(store, run).key, format, output)
