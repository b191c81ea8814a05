"""Serves a monitor's status over HTTP, for Prometheus and for rollout controllers."""

import os
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import Status
from tui_eval.model.record import Json
from tui_eval.operations.monitor.deployed import Reading, SharedReadings
from tui_eval.reports import monitor_metrics
from tui_eval.store import monitors
from tui_eval.store.database import Store, encode
from tui_eval.targets.endpoint_options import listen_address

_LOOPBACK = "127.0.0.1"
_LARGEST_BODY = 1 << 20
_STOP_SECONDS = 0.1


class Address(NamedTuple):
    """Where a monitor listens."""

    host: str
    port: int


class _Reply(NamedTuple):
    """The answer to one request."""

    code: HTTPStatus
    body: bytes
    content_type: str = "application/json"


def read_address(text: str) -> Address:
    """A port alone, with or without its colon, is on loopback."""
    port = text.removeprefix(":")
    try:
        return Address(*listen_address(f"{_LOOPBACK}:{port}" if port.isdigit() else text))
    except ValueError:
        raise UsageError(
            f"--listen cannot use {text!r}.", "Write PORT or HOST:PORT, such as 9464 or 0.0.0.0:9464."
        ) from None


@contextmanager
def listening(address: Address, database: Path, monitor: int, look: Callable[[], Reading]) -> Iterator[None]:
    """Serves from threads of its own, so that a monitor whose round is stuck still answers STALE.

    `look` asks the target for its version.
    """
    try:
        server = _Server(address, partial(_read_status, database, monitor), SharedReadings(look))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise UsageError(
            f"--listen cannot use port {address.port} of {address.host}: {reason}.", "Name another address."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(_STOP_SECONDS,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _read_status(database: Path, monitor: int) -> Status | None:
    """Returns None if the results cannot be read."""
    with suppress(UsageError, sqlite3.Error), Store(database) as store:
        return monitors.status(store, monitor, time.time())
    return None


def _status_now(server: "_Server") -> Status | None:
    """A rollout asks just after its deploy, which the loop may not have noticed yet."""
    reading = server.readings.fresh()
    status = server.read_status()
    if status and status.verdict == "SHIP" and (reading.failed or reading.version != status.version):
        return replace(status, verdict="HOLD")
    return status


def _facts(status: Status | None) -> dict[str, Json]:
    """The reasons are left out, because they may quote an answer."""
    return {
        "verdict": status.verdict if status else "HOLD",
        "state": status.state if status else "STALE",
        "version": status.version if status else None,
        "ageSeconds": status.age if status else None,
        "openIncidents": len(status.incidents) if status else None,
    }


def _verdict(server: "_Server") -> _Reply:
    return _Reply(HTTPStatus.OK, encode(_facts(_status_now(server))).encode())


def _gate(server: "_Server") -> _Reply:
    status = _status_now(server)
    is_open = status is not None and status.verdict == "SHIP" and status.state in ("HEALTHY", "DEGRADED")
    code = HTTPStatus.OK if is_open else HTTPStatus.SERVICE_UNAVAILABLE
    return _Reply(code, encode(_facts(status)).encode())


def _metrics(server: "_Server") -> _Reply:
    status = server.read_status()
    if status is None:
        return _Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"The results cannot be read.\n", "text/plain")
    return _Reply(HTTPStatus.OK, monitor_metrics.render(status), monitor_metrics.CONTENT_TYPE)


_PAGES = {"/metrics": _metrics, "/verdict": _verdict, "/gate": _gate}
_NOT_FOUND = _Reply(HTTPStatus.NOT_FOUND, f"The pages are {', '.join(_PAGES)}.\n".encode(), "text/plain")


class _Server(ThreadingHTTPServer):
    """The server of one monitor's status."""

    request_queue_size = 64

    def __init__(
        self, address: Address, read_status: Callable[[], Status | None], readings: SharedReadings
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self.read_status = read_status
        self.readings = readings
        super().__init__(address, _Handler)


class _Handler(BaseHTTPRequestHandler):
    """One request for a page. No method changes anything."""

    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(OSError):  # A client that hangs up must not put a traceback on the dashboard.
            super().handle()

    def do_GET(self) -> None:
        page = _PAGES.get(self.path.partition("?")[0])
        reply = page(self.server) if page else _NOT_FOUND
        self.send_response(reply.code)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(reply.body)

    def do_POST(self) -> None:
        """Flagger posts to its webhooks. A body that is left unread would reset the connection."""
        with suppress(ValueError):
            length = int(self.headers.get("Content-Length", "0"))
            self.rfile.read(min(max(length, 0), _LARGEST_BODY))
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the monitor's own view."""
