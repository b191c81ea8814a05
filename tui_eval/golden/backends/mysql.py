"""MySQL and MariaDB."""

import datetime
import math
import re
from typing import Any

import pymysql  # type: ignore[import-untyped, unused-ignore]
import sqlalchemy as sa

from tui_eval.golden.backends.base import GRACE_SECONDS, MAX_ROWS, TENANT, Backend, QueryRefusedError

_EXACT_TENANT = re.compile(r"(\w\s*=|\bCAST\s*\()\s*:tenant\b", re.IGNORECASE)


class Mysql(Backend):
    """Golden queries on MySQL."""

    comment_or_text = re.compile(
        r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|(?:--|#)[^\n]*|/\*.*?\*/""", re.DOTALL
    )

    def engine(self) -> sa.Engine:
        patience = self.timeout + GRACE_SECONDS
        # PyMySQL would encode it as Latin-1, unlike the servers' own clients.
        password = {"password": self.url.password.encode()} if self.url.password else {}
        return sa.create_engine(
            self.url.set(drivername="mysql+pymysql"),
            module=pymysql,
            poolclass=sa.NullPool,
            connect_args={
                **password,
                "autocommit": False,
                # Without the MULTI_STATEMENTS flag, the server refuses "COMMIT; DELETE ...".
                "client_flag": 0,
                "connect_timeout": self.timeout,
                "read_timeout": patience,
                "write_timeout": patience,
            },
        )

    def begin(self, connection: sa.Connection) -> None:
        limit = (
            f"max_statement_time = {self.timeout:f}"
            if getattr(connection.dialect, "is_mariadb", False)
            else f"max_execution_time = {math.ceil(self.timeout * 1000)}"
        )
        connection.exec_driver_sql(f"SET SESSION {limit}, sql_select_limit = {MAX_ROWS + 1}")
        # For the session, because DDL ends the transaction before it runs.
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        connection.exec_driver_sql("START TRANSACTION READ ONLY")

    def fetch(
        self, connection: sa.Connection, statement: Any, params: dict[str, Any]
    ) -> list[dict[str, Any]]:
        if "tenant" in params:
            _refuse_rounded_tenant(self.comment_or_text.sub(" _ ", str(statement)), params["tenant"] or "")
        rows = super().fetch(connection, statement, params)
        if "tenant" in params:
            _refuse_truncated_tenant(connection, params["tenant"])
        return [{name: _time_as_text(value) for name, value in row.items()} for row in rows]


def _refuse_rounded_tenant(code: str, tenant: str) -> None:
    """Except beside a bare column, MySQL compares text with a number as floats, which merges long ids."""
    if tenant.isdecimal() and int(tenant) >= 2**53 and TENANT.search(_EXACT_TENANT.sub(" ", code)):
        raise QueryRefusedError(
            "MySQL may round a tenant this long; write COLUMN = :tenant, or CAST(:tenant AS UNSIGNED)"
        )


def _refuse_truncated_tenant(connection: sa.Connection, tenant: str | None) -> None:
    """Beside a number column the tenant "7-east" is read as 7, another tenant, with only a warning."""
    for _level, _code, message in connection.exec_driver_sql("SHOW WARNINGS").all():
        if f"'{tenant}'" in message:
            raise QueryRefusedError(f"the tenant does not fit the column it is compared with ({message})")


def _time_as_text(value: object) -> object:
    """A TIME arrives as a timedelta, since it may be negative or longer than a day."""
    if not isinstance(value, datetime.timedelta):
        return value
    hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
    sign = "-" if value.days < 0 else ""
    return f"{sign}{hours:02}:{str(rest).removeprefix('0:')}"
