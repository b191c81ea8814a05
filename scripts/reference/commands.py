"""Every command and option, as `--help` has them."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import typer

from tui_eval import cli
from tui_eval.cli.app import app
from tui_eval.cli.help import COMMANDS_BY_JOB

_INTRODUCTION = """# Commands

This page has the same text as `tui-eval COMMAND --help`. A `RUN` is a run's id, the start of one, `latest` or
`previous`. [Runs and verdicts](runs.md) explains the exit codes."""
_SHARED = ("--config", "--db")


def page() -> str:
    # Importing a module adds its commands.
    for module in iter_modules(cli.__path__):
        import_module(f"{cli.__name__}.{module.name}")
    top: Any = typer.main.get_command(app)
    run = top.commands["run"]
    shared = _table(run, [each for each in run.params if each.opts[0] in _SHARED])
    parts = [_INTRODUCTION, "Most commands take these options, which are not listed again.", shared]
    for job, names in COMMANDS_BY_JOB.items():
        parts.append(f"## {job}")
        for name in names:
            parts += _command(name, top.commands[name])
    return "\n\n".join(parts) + "\n"


def _command(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for inner_name, inner in command.commands.items():
            yield from _command(f"{name} {inner_name}", inner)
        return
    listed = [each for each in command.params if not each.hidden and each.opts[0] not in _SHARED]
    arguments = [each.metavar for each in listed if each.param_type_name == "argument"]
    yield f"### `{' '.join([name, *arguments])}`"
    yield command.help.strip()
    if listed:
        yield _table(command, listed)


def _table(command: Any, parameters: list[Any]) -> str:
    context = command.context_class(command)
    lines = ["| Argument or option | Meaning |", "|---|---|"]
    for each in parameters:
        is_argument = each.param_type_name == "argument"
        usage, meaning = (each.metavar, each.help) if is_argument else each.get_help_record(context)
        cells = (" ".join(text.split()).replace("|", "\\|") for text in (f"`{usage}`", meaning))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
