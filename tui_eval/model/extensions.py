"""Python that a workspace registers by name, so that its YAML needs no code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, overload

from tui_eval.model.record import Json


class Database(Protocol):
    """A read-only connection. `:tenant` in a query is always the login's tenant."""

    def rows(self, query: Any, /, **params: Json) -> list[dict[str, Json]]:
        """Run SQL text with `:name` parameters, or a SQLAlchemy Core select."""
        ...


Facts = Mapping[str, Json]


@dataclass(frozen=True)
class GoldenQuery:
    """A workspace's function that reads golden facts from a database."""

    name: str
    function: Callable[..., Facts]
    database: str | None = None
    tenant_free: bool = False

    def __call__(self, *arguments: Any, **params: Any) -> Facts:
        return self.function(*arguments, **params)


@dataclass(frozen=True)
class CustomCheck:
    """A workspace's function that checks a trace."""

    name: str
    function: Callable[..., bool | str]
    source_hash: str | None = None
    """It is set when the workspace is loaded."""

    def __call__(self, *arguments: Any, **params: Any) -> bool | str:
        return self.function(*arguments, **params)


@overload
def golden_query(function: Callable[..., Facts], /) -> GoldenQuery: ...
@overload
def golden_query(
    *, database: str | None = None, tenant_free: bool = False
) -> Callable[[Callable[..., Facts]], GoldenQuery]: ...
def golden_query(
    function: Callable[..., Facts] | None = None,
    /,
    *,
    database: str | None = None,
    tenant_free: bool = False,
) -> GoldenQuery | Callable[[Callable[..., Facts]], GoldenQuery]:
    """Register `function(db, **params) -> {field: value}` as a `query_ref` under its own name.

    `database` names one under `databases`; the first is the default.
    """

    def register(function: Callable[..., Facts]) -> GoldenQuery:
        return GoldenQuery(function.__name__, function, database, tenant_free)

    return register(function) if function else register


def check(function: Callable[..., bool | str]) -> CustomCheck:
    """Register `function(trace, **params)` for `expects.checks` under its own name.

    It returns True to pass, and False or a message to fail.
    """
    return CustomCheck(function.__name__, function)
