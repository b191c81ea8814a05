"""The one HTTP client. Every way a request can fail leaves here as an `HttpError`."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Literal
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
import msgspec
from httpx_aiohttp import AiohttpTransport

from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text, parse_json

MAX_REPLY_BYTES = 32 << 20
MAX_RETRY_AFTER = 30.0
# Servers drop idle connections after as little as 2 s, and a POST into one cannot be sent again.
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=1.5)
_ENCODER = msgspec.json.Encoder(enc_hook=float)
_parse_url = lru_cache(maxsize=256)(httpx.URL)

Failure = Literal["timeout", "unreachable", "auth_failed", "http_error", "bad_reply"]


class HttpError(Exception):
    """The message may quote the server at length: mask it first, shorten it after."""

    def __init__(
        self, failure: Failure, message: str, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.failure = failure
        self.status = status
        self.retry_after = retry_after


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: Json = None

    @property
    def title(self) -> str:
        """Without the query and user information, where credentials may be."""
        with suppress(httpx.InvalidURL):
            url = _parse_url(self.url)
            return f"{self.method} {url.scheme}://{url.netloc.decode()}{url.path}"
        return self.method


@dataclass(frozen=True)
class Reply:
    request: Request
    headers: httpx.Headers
    text: str

    def json(self) -> Json:
        try:
            return parse_json(self.text)
        except ValueError as error:
            kind = self.headers.get("content-type", "no content type")
            message = f"{self.request.title} did not return JSON ({kind}; {error}): {self.text}"
            raise HttpError("bad_reply", message) from None


@cache
def _default_tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Http:
    """Never follows a redirect and never sends a request twice."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._by_origin: dict[tuple[str, bytes], AiohttpTransport] = {}

    def _transport(self, url: httpx.URL) -> AiohttpTransport:
        """Used without a client, whose cookies, redirects and timeouts we would pay for and switch off."""
        if (origin := (url.scheme, url.netloc)) not in self._by_origin:
            proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
            proxy = proxies.get(url.scheme) or proxies.get("all")
            # Loading the root certificates takes longer than a whole case.
            tls = self._tls or (
                _default_tls() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
            self._by_origin[origin] = AiohttpTransport(
                tls,
                limits=_LIMITS,
                proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            )
        return self._by_origin[origin]

    async def aclose(self) -> None:
        for transport in self._by_origin.values():
            await transport.aclose()

    async def send(self, request: Request, timeout: float, cookies: httpx.Cookies | None = None) -> Reply:
        async with self.open(request, timeout, cookies) as response:
            return Reply(request, response.headers, await read_text(response))

    @asynccontextmanager
    async def open(
        self, request: Request, timeout: float, cookies: httpx.Cookies | None = None
    ) -> AsyncIterator[httpx.Response]:
        """A successful response whose body is still to be read. `timeout` covers the reading too."""
        try:
            # One deadline for it all, which a dripping reply cannot extend.
            async with asyncio.timeout(timeout):
                built = _build(request, cookies)
                response = await self._transport(built.url).handle_async_request(built)
                try:
                    if cookies is not None and _has(response, b"set-cookie"):
                        cookies.extract_cookies(response)
                    if not response.is_success:
                        raise _refusal(request, response, await read_text(response))
                    yield response
                finally:
                    await response.aclose()
        except (TimeoutError, httpx.TimeoutException):
            raise HttpError("timeout", f"{request.title} timed out after {timeout:g}s") from None
        except (httpx.ConnectError, httpx.ProxyError, OSError) as error:
            said = re.sub(r" ssl:<[^>]*>", "", str(error)) or "connection lost"
            raise HttpError("unreachable", f"{request.title} failed: {said}") from None
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError) as error:
            raise HttpError("bad_reply", f"{request.title} failed: {error or type(error).__name__}") from None


def _has(response: httpx.Response, header: bytes) -> bool:
    """`in` would first decode every header."""
    return header in [name.lower() for name, _ in response.headers.raw]


async def read_chunks(response: httpx.Response) -> AsyncIterator[bytes]:
    size = 0
    plain = not _has(response, b"content-encoding") and isinstance(response.stream, httpx.AsyncByteStream)
    async for chunk in response.stream if plain else response.aiter_bytes():  # type: ignore[union-attr]
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise ValueError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MB")
        yield chunk


async def read_text(response: httpx.Response) -> str:
    return b"".join([chunk async for chunk in read_chunks(response)]).decode("utf-8-sig", "replace")


def _build(request: Request, cookies: httpx.Cookies | None) -> httpx.Request:
    content = None if request.body is None else _ENCODER.encode(request.body)
    headers = {"user-agent": "tui-eval"} | ({} if content is None else {"content-type": "application/json"})
    headers |= {name.lower(): value for name, value in request.headers.items()}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    built = httpx.Request(
        request.method, _parse_url(request.url), headers=encoded, content=content, cookies=cookies or None
    )
    built.headers.encoding = "utf-8"
    return built


def _refusal(request: Request, response: httpx.Response, text: str) -> HttpError:
    status = response.status_code
    if response.has_redirect_location:
        place = response.headers["location"].partition("?")[0]
        text = f"redirects are not followed; use {place} as the URL if that is right"
    elif isinstance(body := json_or_text(text), dict):
        text = error_message(body) or text
    message = f"{request.title} returned HTTP {status}" + (f": {text}" if text.strip() else "")
    return HttpError(failure_of(status), message, status, _retry_after(response.headers))


def failure_of(status: object) -> Failure:
    return "auth_failed" if status in (401, 403) else "http_error"


def error_message(body: Mapping[str, Json]) -> str:
    """The code and message of the usual error bodies."""
    error = body["error"] if isinstance(body.get("error"), dict) else body
    parts = (error.get(key) for key in ("type", "code", "error", "errorText", "message", "msg", "detail"))
    return ": ".join(dict.fromkeys(str(part) for part in parts if part))


def _retry_after(headers: httpx.Headers) -> float | None:
    for name, seconds in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError):
            if (wait := seconds(headers[name])) > 0:
                return float(min(wait, MAX_RETRY_AFTER))
    return None
