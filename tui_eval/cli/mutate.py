"""The command that tests the suite itself."""

from typing import Annotated

import typer

from tui_eval.cli.app import CaseOption, JsonOption, RunArgument, Where, app
from tui_eval.cli.console import lending_streams, say
from tui_eval.cli.exit_codes import HOLD

MISSED = 1


@app.command()
def mutate(
    where: Where,
    run: RunArgument = "latest",
    case: CaseOption = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Ask the judges about the faults that pass the checks.")
    ] = False,
    max_cost: Annotated[
        float, typer.Option(min=0, metavar="X", help="Ask nothing new once the judges have cost this much.")
    ] = 1.0,
    json_file: JsonOption = None,
) -> None:
    """Plant faults in stored traces, and list the cases that miss them."""
    from tui_eval.model.text import printable
    from tui_eval.operations.mutate import lines, suite
    from tui_eval.operations.report import prepare_output, write_json
    from tui_eval.store import runs

    prepare_output(json_file)
    location = where.locate()
    with location.store() as store, lending_streams():
        report = suite.mutate(
            location, store, runs.resolve(store, run), case or (), max_cost if judge else None
        )
    if json_file:
        write_json(report, json_file)
    for line in lines.render(report):
        say(printable(line))
    if report.counts.missed:
        raise typer.Exit(MISSED)
    if report.is_undecided:
        raise typer.Exit(HOLD)
