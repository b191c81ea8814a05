"""The one HTTP client. Every way a request can fail leaves here as an `HttpError`."""

import errno
import re
import ssl
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Literal, Self, TypeVar
from urllib.parse import urlencode

import aiohttp
import anyio
import certifi
import msgspec
import yarl

from tui_eval.charsets import decoder_for
from tui_eval.cookies import Cookies
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.values import json_or_text, parse_json
from tui_eval.proxies import UnsupportedProxyError, proxy_for

MAX_REPLY_BYTES = 32 << 20
MAX_RETRY_AFTER = 30.0
_MAX_HEADER_BYTES = 256 << 10
_OPENSSL_HAS_THE_ROOTS = sys.platform == "linux"
# Servers drop idle connections after as little as 2 s, and a POST into one cannot be sent again.
_KEEP_IDLE_SECONDS = 1.5
_OUT_OF_FILES = (errno.EMFILE, errno.ENFILE)
_ENCODER = msgspec.json.Encoder(enc_hook=float)
T = TypeVar("T")
Response = aiohttp.ClientResponse

Failure = Literal["timeout", "unreachable", "auth_failed", "http_error", "bad_reply", "internal_error"]


class HttpError(Exception):
    """A request that failed. Its message may quote the server at length: mask it first, shorten it after."""

    def __init__(
        self, failure: Failure, message: str, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.failure = failure
        self.status = status
        self.retry_after = retry_after

    def noting(self, note: str) -> Self:
        """The note goes first, since the server's words may be cut short."""
        return type(self)(self.failure, f"{note}: {self}", self.status, self.retry_after)


class OutOfFilesError(HttpError):
    """A request that never left, because this process could not open a socket for it."""


class Request(msgspec.Struct, frozen=True):
    """A request that is ready to send. Its body, if it has one, is JSON unless its headers call it a form."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: Json = None

    @property
    def title(self) -> str:
        """Without the query and user information, where credentials may be."""
        with suppress(ValueError):
            url = _parse_url(self.url)
            return f"{self.method} {url.scheme}://{url.host_port_subcomponent}{url.path}"
        return self.method


class Reply(msgspec.Struct, frozen=True):
    """A successful response, read to its end."""

    request: Request
    headers: Mapping[str, str]
    text: str

    def json(self) -> Json:
        try:
            return parse_json(self.text)
        except ValueError as error:
            kind = self.headers.get("content-type", "no content type")
            message = f"{self.request.title} did not return JSON ({kind}; {error}): {self.text}"
            raise HttpError("bad_reply", message) from None


@lru_cache(maxsize=256)
def _parse_url(text: str) -> yarl.URL:
    """Escapes what needs it and keeps the escapes that are there.

    yarl would decode some of those, such as the dots that a template quoted, so they are hidden from it.
    """
    escaped = str(yarl.URL(text.replace("%", "%25")))
    return yarl.URL(escaped.replace("%25", "%"), encoded=True)


def public_tls() -> ssl.SSLContext:
    """Trusts the system's roots, and Mozilla's for systems that have none."""
    # On Linux truststore would read the same roots again for each connection, at some 20 ms of CPU.
    if _OPENSSL_HAS_THE_ROOTS:
        context = ssl.create_default_context()
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
    context.load_verify_locations(certifi.where())
    return context


@cache
def _shared_public_tls() -> ssl.SSLContext:
    return public_tls()


class _Response(aiohttp.ClientResponse):
    """A response whose connection is not used again after a server's error.

    When an app raises, Starlette answers 500 with no `Connection: close`, and uvicorn then hangs up.
    A request that took the connection in between would be lost, and could not be sent again.
    """

    async def start(self, connection: aiohttp.connector.Connection) -> Self:
        protocol = connection.protocol
        await super().start(connection)
        if protocol is not None and self.status >= 500:
            protocol.force_close()
            # A short reply has been read whole, and its connection is back in the pool already.
            if self.connection is None:
                protocol.close()
        return self


class Http:
    """The HTTP client. It never follows a redirect and never sends a request twice."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._by_origin: dict[tuple[str, str], aiohttp.ClientSession] = {}

    def _session(self, url: yarl.URL) -> aiohttp.ClientSession:
        origin = (url.scheme, url.host_port_subcomponent or "")
        if origin not in self._by_origin:
            self._by_origin[origin] = self._new_session(url)
        return self._by_origin[origin]

    def _new_session(self, url: yarl.URL) -> aiohttp.ClientSession:
        proxy = proxy_for(url)
        tls = self._tls
        # Loading the root certificates takes longer than a whole case, so plain HTTP does without.
        if tls is None and url.scheme == "https":
            tls = _shared_public_tls()
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls or True, limit=0, keepalive_timeout=_KEEP_IDLE_SECONDS),
            headers={"User-Agent": "tui-eval", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            proxy=proxy,
            response_class=_Response,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )

    async def aclose(self) -> None:
        for session in self._by_origin.values():
            await session.close()

    async def send(self, request: Request, timeout: float, cookies: Cookies | None = None) -> Reply:
        return await self.exchange(request, timeout, cookies, _whole)

    async def exchange(
        self,
        request: Request,
        timeout: float,
        cookies: Cookies | None,
        read: Callable[[Request, Response], Awaitable[T]],
    ) -> T:
        """`read` is given a successful response, and `timeout` covers it too."""
        try:
            # One deadline for it all, which a dripping reply cannot extend.
            with anyio.move_on_after(timeout):
                url = _parse_url(request.url)
                headers = _headers(request, url, cookies)
                async with self._session(url).request(
                    request.method,
                    url,
                    data=None if request.body is None else _encoded(request.body, headers["content-type"]),
                    headers=headers,
                    allow_redirects=False,
                    middlewares=None if request.method == "POST" else (_only_once,),
                ) as response:
                    if cookies is not None and "set-cookie" in response.headers:
                        cookies.receive(str(url), response.headers.getall("set-cookie"))
                    if not 200 <= response.status < 300:
                        raise _refusal(request, response, await read_text(response))
                    return await read(request, response)
            raise TimeoutError
        except TimeoutError:
            raise HttpError("timeout", f"{request.title} timed out after {timeout:g}s") from None
        except UnsupportedProxyError as error:
            raise HttpError("unreachable", f"{request.title} was not sent: {error}") from None
        except UnicodeDecodeError as error:
            message = f"{request.title} did not return {error.encoding} text; its Content-Type must name its charset"
            raise HttpError("bad_reply", message) from None
        except (aiohttp.ClientConnectionError, aiohttp.ClientHttpProxyError, OSError) as error:
            if isinstance(error, aiohttp.ClientConnectorError) and error.errno in _OUT_OF_FILES:
                message = f"the runner has too many open files to send {request.title}; raise `ulimit -n`"
                raise OutOfFilesError("internal_error", message) from None
            reason = _said(error) or "connection lost"
            raise HttpError("unreachable", f"{request.title} failed: {reason}") from None
        except (aiohttp.ClientError, ValueError) as error:
            reason = _said(error) or type(error).__name__
            raise HttpError("bad_reply", f"{request.title} failed: {reason}") from None


def _said(error: Exception) -> str:
    """Without the TLS object that aiohttp names, or the password in a proxy's URL."""
    return re.sub(r" ssl:(<[^>]*>|\w+)|(?<=//)[^/\s]*@", "", str(error))


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> Response:
    """aiohttp would send a GET or a PUT again after these errors, though the agent may have acted on it."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise ConnectionError(str(error)) from None


async def _whole(request: Request, response: Response) -> Reply:
    body = await _read_bytes(response)
    # A check that some text is absent would pass on garbled text. A page, such as a login's, is no answer.
    is_page = response.content_type == "text/html" and body.lstrip().startswith(b"<")
    decoder = decoder_for(response.charset, "replace" if is_page else "strict")
    return Reply(request, response.headers, decoder.decode(body, final=True))


async def next_chunk(response: Response) -> bytes:
    """Empty at the reply's end."""
    chunk = await response.content.readany()
    if response.content.total_bytes > MAX_REPLY_BYTES:
        raise ValueError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MB")
    return chunk


async def _read_bytes(response: Response) -> bytes:
    chunks = [await next_chunk(response)]
    while not response.content.at_eof():
        chunks.append(await next_chunk(response))
    return b"".join(chunks)


async def read_text(response: Response) -> str:
    """For a message, where a character that cannot be read may be replaced."""
    return decoder_for(response.charset, "replace").decode(await _read_bytes(response), final=True)


def _headers(request: Request, url: yarl.URL, cookies: Cookies | None) -> dict[str, str]:
    headers = {} if request.body is None else {"content-type": "application/json"}
    if cookies and (cookie := cookies.header_for(str(url))):
        headers["cookie"] = cookie
    return headers | {name.lower(): value for name, value in request.headers.items()}


def _encoded(body: Json, content_type: str) -> bytes:
    if not content_type.lower().startswith("application/x-www-form-urlencoded"):
        return _ENCODER.encode(body)
    if not isinstance(body, dict):
        raise ValueError("the body of a form must be a mapping of its fields")
    fields = [
        (name, as_text(each))
        for name, value in body.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
    return urlencode(fields).encode()


def _refusal(request: Request, response: Response, text: str) -> HttpError:
    status = response.status
    if 300 <= status < 400 and "location" in response.headers:
        place = response.headers["location"].partition("?")[0]
        text = f"redirects are not followed; use {place} as the URL if that is right"
    elif isinstance(body := json_or_text(text), dict):
        text = error_message(body) or text
    message = f"{request.title} returned HTTP {status}"
    if text.strip():
        message += f": {text}"
    return HttpError(failure_of(status), message, status, retry_after(response.headers))


def failure_of(status: object) -> Failure:
    return "auth_failed" if status in (401, 403) else "http_error"


def error_message(body: Mapping[str, Json]) -> str:
    """The code and message of the usual error bodies."""
    error = body["error"] if isinstance(body.get("error"), dict) else body
    parts = (error.get(key) for key in ("type", "code", "error", "errorText", "message", "msg", "detail"))
    return ": ".join(dict.fromkeys(str(part) for part in parts if part))


_WAIT_HEADERS: tuple[tuple[str, Callable[[str], float]], ...] = (
    ("retry-after-ms", lambda text: float(text) / 1000),
    ("retry-after", float),
    ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds in _WAIT_HEADERS:
        with suppress(KeyError, ValueError):
            if (wait := seconds(headers[name])) > 0:
                return min(wait, MAX_RETRY_AFTER)
    return None
