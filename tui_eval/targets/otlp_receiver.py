"""An OTLP/HTTP server that keeps the spans of the turns that are waiting for them."""

import hmac
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import anyio
from aiohttp import web

from tui_eval.http import MAX_REPLY_BYTES
from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json
from tui_eval.model.text import counted
from tui_eval.offloading import HEAVY_BYTES, compute
from tui_eval.targets.endpoint_options import listen_address
from tui_eval.targets.otlp_bodies import JSON, PROTOBUF, ReceivedSpan, TooLargeError, read_export

_PATH = "/v1/traces"
_EXPORTS_AT_ONCE = 4
_UPLOAD_SECONDS = 10
_TOO_LARGE = f"it is larger than {MAX_REPLY_BYTES >> 20} MB"


class Inbox:
    """The spans of one trace that have arrived so far."""

    def __init__(self) -> None:
        self._spans: dict[str, ReceivedSpan] = {}
        self.size = 0
        self.arrivals = 0
        """Counts the spans that were new or had changed."""
        self.lost_spans = False

    def add(self, span: ReceivedSpan) -> None:
        earlier = self._spans.get(span.span_id)
        if span == earlier:
            return
        size = self.size + span.size - (earlier.size if earlier else 0)
        if size > MAX_REPLY_BYTES:
            self.lost_spans = True
            return
        self._spans[span.span_id] = span
        self.size = size
        self.arrivals += 1

    def as_export(self) -> Json:
        return {"resourceSpans": [{"scopeSpans": [span.scope_spans for span in self._spans.values()]}]}


class Receiver:
    """The server behind `transcript.listen`. It takes its port at once, so that a run without it never starts."""

    def __init__(self, listen: str, token: str | None) -> None:
        self._listen = listen
        self._token = token
        self._socket = _bind(listen)
        self._runner: web.ServerRunner | None = None
        self._starting = anyio.Lock()
        self._room = anyio.Semaphore(_EXPORTS_AT_ONCE)
        self._inboxes: dict[str, Inbox] = {}
        self._own_spans = 0
        self._foreign_spans = 0
        self._last_refusal: str | None = None

    @asynccontextmanager
    async def expecting(self, trace_id: str) -> AsyncIterator[Inbox]:
        """Keep this trace's spans until the block ends."""
        await self._start()
        self._inboxes[trace_id] = Inbox()
        try:
            yield self._inboxes[trace_id]
        finally:
            del self._inboxes[trace_id]

    def why_nothing_came(self) -> str:
        nothing = f"no span of this turn reached {self._listen}"
        if self._last_refusal:
            return f"{nothing}; a request was refused because {self._last_refusal}"
        if self._own_spans:
            return f"{nothing}, though spans of other turns did; raise `transcript.wait` if they are slow"
        if self._foreign_spans:
            others = counted(self._foreign_spans, "span")
            return (
                f"{nothing}, only {others} of other traces; have the agent continue the `traceparent` header"
            )
        return f"{nothing}; point the agent's OTLP/HTTP exporter at {_PATH} there, or raise `transcript.wait`"

    async def aclose(self) -> None:
        if self._runner:
            await self._runner.cleanup()
        self._socket.close()

    async def _start(self) -> None:
        async with self._starting:
            if self._runner:
                return
            with anyio.CancelScope(shield=True):
                server = web.Server(self._handle, access_log=None, auto_decompress=False)
                self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
                await self._runner.setup()
                await web.SockSite(self._runner, self._socket).start()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        if not self._is_authorised(request):
            return self._refuse(401, "it lacks `Authorization: Bearer` with the transcript's token")
        # An SDK sends its metrics and logs to the same address.
        if request.path in ("/v1/metrics", "/v1/logs"):
            return _accepted(request)
        if request.method != "POST" or request.path != _PATH:
            return self._refuse(404, f"it is not a POST to {_PATH}; gRPC is not received")
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if request.content_type not in (PROTOBUF, JSON) or encoding not in ("identity", "gzip", "deflate"):
            return self._refuse(415, "it is not protobuf or JSON, plain or with gzip")
        try:
            async with self._room:
                await self._take(request, encoding)
        except TooLargeError:
            # It will not be sent again, and it may have held any waiting turn's spans.
            for inbox in self._inboxes.values():
                inbox.lost_spans = True
            return self._refuse(413, _TOO_LARGE)
        except (TimeoutError, ConnectionError):
            return self._refuse(503, "its body did not arrive")
        except ValueError as error:
            return self._refuse(400, str(error))
        return _accepted(request)

    def _is_authorised(self, request: web.BaseRequest) -> bool:
        if self._token is None:
            return True
        given = request.headers.get("Authorization", "").encode(errors="replace")
        return hmac.compare_digest(given, f"Bearer {self._token}".encode())

    async def _take(self, request: web.BaseRequest, encoding: str) -> None:
        body = await _read_body(request)
        read = partial(read_export, body, request.content_type, encoding, frozenset(self._inboxes))
        export = await compute(read, heavy=encoding != "identity" or len(body) > HEAVY_BYTES)
        self._own_spans += len(export.spans)
        self._foreign_spans += export.foreign
        for span in export.spans:
            if inbox := self._inboxes.get(span.trace_id):
                inbox.add(span)

    def _refuse(self, status: int, reason: str) -> web.Response:
        self._last_refusal = reason
        return web.json_response({"message": f"The request was refused because {reason}."}, status=status)


def _bind(listen: str) -> socket.socket:
    host, port = listen_address(listen)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise UsageError(
            f"transcript.listen cannot receive spans on {listen}: {reason}.",
            "If another run or a collector has that port, let it finish or give this target another.",
        ) from None


async def _read_body(request: web.BaseRequest) -> bytes:
    body = bytearray()
    with anyio.fail_after(_UPLOAD_SECONDS):
        async for chunk in request.content.iter_any():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise TooLargeError
    return bytes(body)


def _accepted(request: web.BaseRequest) -> web.Response:
    if request.content_type == PROTOBUF:
        return web.Response(content_type=PROTOBUF)
    return web.json_response({})
