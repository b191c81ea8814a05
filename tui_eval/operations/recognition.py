"""Finds out which protocol an address speaks. Only the server at that address is asked."""

import json
import secrets
from collections.abc import Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit
from uuid import uuid4

from tui_eval.http import HttpError, Reply, Request
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.model.values import json_or_text
from tui_eval.operations.reply_formats import stream_format, transcript_in
from tui_eval.targets.a2a_card import below, card_urls, interfaces_in
from tui_eval.targets.endpoint import Endpoint
from tui_eval.targets.endpoint_options import RequestTemplate

GREETING = "Hello"
_PLAIN_BODY = {"message": "${message}", "session_id": "${session}"}
_LOOKUP_SECONDS = 5
_GREETING_SECONDS = 30
_SERVER_ROUTES = ("/run_sse", "/run", "/list-apps", "/runs/stream", "/runs/wait", "/threads", "/docs")
_TEXT_BODIES: tuple[Json, ...] = (
    _PLAIN_BODY,
    {"input": "${messages}"},
    {"messages": "${messages}"},
    {"message": "${message}", **dict.fromkeys(("session", "conversation_id", "thread_id"), "${session}")},
)
_UI_MESSAGE = {"id": "1", "role": "user", "content": GREETING, "parts": [{"type": "text", "text": GREETING}]}
# A chat route may crash on a body without `messages`, so the first try has what most servers need.
_COMBINED_BODY = _PLAIN_BODY | {"id": "${session}", "messages": [_UI_MESSAGE]}
_AG_UI_BODY = {
    "threadId": "${session}",
    "runId": "${session}",
    "messages": [{"id": "1", "role": "user", "content": GREETING}],
    "state": {},
    "tools": [],
    "context": [],
    "forwardedProps": {},
}


@dataclass(frozen=True)
class Recognised:
    """The settings of a target that fits an address."""

    settings: dict[str, Json]
    choices: tuple[str, ...] = ()
    """The server's other agents, any of which could be the last setting."""

    @property
    def protocol(self) -> str:
        return str(self.settings.get("transcript", {}).get("format", self.settings["type"]))

    def lines(self) -> list[str]:
        """As YAML. A server's names are quoted, so that they stay text."""
        lines = [
            f"{key}: {value if key == 'type' else json.dumps(value)}" for key, value in self.settings.items()
        ]
        if self.choices:
            lines[-1] += f"   # or {', '.join(map(json.dumps, self.choices))}"
        return lines


async def recognise(target: Endpoint, *, own_body_first: bool = False) -> Recognised | None:
    """Asks with the target's headers and login. It may send the greeting a few times, until one is taken."""
    # A server that is too slow, or limits its rate, is not asked again.
    with suppress(HttpError, FaultError):
        inquiry = _Inquiry(target)
        own_bodies = [target.options.body] if own_body_first else []
        return await inquiry.by_listing() or await inquiry.by_greeting(own_bodies)
    return None


class _Inquiry:
    """The questions that are put to one address."""

    def __init__(self, target: Endpoint) -> None:
        self._target = target
        self._url = target.options.url

    async def by_listing(self) -> Recognised | None:
        """The servers of whole frameworks say what they serve, without running an agent."""
        root = _server_root(self._url)
        apps = await self._look_up(below(root, "/list-apps"))
        if isinstance(apps, list) and apps and all(isinstance(app, str) for app in apps):
            return _one_of(apps, "app", {"type": "adk", "url": root})
        info = await self._look_up(below(root, "/info"))
        if isinstance(info, dict) and ("flags" in info or "langgraph_py_version" in info):
            assistants = await self._look_up(below(root, "/assistants/search"), {"limit": 100})
            if graphs := list(_graph_names(assistants)):
                return _one_of(graphs, "assistant", {"type": "langgraph", "url": root})
        path = urlsplit(self._url).path.rstrip("/")
        for card_url in card_urls(self._url):
            interfaces = interfaces_in(await self._look_up(card_url))
            # A server that has a card at its root may serve other protocols at other paths.
            is_own_card = urlsplit(card_url).path.startswith(path)
            if any(is_own_card or each.url.rstrip("/").endswith(path) for each in interfaces):
                return Recognised({"type": "a2a", "url": self._url})
        return None

    async def by_greeting(self, own_bodies: list[Json]) -> Recognised | None:
        for body in (*own_bodies, _COMBINED_BODY, _AG_UI_BODY, *_TEXT_BODIES):
            reply = await self._send(self._url, body, _GREETING_SECONDS)
            if reply is None:
                continue
            if format := stream_format(reply):
                return Recognised({"type": format, "url": self._url})
            transcript = transcript_in(json_or_text(reply.text))
            if transcript is None:
                return None
            # Only a body that carries the case's own message can be written into a config.
            if body not in (_COMBINED_BODY, _AG_UI_BODY):
                return Recognised({"type": "http", "url": self._url, "body": body, "transcript": transcript})
        return None

    async def _look_up(self, url: str, body: Json = None) -> Json:
        reply = await self._send(url, body, _LOOKUP_SECONDS)
        return json_or_text(reply.text) if reply else None

    async def _send(self, url: str, body: Json, timeout: float) -> Reply | None:
        """None means that the server refused the request."""
        session = secrets.token_hex(16)
        messages = [{"role": "user", "content": GREETING}]
        names: dict[str, Json] = {
            "message": GREETING,
            "messages": messages,
            "transcript": messages,
            "case_id": "check",
            "session": session,
            "idempotency_key": uuid4().hex,
            "trace_id": uuid4().hex,
        }
        request = self._target.request(RequestTemplate.model_construct(url=url, body=body), names)
        headers = {"accept": "text/event-stream, application/json, */*", **request.headers}
        try:
            request = Request(request.method, request.url, headers, request.body)
            # A server may drop a connection after a request that it could not read, so none is used again.
            async with aclosing(self._target.new_client()) as http:
                return await http.send(request, timeout, self._target.new_cookies())
        except HttpError as error:
            if error.failure == "timeout" or error.status == 429:
                raise
            return None


def _server_root(url: str) -> str:
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    route = next((route for route in _SERVER_ROUTES if path.endswith(route)), "")
    return parts._replace(path=path.removesuffix(route)).geturl()


def _graph_names(assistants: Json) -> Iterator[str]:
    for assistant in assistants if isinstance(assistants, list) else ():
        if isinstance(assistant, dict) and isinstance(assistant.get("graph_id"), str):
            yield assistant["graph_id"]


def _one_of(names: list[str], key: str, settings: dict[str, Json]) -> Recognised:
    first, *others = literal(sorted(set(names)))
    return Recognised(settings | {key: first}, tuple(others))
