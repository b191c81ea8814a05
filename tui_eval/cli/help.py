"""How `--help` is laid out."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMANDS_BY_JOB = {
    "Start here": ["demo", "init", "run"],
    "Write scenarios": ["record", "chat", "check", "recheck", "mutate", "promote", "schema"],
    "Read results": ["watch", "runs", "report", "compare", "changes", "cost"],
    "Settle a run": ["resume", "rejudge", "review"],
    "Release and operate": ["release", "monitor"],
    "Test the judges": ["calibrate", "disagreement"],
    "Score tasks and artifacts": ["agent-eval", "artifact", "worker", "dataset"],
    "Share and tidy results": ["export", "merge", "prune"],
}
"""A command that is not named here is missing from `tui-eval --help`."""


class GroupedByJob(TyperGroup):
    """The top command, whose help lists the others under the jobs that they do."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in COMMANDS_BY_JOB.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in names
                if name in self.commands
            ]
            with formatter.section(job):
                formatter.write_dl(rows)


class PlainCommand(TyperCommand):
    """A command whose help gives each argument by its name alone, where Typer would add its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [each for each in self.get_params(ctx) if each.param_type_name == "option"]
        sections = {
            "Arguments": self._arguments(),
            "Options": [record for each in options if (record := each.get_help_record(ctx))],
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _arguments(self) -> list[tuple[str, str]]:
        arguments: list[Any] = [each for each in self.params if each.param_type_name == "argument"]
        return [(each.metavar, each.help) for each in arguments]
