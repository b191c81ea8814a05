"""Connections that the database itself keeps read-only, and queries that must use the tenant."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tui_eval.model.config import DatabaseSettings
from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json

MAX_ROWS = 100_000
_COMMENT_OR_TEXT = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_TENANT = re.compile(r"(?<![:\w]):tenant\b")


class QueryRefusedError(Exception):
    pass


@dataclass(frozen=True)
class Session:
    """What a golden query is handed as `db`."""

    _connection: sa.Connection
    _tenant: str | None
    _tenant_free: bool

    def rows(self, query: Any, /, **params: Json) -> list[dict[str, Json]]:
        statement = sa.text(query) if isinstance(query, str) else query
        if "tenant" in params:
            raise QueryRefusedError("the tenant comes from the login and cannot be passed")
        if _TENANT.search(_COMMENT_OR_TEXT.sub(" ", str(statement))):
            params["tenant"] = self._tenant
        elif not self._tenant_free:
            raise QueryRefusedError(
                "the query does not use :tenant; use it, or declare the query tenant_free"
            )
        rows = self._connection.execute(statement, params).mappings().fetchmany(MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            raise QueryRefusedError(f"the query returns more than {MAX_ROWS:,} rows; aggregate in SQL")
        return [dict(row) for row in rows]


class ReadOnlyDatabase:
    def __init__(self, settings: DatabaseSettings, root: Path) -> None:
        try:
            url = sa.make_url(settings.url.get_secret_value())
        except (sa.exc.ArgumentError, ValueError):
            raise UsageError(
                "the database URL cannot be read.", "Write it like sqlite:///data/erp.db."
            ) from None
        if url.get_backend_name() != "sqlite":
            raise UsageError(f"{url.get_backend_name()} databases are not supported.", "Use SQLite.")
        path = (root / (url.database or "")).resolve()
        self._engine = sa.create_engine(
            "sqlite://", creator=lambda: _open_sqlite(path, settings.timeout), poolclass=sa.NullPool
        )

    @contextmanager
    def session(self, tenant: str | None, *, tenant_free: bool) -> Iterator[Session]:
        with self._engine.connect() as connection:
            yield Session(connection, tenant, tenant_free)

    def close(self) -> None:
        self._engine.dispose()


def _open_sqlite(path: Path, timeout: float) -> sqlite3.Connection:
    if not path.is_file():
        raise FileNotFoundError(f"there is no database at {path}")
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=timeout)
    deadline = time.monotonic() + timeout
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    # Read-only mode alone would still let ATTACH and VACUUM INTO write other files.
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
    )
    return connection
