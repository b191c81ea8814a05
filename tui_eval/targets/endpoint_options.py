"""How an agent behind HTTP is described. Every `path` is a JMESPath into a reply."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from tui_eval.model.config import TargetSettings, Tls
from tui_eval.model.record import Json
from tui_eval.model.settings import JsonPath, Seconds, Settings, Text, Url, valid_url
from tui_eval.model.substitution import placeholders
from tui_eval.model.trace import Turn
from tui_eval.targets.turns import chat_history
from tui_eval.traces import Format

Method = Literal["GET", "POST", "PUT"]


class RequestTemplate(Settings):
    """One request, with names still to fill in. It is a POST if it has a body."""

    url: Text
    method: Method | None = None
    headers: dict[str, str] | None = None
    """In place of the target's."""
    body: Json = None


class Login(RequestTemplate):
    """The request that logs in."""

    token_path: JsonPath | None = "token"
    """Where `${token}` is. Null for a login that only sets cookies."""


class Approval(RequestTemplate):
    """The request that approves or rejects what the agent has paused before."""

    pending: JsonPath = "pending"
    """Where a reply lists the calls that wait, each with its `name`, or says `true` if any does."""


class Caller(Settings):
    """Where a reply names a tenant and a user."""

    tenant: JsonPath | None = None
    user: JsonPath | None = None


class LoginIdentity(Caller):
    """Where to learn which tenant and user are logged in."""

    request: RequestTemplate | None = None
    """Where to ask; by default the login's own reply says."""


class Session(Settings):
    """Where `${session}` is in the first reply. Cookies are carried between turns regardless."""

    path: JsonPath | None = None
    header: Text | None = None
    cookie: Text | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if [self.path, self.header, self.cookie].count(None) != 2:
            raise ValueError("must say where the value is; give exactly one of path, header and cookie")
        return self


class Envelope(Settings):
    """The wrapping of a server that reports errors under HTTP 200.

    A reply with nothing at `path` is taken bare.
    """

    path: JsonPath = "code"
    equals: Json = 200
    data: JsonPath = "data"


class Transcript(Settings):
    """Where the agent's messages and tool calls are, and in which format."""

    format: Format
    path: JsonPath = "@"
    request: RequestTemplate | None = None
    """A second request that fetches it, repeated until the turn is there."""
    listen: Text | None = None
    """The `HOST:PORT` on which to receive the agent's spans as OTLP/HTTP."""
    token: SecretStr | None = None
    """The bearer token that an exporter must send. It is needed to listen beyond loopback."""
    wait: Seconds = 5
    """How long the turn may take to arrive after its reply. For `otel` the default is 15."""

    @property
    def is_outside_reply(self) -> bool:
        return bool(self.request or self.listen)

    @model_validator(mode="before")
    @classmethod
    def _longer_for_spans(cls, given: Json) -> Json:
        """An SDK holds spans back for 5 s by default."""
        if isinstance(given, dict) and given.get("format") == "otel":
            return {"wait": 15} | given
        return given

    @model_validator(mode="after")
    def _can_listen(self) -> Self:
        if self.listen is None:
            if self.token:
                raise ValueError("token is only for `listen`; give a store's token in request.headers")
            return self
        if self.format != "otel":
            raise ValueError("listen receives only spans; set `format: otel`")
        if self.request:
            raise ValueError("has both listen and request; keep one of them")
        # A variable that this command does not need has not been filled in.
        if "${" in self.listen:
            return self
        host, _ = listen_address(self.listen)
        if not self.token and not _is_loopback(host):
            raise ValueError(f"needs a `token` to listen on {host}, which other machines can reach")
        return self


def listen_address(listen: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port and parts.netloc == listen:
            return parts.hostname, parts.port
    raise ValueError("listen must be HOST:PORT, such as 127.0.0.1:4318")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class UsagePaths(Settings):
    """Where a reply gives its tokens and its cost."""

    input: JsonPath
    output: JsonPath
    cached_input: JsonPath | None = None
    cost: JsonPath | None = None


class Stream(Settings):
    """How to read a reply of server-sent events. These paths point into one event."""

    text: JsonPath | None = None
    """The next piece of the answer."""
    until: JsonPath | None = "data == '[DONE]'"
    """True of the last event, without which a stream is an error. Null for a stream that ends by closing."""
    error: JsonPath | None = "error || event == 'error' || type == 'error'"


def _overlay(defaults: Json, given: Json, key: str = "") -> Json:
    """Key by key, except that a body or a session's place is replaced whole."""
    if not isinstance(defaults, dict) or not isinstance(given, dict) or key in ("body", "session"):
        return given
    return defaults | {name: _overlay(defaults.get(name), value, name) for name, value in given.items()}


class EndpointOptions(TargetSettings):
    """The settings of a target behind HTTP."""

    protocol: ClassVar[dict[str, Json]] = {}
    """The defaults of a type that is this one with a protocol filled in."""
    templates: ClassVar = frozenset(
        {"url", "headers", "body", "follow_up", "approval", "login", "identity", "transcript", "tenant"}
    )
    template_names: ClassVar = frozenset(
        {
            "message",
            "messages",
            "transcript",
            "session",
            "token",
            "tenant",
            "user",
            "case_id",
            "idempotency_key",
            "trace_id",
            "approved",
            "reason",
            "pending",
        }
    )

    base_url: Url | None = None
    """Put before any `url` that has no scheme."""
    url: Text
    method: Method | None = None
    headers: dict[str, str] = {}
    body: Json = Field(default={"message": "${message}"})
    follow_up: RequestTemplate | None = None
    """The request for turns after the first, where that differs."""
    approval: Approval | None = None
    login: Login | None = None
    identity: LoginIdentity | None = None
    session: Session | None = None
    remembers: bool = False
    """True if the agent ties a case's turns together without being sent a session or the history."""
    envelope: Envelope | None = None
    stream: Stream | None = None
    error: JsonPath | None = "error || success == `false` || status == 'error' || status == 'ERROR'"
    """A JSON reply with anything here is an error, even under HTTP 200."""
    answer: JsonPath | None = None
    transcript: Transcript | None = None
    usage: UsagePaths | None = None
    context: Caller | None = None
    """Where a reply says whom the agent acted for."""
    tls: Tls | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_protocol(cls, given: Json) -> Json:
        return _overlay(cls.protocol, given)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        fetches = (part.request for part in (self.identity, self.transcript) if part)
        for step in (self, self.follow_up, self.approval, self.login, *fetches):
            if step and (not self.base_url or "://" in step.url):
                try:
                    valid_url(step.url)
                except ValueError as error:
                    raise ValueError(f"url {error}") from None
        if self.approval and self.transcript and self.transcript.is_outside_reply:
            raise ValueError("approval needs the transcript in the reply; remove its request or listen")
        if self.identity and not self.identity.request and not self.login:
            raise ValueError("identity needs a reply to be read from; add login or identity.request")
        # Of the formats, only Pi's says who the caller was.
        if self.identity and (self.context or not (self.transcript and self.transcript.format == "pi")):
            for key in ("tenant", "user"):
                if getattr(self.identity, key) and not getattr(self.context, key, None):
                    raise ValueError(
                        f"identity.{key} has nothing in a reply to be compared with; add context.{key}"
                    )
        if not (self.answer or self.transcript or (self.stream and self.stream.text)):
            raise ValueError(
                "does not say where the reply's answer is; add answer, transcript or stream.text"
            )
        return self

    def remember(self, names: dict[str, Json], reply: Json) -> Json:
        """What the next turn's `history` is given of a reply. `names` filled in the request that got it."""
        return reply

    def history(self, turns: Sequence[Turn], message: str, last_reply: Json) -> dict[str, Json]:
        """Template names whose values are the conversation so far."""
        # Writing out every earlier turn for each new one is too dear to do for nothing.
        return chat_history(turns if self._sends_history else (), message)

    @cached_property
    def _sends_history(self) -> bool:
        templates = self.model_dump(include=set(self.templates))
        return any(name in ("messages", "transcript") for _, name in placeholders(templates))

    def constants(self) -> dict[str, Json]:
        """Template names whose values are settings. Those may use a case's parameters."""
        return {}
