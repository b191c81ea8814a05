"""PostgreSQL. Every setting lasts for one transaction, because a pooler may share the session."""

import math
import socket
import threading
from contextlib import suppress
from typing import Any, Self

import psycopg
import sqlalchemy as sa

from tui_eval.golden.backends.base import GRACE_SECONDS, Backend


class Postgresql(Backend):
    """Golden queries on PostgreSQL."""

    def engine(self) -> sa.Engine:
        engine = sa.create_engine(
            self.url.set(drivername="postgresql+psycopg"),
            poolclass=sa.NullPool,
            # Each use of :tenant is then a parameter of its own, typed by the column beside it.
            paramstyle="format",
            connect_args={
                "autocommit": False,
                "client_encoding": "utf8",
                "connect_timeout": math.ceil(self.timeout),
                "cursor_factory": _SingleStatementCursor,
                "prepare_threshold": None,
            },
        )
        sa.event.listen(engine, "do_connect", self._connect)
        return engine

    def _connect(self, _dialect: object, _record: object, args: Any, options: Any) -> "_ImpatientConnection":
        connection = _ImpatientConnection.connect(*args, **options)
        connection.patience = self.timeout + GRACE_SECONDS
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        return connection

    def begin(self, connection: sa.Connection) -> None:
        milliseconds = str(math.ceil(self.timeout * 1000))
        connection.execute(sa.select(sa.func.set_config("statement_timeout", milliseconds, True)))


class _SingleStatementCursor(psycopg.Cursor[Any]):
    """A cursor that runs one statement at a time."""

    def execute(self, *args: Any, **options: Any) -> Self:
        # A pipeline uses the extended protocol, in which the server refuses "COMMIT; DELETE ...".
        with self.connection.pipeline():
            return super().execute(*args, **options)


class _ImpatientConnection(psycopg.Connection[Any]):
    """Hangs up on a silent server. libpq has no read timeout, and a proxy answers TCP keepalives."""

    patience: float

    def wait(self, *args: Any, **options: Any) -> Any:
        gave_up = threading.Event()
        with socket.socket(fileno=socket.dup(self.fileno())) as wire:

            def hang_up() -> None:
                gave_up.set()
                with suppress(OSError):
                    wire.shutdown(socket.SHUT_RDWR)

            timer = threading.Timer(self.patience, hang_up)
            timer.start()
            try:
                return super().wait(*args, **options)
            except psycopg.OperationalError:
                if gave_up.is_set():
                    raise psycopg.OperationalError(f"timed out: no answer in {self.patience:g} s") from None
                raise
            finally:
                timer.cancel()
                timer.join()
