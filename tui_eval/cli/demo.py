"""The demo: the example workspace against the practice system."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import NoTuiOption, app
from tui_eval.cli.console import on_terminal, say
from tui_eval.cli.exit_codes import HOLD, INTERRUPTED


@app.command()
def demo(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[DIR]", help="Put the example workspace here, instead of in tui-eval-demo."),
    ] = Path("tui-eval-demo"),
    monitor: Annotated[
        bool, typer.Option("--monitor", help="Watch the monitor catch a bad deploy, and see it recover.")
    ] = False,
    serve: Annotated[
        bool,
        typer.Option(
            "--serve", help="Only serve the practice system, so that you can try other commands in DIR."
        ),
    ] = False,
    release: Annotated[
        Literal["good", "faulty"], typer.Option(help="Choose the release that --serve starts with.")
    ] = "good",
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", help="Serve on this port. With 0, any free port is used."
        ),
    ] = 0,
    no_tui: NoTuiOption = False,
) -> None:
    """Watch a faulty release of a practice agent get caught."""
    import threading

    from tui_eval import practice
    from tui_eval.cli.presenting import carry_out
    from tui_eval.model.errors import UsageError
    from tui_eval.model.run import EXIT_CODES
    from tui_eval.operations.location import Location
    from tui_eval.operations.run import RunRequest, start

    if monitor and serve:
        raise UsageError("--monitor and --serve do not go together.", "Give one of them.")
    location = Location.of(folder / "tui-eval.yaml")
    with practice.serve(folder, port=port, release=release if serve else "good") as system:
        practice.write_workspace(folder, system.port)
        if serve:
            say(
                f"Serving the {release} release at {system.url}. Try `tui-eval run` in {folder}. Ctrl-C stops."
            )
            threading.Event().wait()
        if monitor:
            from tui_eval.cli.demo_monitor import tell_story

            raise typer.Exit(tell_story(location, system, no_tui=no_tui))
        say("The good release, as a baseline:")
        code = carry_out(start(location, RunRequest()), no_tui=True, json_file=None)
        if code != EXIT_CODES["SHIP"]:
            raise typer.Exit(code)
        say("\nThe faulty release:")
        system.deploy("faulty")
        system.paced = on_terminal() and not no_tui
        code = carry_out(start(location, RunRequest()), no_tui=no_tui, json_file=None)
    say(f"\nBoth runs are kept: tui-eval watch --config {location.config}")
    if code == INTERRUPTED:
        raise typer.Exit(INTERRUPTED)
    # The demo has succeeded when the faulty release is blocked.
    raise typer.Exit(0 if code == EXIT_CODES["BLOCK"] else HOLD)
