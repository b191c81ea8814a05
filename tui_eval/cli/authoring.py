"""Commands for writing a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli import HOLD
from tui_eval.cli.app import ConfigOption, DatabaseOption, app, locate, say


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: here.")] = Path()) -> None:
    """Write a small workspace for your own agent."""
    from tui_eval.operations.init import write_workspace

    for path, written in write_workspace(folder):
        say(f"{'wrote' if written else 'kept '} {path}")
    say("Next: describe your agent in tui-eval.yaml, then run `tui-eval check --connect`.")


@app.command()
def check(
    context: typer.Context,
    connect: Annotated[
        bool, typer.Option("--connect", help="Also try each target, judge and database.")
    ] = False,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Validate every file and reference."""
    import anyio

    from tui_eval.model.text import counted, printable
    from tui_eval.operations.check import probe, validate

    workspace = locate(context, config, db).workspace()
    checked = validate(workspace)
    for warning in checked.warnings:
        say(printable(f"warning: {warning}"))
    say(f"OK: {counted(len(checked.cases), 'case')}, {counted(len(checked.warnings), 'warning')}.")

    async def try_each() -> bool:
        all_ok = True
        async for result in probe(workspace, checked.cases):
            say(printable("\n    ".join([f"{'+' if result.ok else 'x'} {result.subject}", *result.lines])))
            all_ok &= result.ok
        return all_ok

    if connect and not anyio.run(try_each):
        raise typer.Exit(HOLD)
