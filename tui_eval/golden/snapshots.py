"""Takes snapshots of golden facts."""

import datetime
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

import anyio.to_thread

from tui_eval.checks.golden import Golden
from tui_eval.checks.read_back import ReadBack
from tui_eval.model.errors import FaultError, described
from tui_eval.model.extensions import GoldenQuery
from tui_eval.model.record import Json
from tui_eval.model.snapshot import Fact, Snapshot
from tui_eval.model.substitution import substitute

if TYPE_CHECKING:
    from tui_eval.golden.database import ReadOnlyDatabase

QUERY_SECONDS = 600.0
"""The limit on a query's whole function. The database's own timeout covers only each statement."""


class GoldenSource:
    """The workspace's fixtures and golden queries."""

    def __init__(
        self, queries: Mapping[str, GoldenQuery], database: "Callable[[str | None], ReadOnlyDatabase]"
    ) -> None:
        self._queries = queries
        self._database = database
        # Below the connection pool's size, so that no query times out waiting for a connection.
        self._threads = anyio.CapacityLimiter(8)

    async def take(
        self, golden: Golden | ReadBack, names: Mapping[str, Json], tenant: str | None, turn: int | None
    ) -> Snapshot:
        now = _stamp(int(time.time()))
        requirements = (
            substitute(golden.answer_requirements, names, str) if isinstance(golden, Golden) else []
        )
        params = substitute(golden.params, names)
        scope = {}
        if isinstance(golden, Golden) and golden.provider == "fixture":
            facts = [(fact.id, fact.field, substitute(fact.value, names)) for fact in golden.facts]
        else:
            query = self._queries.get(golden.query_ref or "")
            if query is None:
                raise FaultError("scenario_error", f"no golden query is registered as {golden.query_ref}")
            if tenant is None and not query.tenant_free:
                fix = "give the target a `tenant`, or declare the query tenant_free"
                raise FaultError("scenario_error", f"{query.name} needs a tenant; {fix}")
            scope = {} if query.tenant_free else {"tenant": tenant}
            found = await self._ask(query, tenant, params)
            facts = [(None, field, value) for field, value in found.items()]
        return Snapshot(
            source="db_query" if golden.query_ref else "fixture",
            generated_at=now,
            query_ref=golden.query_ref,
            scope=scope,
            params=params,
            facts=tuple(
                Fact(id=name or f"fact-{number}", field=field, value=value)
                for number, (name, field, value) in enumerate(facts, 1)
            ),
            answer_requirements=tuple(requirements),
            turn=turn,
            read_back=isinstance(golden, ReadBack),
        )

    async def _ask(self, query: GoldenQuery, tenant: str | None, params: dict[str, Json]) -> dict[str, Json]:
        async with self._threads:
            with anyio.move_on_after(QUERY_SECONDS):
                return await anyio.to_thread.run_sync(
                    self._run, query, tenant, params, abandon_on_cancel=True
                )
        raise FaultError("golden_failed", f"{query.name} did not return within {QUERY_SECONDS:g}s")

    def _run(self, query: GoldenQuery, tenant: str | None, params: dict[str, Json]) -> dict[str, Json]:
        try:
            with self._database(query.database).session(tenant, tenant_free=query.tenant_free) as db:
                found = query.function(db, **params)
            if not isinstance(found, Mapping):
                raise TypeError(f"it returned {type(found).__name__}; return a mapping of field to value")
            facts: dict[str, Json] = _as_json(found)
        except BaseException as error:  # The workspace's code and the database can each raise anything.
            cause = getattr(error, "orig", None) or error
            raise FaultError("golden_failed", f"{query.name}: {described(cause)}") from None
        return facts


@lru_cache(maxsize=1)
def _stamp(second: int) -> str:
    return datetime.datetime.fromtimestamp(second).astimezone().isoformat()


def _as_json(value: object) -> Json:
    """A database's value as a tool would send it."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case UUID():
            return str(value)
        case Mapping():
            return {str(key): _as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [_as_json(item) for item in value]
    raise TypeError(f"a fact cannot be a {type(value).__name__}; return text, numbers, lists or mappings")
