"""What a check can find wrong with its own settings when a scenario is loaded."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from tui_eval.model.config import Config
from tui_eval.model.extensions import CustomCheck, GoldenQuery
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath


class Registered(Protocol):
    """The Python that a workspace registers."""

    @property
    def queries(self) -> Mapping[str, GoldenQuery]: ...

    @property
    def checks(self) -> Mapping[str, CustomCheck]: ...


class Known(Protocol):
    """What a workspace has for a scenario to name."""

    @property
    def config(self) -> Config: ...

    @property
    def extensions(self) -> Registered: ...

    @property
    def rubric_files(self) -> Collection[str]: ...


@dataclass(frozen=True)
class Mistake:
    """One thing wrong, at a place under the check's own keys."""

    at: KeyPath
    what: str
    fix: str = ""
    misspelt: str | None = None
    choices: Collection[str] = ()
    """The names that `misspelt` may have meant."""


def unknown(at: KeyPath, kind: str, name: str, choices: Collection[str], fix: str = "") -> Iterator[Mistake]:
    if name not in choices:
        yield Mistake(at, f"unknown {kind} {name}.", fix, misspelt=name, choices=choices)


def unfit_params(
    at: KeyPath, function: Callable[..., object], params: Mapping[str, Json]
) -> Iterator[Mistake]:
    signature = inspect.signature(function)
    try:
        signature.bind(None, **params)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[1:]) or "no params"
        yield Mistake(at, f"params do not fit {function.__name__}: {error}.", f"It takes {takes}.")


def query_mistakes(at: KeyPath, name: str, params: Mapping[str, Json], known: Known) -> Iterator[Mistake]:
    queries = known.extensions.queries
    if name not in queries:
        fix = "Register it with @golden_query in a Python file in golden/."
        yield from unknown((*at, "query_ref"), "query_ref", name, queries, fix)
    elif "tenant" in params:
        yield Mistake((*at, "params", "tenant"), "the tenant comes from the login.", "Remove it from params.")
    else:
        yield from unfit_params((*at, "params"), queries[name].function, params)
