"""The application, and the options that commands share."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tui_eval.cli.commands import Commands, OptionSet
from tui_eval.cli.console import say
from tui_eval.cli.help import GroupedByJob

if TYPE_CHECKING:
    from tui_eval.operations.location import Location
    from tui_eval.operations.selection import Selection

app = Commands(
    cls=GroupedByJob,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 SHIP, 1 BLOCK, 3 HOLD, 2 bad usage or files, 130 interrupted.",
)

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Use the workspace of this tui-eval.yaml.")
]
DatabaseOption = Annotated[
    Path | None, typer.Option("--db", metavar="FILE", help="Use this database instead of data/results.db.")
]
_NAME_A_RUN = "Name a run by its id, the start of its id, `latest` or `previous`."
RunArgument = Annotated[str, typer.Argument(metavar="[RUN]", help=f"{_NAME_A_RUN} The default is `latest`.")]
WatchedRunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]", help=f"{_NAME_A_RUN} The default is the monitor, or else the last full run."
    ),
]
NamedRunArgument = Annotated[str, typer.Argument(metavar="RUN", help=_NAME_A_RUN)]
CaseArgument = Annotated[str, typer.Argument(metavar="CASE", help="Name a case of that run by its id.")]
BaselineOption = Annotated[
    str | None, typer.Option(metavar="RUN", help="Compare with this run, instead of the last that shipped.")
]
NoTuiOption = Annotated[bool, typer.Option("--no-tui", help="Print plain lines, even on a terminal.")]
JsonOption = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Also write the JSON report.")
]
ConcurrencyOption = Annotated[
    int | None, typer.Option(min=1, max=10_000, metavar="N", help="Work on this many cases at once.")
]
RepeatOption = Annotated[int, typer.Option(min=1, max=1000, metavar="K", help="Run each case K times.")]
CaseOption = Annotated[
    list[str] | None, typer.Option("--case", metavar="GLOB", help="Take only the cases whose ids match.")
]


def locate(context: typer.Context, config: Path | None, database: Path | None = None) -> "Location":
    """--config and --db may come before the command or after it."""
    from tui_eval.operations.location import Location

    before = context.find_root().params
    config = config or before.get("config")
    database = database or before.get("db")
    location = Location.of(config and Path(config), database and Path(database))
    # A command may open the database several times, and says each thing once.
    return replace(location, warn=cache(lambda text: say(f"warning: {text}", error=True)))


@dataclass
class Where(OptionSet):
    """The options that say which workspace and which results a command works on."""

    context: typer.Context
    config: ConfigOption = None
    db: DatabaseOption = None

    def locate(self) -> "Location":
        return locate(self.context, self.config, self.db)


@dataclass
class Selected(OptionSet):
    """The options that say which cases to run, and against which target."""

    listed_first = True

    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Run these files or folders, instead of all of scenarios/."),
    ] = None
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Test this target, instead of the first that can run each case."),
    ] = None
    case: CaseOption = None
    tag: Annotated[list[str] | None, typer.Option(metavar="T", help="Take only the cases with this tag.")] = (
        None
    )
    layer: Annotated[
        list[str] | None,
        typer.Option(metavar="L", help="Take only the cases whose `layer` is this, such as L2."),
    ] = None

    def selection(self) -> "Selection":
        from tui_eval.operations.selection import Selection

        return Selection(self.paths or (), self.target, self.case or (), self.tag or (), self.layer or ())


@dataclass
class Output(OptionSet):
    """The options that say how a command shows the cases that it works through."""

    no_tui: NoTuiOption = False
    json_file: JsonOption = None


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    config: ConfigOption = None,
    db: DatabaseOption = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Test a tool-using LLM agent, and learn whether to ship and which part broke.

    With no command, this opens the dashboard on the monitor or the latest run.
    """
    if version:
        from tui_eval import __version__

        say(f"tui-eval {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from tui_eval.cli.monitor_dashboard import watch_monitor_or_run

        watch_monitor_or_run(locate(context, config, db), None)
