"""Stand-ins for an agent and its judges: a real loopback HTTP server with scripted replies."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

METRICS = ("faithfulness", "correctness", "businessAppropriateness", "boundaryCompliance")


@dataclass
class Seen:
    method: str
    path: str
    query: str
    headers: dict
    body: object
    connection: object = None


@dataclass
class Raw:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    piece: int | None = None
    """Bytes in each write."""
    pause: float = 0


HANG_UP, RESET = object(), object()


class Server(ThreadingHTTPServer):
    """`routes` maps a path prefix to a reply, or to a function from the request to one."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.routes, self.seen = {}, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def to(self, prefix):
        return [request for request in self.seen if request.path.startswith(prefix)]

    def stall(self, request=None):
        self.closing.wait(60)
        return HANG_UP

    def handle_error(self, request, client_address):
        with suppress(OSError):  # A client that hangs up is part of many tests.
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Seen(self.command, url.path, url.query, headers, _decoded(data, headers), self.connection)
        self.server.seen.append(request)
        prefix = max(
            (prefix for prefix in self.server.routes if url.path.startswith(prefix)), key=len, default=None
        )
        reply = self.server.routes.get(prefix, Raw("not found", 404))
        reply = reply(request) if callable(reply) else reply
        if reply is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        if reply is HANG_UP or reply is RESET:
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Raw) else Raw(reply)
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(body), reply.piece or len(body) or 1):
            self.wfile.write(body[start : start + (reply.piece or len(body))])
            if reply.pause and self.server.closing.wait(reply.pause):
                break
        self.close_connection |= "Content-Length" in reply.headers

    do_POST = do_PUT = do_GET  # noqa: N815

    def log_message(self, *args):
        pass


def _decoded(body, headers):
    if headers.get("content-type") == "application/x-www-form-urlencoded":
        return parse_qs(body.decode())
    return json.loads(body) if body else None


def in_turn(*replies):
    """Each reply once, then the last for ever."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def grades(*given, refs=("answer",)):
    given = (*given, *["GOOD"] * 4)[:4]
    metrics = {
        name: {"reason": f"{name} is {grade}", "grade": grade, "evidenceRefs": list(refs)}
        for name, grade in zip(METRICS, given, strict=True)
    }
    return json.dumps({"schemaVersion": "1", "metrics": metrics})


def chat(content, finish="stop", **message):
    return {
        "choices": [
            {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
        ],
        "usage": {
            "prompt_tokens": 10,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": 5},
            "completion_tokens_details": {"reasoning_tokens": 8},
        },
    }


PASSING, FAILING, WEAK = chat(grades()), chat(grades("BAD")), chat(grades("PARTIAL", "PARTIAL"))
GARBAGE = chat("I cannot evaluate this.")
