"""Cookies, kept by the standard library's jar.

aiohttp's jar belongs to a connection pool, which cases share, and it changes how values are quoted.
"""

from collections.abc import Iterable
from email.message import Message
from http.cookiejar import CookieJar
from io import BytesIO
from urllib.request import Request
from urllib.response import addinfourl


class Cookies:
    """The cookies of one case or one login."""

    def __init__(self) -> None:
        self._jar = CookieJar()

    def receive(self, url: str, set_cookie_headers: Iterable[str]) -> None:
        headers = Message()
        for header in set_cookie_headers:
            headers["Set-Cookie"] = header
        # The jar takes any of urllib's responses, though its type stub names only one kind.
        self._jar.extract_cookies(addinfourl(BytesIO(), headers, url), Request(url))  # type: ignore[arg-type]

    def header_for(self, url: str) -> str | None:
        if not self._jar:
            return None
        request = Request(url)
        self._jar.add_cookie_header(request)
        return request.get_header("Cookie")

    def update(self, other: "Cookies") -> None:
        for cookie in other._jar:
            self._jar.set_cookie(cookie)

    def get(self, name: str) -> str | None:
        return next((cookie.value for cookie in self._jar if cookie.name == name), None)

    def pairs(self) -> set[tuple[str, str]]:
        return {(cookie.name, cookie.value) for cookie in self._jar if cookie.value}

    def values(self) -> list[str]:
        return [cookie.value for cookie in self._jar if cookie.value]
