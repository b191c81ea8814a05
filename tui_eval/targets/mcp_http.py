"""The HTTP client for the MCP SDK, with the same proxies, certificates and charsets as our own."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

import httpx2
import yarl

from tui_eval.charsets import decoder_for
from tui_eval.http import public_tls
from tui_eval.proxies import proxy_for


def client_for(
    url: str, headers: Mapping[str, str], on_response: Callable[[httpx2.Response], Awaitable[None]]
) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity", **headers},
        timeout=None,
        verify=public_tls(),
        proxy=proxy_for(yarl.URL(url)),
        trust_env=False,
        event_hooks={"response": [on_response, _read_as_utf_8]},
    )


async def _read_as_utf_8(response: httpx2.Response) -> None:
    """The SDK takes JSON for UTF-8 whatever its charset, and replaces what it cannot decode in a stream."""
    if response.is_success and response.headers.get("content-encoding", "identity") == "identity":
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Transcoded(response.stream, response.charset_encoding)
        response.encoding = "utf-8"


class _Transcoded(httpx2.AsyncByteStream):
    """A reply's body in UTF-8. It raises an error where the body is not in its charset."""

    def __init__(self, body: httpx2.AsyncByteStream, charset: str | None) -> None:
        self._body = body
        self._decoder = decoder_for(charset)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._body:
            yield self._decoder.decode(chunk).encode()
        yield self._decoder.decode(b"", final=True).encode()

    async def aclose(self) -> None:
        await self._body.aclose()
