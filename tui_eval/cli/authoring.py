"""Commands for writing a workspace."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import (
    CaseArgument,
    NamedRunArgument,
    Where,
    app,
)
from tui_eval.cli.console import on_terminal, say
from tui_eval.cli.exit_codes import HOLD


@app.command()
def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Write into this folder, instead of the current one.")
    ] = Path(),
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Ask the agent at this address which protocol it speaks."),
    ] = None,
    sandbox: Annotated[
        bool,
        typer.Option(
            "--sandbox", help="Say that the agent's writes do no harm, so that cases may test them."
        ),
    ] = False,
) -> None:
    """Write a small workspace for your own agent."""
    from tui_eval.operations.init import recognise_address, write_workspace

    example = "http://127.0.0.1:8000/chat"
    is_new = not (folder / "tui-eval.yaml").exists()
    if url is None and on_terminal() and is_new:
        url = typer.prompt("Your agent's URL", default=example)
    recognised = None
    if url and is_new:
        say("Asking the agent which protocol it speaks.")
        recognised = recognise_address(url.strip())
        say(
            f"It speaks {recognised.protocol}."
            if recognised
            else "None was recognised, so the target is `http`."
        )
    for path, written in write_workspace(folder, (url or example).strip(), recognised, sandbox=sandbox):
        say(f"{'wrote' if written else 'kept '} {path}")
    where = "" if folder == Path() else f" in {folder}"
    say(f"Next{where}: run `tui-eval check --connect`, and fit tui-eval.yaml to what it shows.")
    say('Then let `tui-eval record "QUESTION"` write your cases.')


@app.command()
def promote(
    where: Where,
    run: NamedRunArgument,
    case: CaseArgument,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write to this file, instead of one in scenarios/regressions/."),
    ] = None,
) -> None:
    """Turn a bad case into a regression scenario."""
    from tui_eval.operations import amend
    from tui_eval.operations import promote as operation
    from tui_eval.store import runs

    location = where.locate()
    with location.store() as store:
        chosen = runs.resolve(store, run)
        path = operation.promote(location, store, chosen, amend.require_case(store, chosen, case), output)
    say(f"Wrote {path}. Its first lines say what it expects, and what is left to do.")


@app.command()
def schema(
    name: Annotated[
        Literal["config", "scenario", "rubric", "release", "report"],
        typer.Argument(metavar="KIND", help="Choose config, scenario, rubric, release or report."),
    ],
) -> None:
    """Print the JSON Schema of a kind of file."""
    from tui_eval.schemas import schema_text

    say(schema_text(name).rstrip())


@app.command()
def check(
    where: Where,
    connect: Annotated[
        bool, typer.Option("--connect", help="Also try each target, judge and database.")
    ] = False,
) -> None:
    """Find mistakes in the workspace's files."""
    import anyio

    from tui_eval.model.text import counted, printable
    from tui_eval.operations.check import validate
    from tui_eval.operations.probe import probe

    workspace = where.locate().workspace()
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
