"""The command that keeps watch on a deployed target."""

import re
import sys
from typing import Annotated

import typer

from tui_eval.cli.app import (
    ConcurrencyOption,
    NoTuiOption,
    Selected,
    Where,
    app,
)
from tui_eval.cli.console import on_terminal
from tui_eval.model.errors import UsageError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPAN = r"([0-9]{1,6}(?:\.[0-9]+)?)([smhd])"


def read_seconds(flag: str, text: str) -> float:
    seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(_SPAN, text))
    if not seconds or not re.fullmatch(f"(?:{_SPAN})+", text):
        raise UsageError(f"{flag} {text} is not a length of time.", "Write one such as 30s, 5m, 1h30m or 7d.")
    return seconds


@app.command()
def monitor(
    selected: Selected,
    where: Where,
    every: Annotated[
        str, typer.Option(metavar="TIME", help="Start a round this often, such as 30s or 5m.")
    ] = "5m",
    bake: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="End after this long, with a verdict.")
    ] = None,
    writes: Annotated[
        bool, typer.Option("--writes", help="Also send the turns that write, if the target is a sandbox.")
    ] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve /metrics, /verdict and /gate.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="X", help="Stop asking the judges for the day once it has cost this much."
        ),
    ] = None,
    concurrency: ConcurrencyOption = None,
    no_tui: NoTuiOption = False,
    with_parent: Annotated[bool, typer.Option("--with-parent", hidden=True)] = False,
) -> None:
    """Run cases again and again, and alert when they break."""
    from tui_eval.cli.monitoring import monitor_in_lines
    from tui_eval.operations.monitor.listen import read_address
    from tui_eval.operations.monitor.watch import MonitorRequest
    from tui_eval.operations.run import RunRequest

    request = MonitorRequest(
        RunRequest(selected.selection(), concurrency=concurrency, max_cost=max_cost),
        every=read_seconds("--every", every),
        bake=None if bake is None else read_seconds("--for", bake),
        writes=writes,
        listen=None if listen is None else read_address(listen),
    )
    location = where.locate()
    if on_terminal() and not no_tui:
        from tui_eval.cli.monitor_dashboard import monitor_in_dashboard

        raise typer.Exit(monitor_in_dashboard(location, sys.argv[1:]))
    raise typer.Exit(monitor_in_lines(location, request, with_parent=with_parent))
