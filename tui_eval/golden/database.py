"""Connections that the database itself keeps read-only, and queries that must use the tenant."""

import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tui_eval.golden.backends.base import TENANT, Backend, QueryRefusedError
from tui_eval.model.config import DatabaseSettings
from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json

# A URL's scheme, and the name of its backend's module, which is also that of the driver's extra.
_BACKENDS = {
    "sqlite": "sqlite",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_URL_FORMS = "Write it like sqlite:///data/erp.db, postgresql://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME."
_TRANSACTION_CONTROL = re.compile(
    r"[\s;]*(ABORT|BEGIN|COMMIT|END|EXECUTE|PREPARE|RESET|ROLLBACK|SET|START|XA)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class TenantConnection:
    """A read-only connection for one tenant, which a golden query is handed as `db`."""

    _backend: Backend
    _connection: sa.Connection
    _tenant: str | None
    _tenant_free: bool

    def rows(self, query: Any, /, **params: Json) -> list[dict[str, Json]]:
        statement = sa.text(query) if isinstance(query, str) else query
        code = self._backend.comment_or_text.sub(" ", str(statement))
        if control := _TRANSACTION_CONTROL.match(code):
            raise QueryRefusedError(f"{control[1].upper()} could leave the read-only transaction; use SELECT")
        if "tenant" in params:
            raise QueryRefusedError("the tenant comes from the login, so it cannot be a parameter")
        if TENANT.search(code):
            params["tenant"] = self._tenant
        elif not self._tenant_free:
            raise QueryRefusedError(
                "the query does not use :tenant; use it, or declare the query tenant_free"
            )
        return self._backend.fetch(self._connection, statement, params)


class ReadOnlyDatabase:
    """A configured database, opened so that nothing can be written to it."""

    def __init__(self, settings: DatabaseSettings, root: Path) -> None:
        try:
            url = _read_url(settings.url.get_secret_value())
            self._backend = _backend_for(url)(url, settings.timeout, root)
            self._engine = self._backend.engine()
        except (sa.exc.ArgumentError, ValueError):  # Their messages quote the URL.
            raise UsageError("the database URL cannot be read.", _URL_FORMS) from None

    @contextmanager
    def session(self, tenant: str | None, *, tenant_free: bool) -> Iterator[TenantConnection]:
        with self._engine.connect() as connection:
            self._backend.begin(connection)
            yield TenantConnection(self._backend, connection, tenant, tenant_free)

    def close(self) -> None:
        self._engine.dispose()


def _read_url(text: str) -> sa.URL:
    # The rest of such a password would be taken for the host, which drivers quote in their errors.
    if text.count("@") > 1 and not text.startswith("sqlite"):
        raise UsageError("the database URL has more than one @.", "In a user or password, write it as %40.")
    return sa.make_url(text)


def _backend_for(url: sa.URL) -> type[Backend]:
    scheme = url.get_backend_name()
    if (name := _BACKENDS.get(scheme)) is None:
        raise UsageError(f"{scheme} databases are not supported.", _URL_FORMS)
    try:
        backend: type[Backend] = pkgutil.resolve_name(f"tui_eval.golden.backends.{name}:{name.title()}")
    except ImportError:
        raise UsageError(
            f"the driver for {scheme} is not installed.", f'In your clone, run: pip install ".[{name}]"'
        ) from None
    return backend
