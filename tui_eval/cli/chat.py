"""The command for talking to the agent by hand."""

from typing import Annotated

import typer

from tui_eval.cli.app import NoTuiOption, Where, app
from tui_eval.cli.console import lending_streams, on_terminal
from tui_eval.cli.exit_codes import HOLD


@app.command()
def chat(
    where: Where,
    case: Annotated[
        str | None, typer.Argument(metavar="[CASE]", help="First ask the questions of this stored case.")
    ] = None,
    run: Annotated[
        str, typer.Option("--run", metavar="RUN", help="Take CASE from this run, instead of the latest.")
    ] = "latest",
    target: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Talk to this target. The default is the case's, or else the first."
        ),
    ] = None,
    no_tui: NoTuiOption = False,
) -> None:
    """Talk to the agent by hand, and save the conversation as a scenario."""
    from tui_eval.model.errors import UsageError
    from tui_eval.operations.chat.plan import ChatRequest, plan_chat

    if case is None and run != "latest":
        raise UsageError("--run says where CASE is stored, and no CASE was given.", "Name a case.")
    location = where.locate()
    request = ChatRequest(target, case, run)
    plan = plan_chat(location, request)
    if on_terminal() and not no_tui:
        from tui_eval.dashboard.chat.app import ChatApp

        ChatApp(location, request, plan).on_this_terminal()
        return
    from tui_eval.cli.chat_lines import ChatLines

    with lending_streams():
        all_went_well = ChatLines(location, plan).read_to_the_end()
    if not all_went_well:
        raise typer.Exit(HOLD)
