"""Lets a command take several options as one parameter, which Typer cannot do by itself."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

from tui_eval.cli.help import PlainCommand


class OptionSet:
    """The base of a dataclass whose fields are options that several commands share."""

    listed_first = False
    """Whether the help lists them before a command's own options."""


class Commands(typer.Typer):
    """A group of commands, any of which may have parameters that are option sets."""

    def command(self, name: str | None = None, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(name, cls=PlainCommand, **settings)
        return lambda function: register(_with_sets_spread(function))


def _with_sets_spread(function: Callable[..., None]) -> Callable[..., None]:
    """The same command, with the fields of its option sets in place of the sets."""
    declared = signature(function).parameters
    sets = {
        name: each.annotation
        for name, each in declared.items()
        if each.annotation in OptionSet.__subclasses__()
    }
    fields = {name: signature(option_set).parameters for name, option_set in sets.items()}

    @wraps(function)
    def gathered(**values: Any) -> None:
        for name, option_set in sets.items():
            values[name] = option_set(**{field: values.pop(field) for field in fields[name]})
        function(**values)

    spread = [each for name, each in declared.items() if name not in sets]
    for name, option_set in sets.items():
        position = 0 if option_set.listed_first else len(spread)
        spread[position:position] = fields[name].values()
    gathered.__annotations__ = {each.name: each.annotation for each in spread}
    gathered.__dict__["__signature__"] = Signature(
        [each.replace(kind=Parameter.KEYWORD_ONLY) for each in spread]
    )
    return gathered
