"""What `--help` shows."""

import re

import typer.main

from tui_eval.cli.app import app
from tui_eval.cli.help import COMMANDS_BY_JOB


def every_command(command, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, (*words, name))


def test_each_command_is_listed_once_under_its_job_with_the_first_steps_first(project):
    shown = project.cli("--help").out
    listed = re.findall(r"^  ([a-z][a-z-]+)  +[A-Z]", shown, re.MULTILINE)
    assert listed[:3] == ["demo", "init", "run"]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert re.findall(r"^(\w[\w ]+):$", shown, re.MULTILINE) == ["Options", *COMMANDS_BY_JOB]


def test_no_help_shows_a_python_type_or_a_cut_sentence(project):
    project.cli("--help")
    for words, _ in every_command(typer.main.get_command(app)):
        result = project.cli(*words, "--help")
        assert result.code == 0
        assert re.findall(r"<(?:list|str|int|float|[Pp]ath)\b|\{[A-Z]|\[\[|[a-z]\.\.\.", result.out) == [], (
            words
        )


def test_every_option_and_argument_has_a_sentence(project):
    project.cli("--help")
    fragments = [
        (*words, parameter.name)
        for words, command in every_command(typer.main.get_command(app))
        for parameter in command.params
        if not parameter.hidden
        and not re.fullmatch(r"(?!The |Default)[A-Z]\S* \S+ .+\.", parameter.help or "")
    ]
    assert fragments == []
