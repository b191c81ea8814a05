"""An agent behind HTTP: filling in requests, logging in, and opening envelopes."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import quote

import anyio

from tui_eval.cookies import Cookies
from tui_eval.http import Http, HttpError, Reply, Request, error_message, failure_of
from tui_eval.model.errors import FaultError
from tui_eval.model.paths import Condition, find
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text, placeholders, substitute
from tui_eval.model.trace import Identity
from tui_eval.model.values import id_text, same_value, shown
from tui_eval.rate_limit import Pace, RateLimit
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Target
from tui_eval.targets.endpoint_options import Caller, EndpointOptions, RequestTemplate
from tui_eval.targets.parameters import TargetParameters
from tui_eval.targets.version import read_version
from tui_eval.tls import tls_context

T = TypeVar("T")
_SHORTEST_SECRET_COOKIE = 8


class Endpoint(Target):
    """A target behind HTTP, with the connections that its cases share, and a login for each role."""

    options: EndpointOptions

    def __init__(self, options: EndpointOptions, root: Path, masker: Masker) -> None:
        self.options = options
        self._masker = masker
        self._tls = tls_context(options.tls, root) if options.tls else None
        self.http = Http(self._tls)
        pace = Pace(options.rate)
        self.turn_limit = RateLimit("the agent's", pace)
        self.transcript_limit = RateLimit("the transcript's", pace)
        self._login_limit = RateLimit("the login's", pace)
        self._identity_limit = RateLimit("the login's", pace)
        self._base_url = (options.base_url or "").rstrip("/")
        self._role_names = _role_names(options)
        self._constants = options.constants()
        templates = options.model_dump(include=set(options.templates)) | self._constants
        self._credentials = TargetParameters.used_in(templates).credentials
        self._reports_error = Condition(options.error) if options.error else None
        self._roles: dict[str, Self] = {}
        self._take_role({})

    def _take_role(self, parameters: Mapping[str, Json]) -> None:
        """Start logged out, with nothing that another role's login gave."""
        self._names = dict(parameters)
        self._identity: Identity | None = None
        self._login_cookies = Cookies()
        self._logins = 0
        self._refused: FaultError | None = None
        self._lock = anyio.Lock()

    def for_case(self, case: CaseContext) -> Self:
        """Cases share a login only if they agree on every parameter that it uses."""
        parameters = case.parameters
        for name in self._credentials:
            if (secret := parameters.get(f"params.{name}")) is not None:
                self._masker.add_secret(as_text(secret))
        role = {name: parameters[name] for name in self._role_names if name in parameters}
        if not role:
            return self
        key = as_text(role)
        if key not in self._roles:
            self._roles[key] = copy.copy(self)
            self._roles[key]._take_role(role)
        return self._roles[key]

    async def aclose(self) -> None:
        await self.http.aclose()

    async def version(self) -> str:
        return await read_version(self.options, self._base_url, self._tls)

    async def login(self) -> Identity | None:
        if not self._logins and (self.options.login or self.options.identity):
            await self._log_in(after=0)
        return self._identity

    def new_client(self) -> Http:
        """A client that shares no connection with the target's own. The caller closes it."""
        return Http(self._tls)

    def new_cookies(self) -> Cookies:
        """A case's own jar, which starts with what the login set."""
        cookies = Cookies()
        cookies.update(self._login_cookies)
        return cookies

    def request(self, step: RequestTemplate, names: Mapping[str, Json]) -> Request:
        header_templates = self.options.headers if step.headers is None else step.headers
        try:
            names = {**substitute(self._constants, self._names), **self._names, **names}
            url = substitute(step.url, names, _url_segment)
            headers = substitute(header_templates, names, _header_text)
            body = substitute(step.body, names)
        except KeyError as missing:
            raise FaultError(
                "scenario_error", f"the target uses ${{{missing.args[0]}}} before it has a value"
            ) from None
        if "://" not in step.url:
            url = f"{self._base_url}/{url.lstrip('/')}"
        default_method = "GET" if body is None else "POST"
        return Request(step.method or default_method, url, headers, body)

    async def authorised(self, exchange: Callable[[], Awaitable[T]], cookies: Cookies) -> T:
        """A 401 means that the agent was not reached, so one new login and one more try are safe."""
        logins = self._logins
        try:
            try:
                return await exchange()
            except HttpError as error:
                if error.status != 401 or not self.options.login:
                    raise
            await self._log_in(after=logins)
            cookies.update(self._login_cookies)
            return await exchange()
        except HttpError as error:
            raise FaultError(error.failure, str(error)) from None

    def unwrap(self, reply: Reply) -> Json:
        body = reply.json()
        envelope = self.options.envelope
        self._refuse_error(body, reply.request)
        if envelope is None or (code := find(envelope.path, body)) is None:
            return body
        if not same_value(code, envelope.equals) and code != str(envelope.equals):
            status = code if type(code) is int else None
            said = error_message(body) if isinstance(body, dict) else code
            raise HttpError(failure_of(status), f"{reply.request.title} reported an error: {said}", status)
        data = find(envelope.data, body)
        self._refuse_error(data, reply.request)
        return data

    def _refuse_error(self, data: Json, request: Request) -> None:
        if self._reports_error is None or not self._reports_error.holds(data):
            return
        said = find(self._reports_error.path, data)
        if said is True:  # A flag says nothing by itself.
            said = shown(data)
        if isinstance(data, dict):
            said = error_message(data) or said
        raise HttpError("http_error", f"{request.title} reported an error: {said}")

    async def _log_in(self, after: int) -> None:
        """Cases that wait for the same login share it, and share its failure."""
        refused_before = self._refused
        async with self._lock:
            # Trying a wrong password for every case could lock the account.
            if self._refused and (
                self._refused is not refused_before or self._refused.cause == "auth_failed"
            ):
                raise FaultError(self._refused.cause, self._refused.detail)
            if self._logins > after:
                return
            try:
                await self._ask_to_log_in()
            except HttpError as error:
                rejected = error.failure == "http_error" and "reported an error" in str(error)
                self._refused = FaultError(
                    "auth_failed" if rejected else error.failure, f"login failed: {error}"
                )
                raise self._refused from None
            self._refused = None
            self._logins += 1

    async def _send_step(self, step: RequestTemplate, cookies: Cookies) -> Reply:
        return await self.http.send(self.request(step, {}), self.options.timeout, cookies)

    async def _ask_to_log_in(self) -> None:
        login = self.options.login
        identity = self.options.identity
        cookies = Cookies()
        data = None
        if login:
            step = login.model_copy(update={"headers": login.headers or {}})
            reply = await self._login_limit.send(partial(self._send_step, step, cookies))
            for value in cookies.values():
                if len(value) >= _SHORTEST_SECRET_COOKIE:
                    self._masker.add_secret(value)
            if login.token_path or (identity and not identity.request):
                data = self.unwrap(reply)
            if login.token_path:
                self._names["token"] = require_id(data, login.token_path, "token", reply.request)
                self._masker.add_secret(self._names["token"])
        if identity:
            if identity.request:
                reply = await self._identity_limit.send(partial(self._send_step, identity.request, cookies))
                data = self.unwrap(reply)
            for name, path in (("tenant", identity.tenant), ("user", identity.user)):
                if path:
                    self._names[name] = require_id(data, path, name, reply.request)
            self._identity = read_caller(identity, data)
        self._login_cookies = cookies


def _role_names(options: EndpointOptions) -> list[str]:
    """The parameters that logging in and asking for the identity use."""
    templates: list[Json] = [options.constants()]
    if options.login:
        templates.append(options.login.model_dump())
    if options.identity and (step := options.identity.request):
        templates += [step.url, step.body, options.headers if step.headers is None else step.headers]
    return sorted({name for _, name in placeholders(templates) if name.startswith("params.")})


def read_caller(paths: Caller, data: Json) -> Identity | None:
    tenant = id_text(find(paths.tenant, data)) if paths.tenant else None
    user = id_text(find(paths.user, data)) if paths.user else None
    return Identity(tenant_id=tenant, user_id=user) if tenant or user else None


def require(data: Json, path: str, what: str, request: Request) -> Json:
    if (value := find(path, data)) is None:
        raise HttpError(
            "bad_reply", f"{request.title} has no {what} at `{path}`; its keys are: {outline(data)}"
        )
    return value


def require_id(data: Json, path: str, what: str, request: Request) -> str:
    if (value := id_text(require(data, path, what, request))) is None:
        raise HttpError(
            "bad_reply", f"{request.title} has neither text nor a number as its {what} at `{path}`"
        )
    return value


def outline(data: Json, prefix: str = "", depth: int = 3) -> str:
    """The paths that a reply does have, without its values."""
    if depth and isinstance(data, dict) and data:
        return ", ".join(
            outline(item, f"{prefix}.{key}".lstrip("."), depth - 1) for key, item in list(data.items())[:12]
        )
    if depth and isinstance(data, list) and data:
        return outline(data[-1], f"{prefix}[-1]", depth)
    return prefix or "none"


def _url_segment(text: str) -> str:
    if not text.strip("."):  # A segment of dots would move up the path.
        return text.replace(".", "%2E")
    return quote(text, safe="")


def _header_text(text: str) -> str:
    return text if text.isprintable() else quote(text, safe=" ")
