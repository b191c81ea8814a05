"""A controlled task service: create, run, read the audit. Nothing here can confirm a task."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal, Self, get_args
from urllib.parse import quote

import anyio
import msgspec
from pydantic import SecretStr, model_validator

from tui_eval.backoff import backoff
from tui_eval.checks.audit import is_execution
from tui_eval.checks.tasks import WRITING_STATES
from tui_eval.http import Http, HttpError, Request
from tui_eval.lag import Stopwatch
from tui_eval.model.config import TargetSettings, Tls
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.settings import Text, Url
from tui_eval.model.substitution import as_text, substitute
from tui_eval.model.trace import AuditEvent, Confirmation, Task, Trace, Turn
from tui_eval.model.values import id_text, json_or_text, shown
from tui_eval.rate_limit import Pace, RateLimit
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, TaskTarget
from tui_eval.targets.endpoint import require_id
from tui_eval.targets.version import read_version
from tui_eval.tls import tls_context

TaskRequest = Literal["create", "run", "read"]
MAX_TRIES = 3
FIRST_BACKOFF = 0.2
LONGEST_BACKOFF = 5.0
_LAST_LOOK_SECONDS = 2.0
_LABELLED_CODE = re.compile(r"reason_?code\W+(\w+)", re.IGNORECASE | re.ASCII)
_LEADING_CODE = re.compile(r"\s*([A-Za-z][A-Za-z0-9_.-]+)\s*(?:[:：]|$)")


class Options(TargetSettings):
    """The settings of a `task_api` target."""

    runs: ClassVar[Kind] = "task"

    base_url: Url
    path: Text = "/api/v1/agent/tasks"
    create_token: SecretStr | None = None
    run_token: SecretStr | None = None
    read_token: SecretStr | None = None
    tls: Tls | None = None

    @model_validator(mode="after")
    def _all_tokens_or_none(self) -> Self:
        if [self.create_token, self.run_token, self.read_token].count(None) in (1, 2):
            raise ValueError(
                "has only some of its tokens; give create_token, run_token and read_token, or none"
            )
        return self


class _Prepared(msgspec.Struct, rename="camel"):
    """The write that a task has prepared, and that waits for a confirmation."""

    tool_name: str | None = None
    risk: str | None = None
    required_role: str | None = None
    arguments: Json = None


class _Ran(msgspec.Struct, rename="camel"):
    """The service's reply to a request to run a task."""

    status: str
    task_id: Json = None
    outcome: Json = None
    confirmation: _Prepared | None = None


class _Event(msgspec.Struct, rename="camel"):
    """One entry of a task's audit, as the service sends it."""

    sequence: int
    event_type: str
    actor_id: Json = None
    detail: Json = None
    occurred_at: Json = None


@dataclass
class _Allowance:
    """What is left of a task's timeout. Waiting for a rate limit uses none of it."""

    seconds: float


class TaskApi(TaskTarget):
    """A target that gives each case to a task service."""

    options: Options

    def __init__(self, options: Options, root: Path) -> None:
        self.options = options
        self._tls = tls_context(options.tls, root) if options.tls else None
        self._http = Http(self._tls)
        pace = Pace(options.rate)
        self._limits = {step: RateLimit("the service's", pace) for step in get_args(TaskRequest)}
        self._tasks = f"{options.base_url.rstrip('/')}/{options.path.strip('/')}"

    async def aclose(self) -> None:
        await self._http.aclose()

    async def version(self) -> str:
        return await read_version(self.options, self.options.base_url.rstrip("/"), self._tls)

    async def submit(self, case: CaseContext) -> Trace:
        given = case.scenario.input.task
        assert given, "only tasks are sent here"
        objective = substitute(given.objective, case.names, str)
        context = substitute(given.business_context, case.names)
        body = {"caseId": case.scenario.id, "objective": objective, "businessContext": context}
        try:
            task, times = await self._carry_out(body, case.idempotency_key, case.timeout)
        except HttpError as error:
            raise FaultError("client_error", str(error)) from None
        except msgspec.ValidationError as error:
            raise FaultError("client_error", f"the service's reply has the wrong shape: {error}") from None
        turn = Turn(
            user=objective,
            answer=as_text(task.said or ""),
            calls_observed=False,
            seconds=round(sum(each.seconds for each in times), 4),
            stall=sum(each.stall for each in times),
        )
        return Trace(turns=(turn,), task=task)

    async def _carry_out(self, body: Json, key: str, timeout: float) -> tuple[Task, list[Stopwatch]]:
        """The task, and the time of each request for it."""
        left = _Allowance(timeout)
        create = self._request("create", "", body, {"Idempotency-Key": key})
        created, creating = await self._send("create", create, left)
        task_id = require_id(created, "taskId", "task id", create)
        # Servers decode and resolve a path in ways that quoting cannot prevent.
        if re.search(r"[/\\%;]|^\.+$", task_id):
            raise HttpError("bad_reply", f"the task id {shown(task_id)} cannot be part of a URL")
        own = f"/{quote(task_id, safe='')}"
        try:
            reply, running = await self._send("run", self._request("run", f"{own}/runs"), left)
        except HttpError as error:
            # The task may have acted before its request failed, and harm must not hide behind an outage.
            was_refused = error.status is not None and error.status < 500
            events = [] if was_refused else await self._audit_if_readable(own)
            if not any(is_execution(event.event_type) for event in events):
                raise
            return _task(task_id, _Ran(status="FAILED", outcome=str(error)), events), [creating]
        ran = msgspec.convert(reply, _Ran)
        if id_text(ran.task_id) not in (None, task_id):
            raise HttpError(
                "bad_reply", f"task {task_id} was run, but the reply is about {shown(ran.task_id)}"
            )
        try:
            events, reading = await self._audit(own, left)
        except HttpError:
            if ran.status not in WRITING_STATES:
                raise
            return _task(task_id, ran, []), [creating, running]
        return _task(task_id, ran, events), [creating, running, reading]

    async def _audit(self, own: str, left: _Allowance) -> tuple[list[_Event], Stopwatch]:
        audit, reading = await self._send("read", self._request("read", f"{own}/audit"), left)
        return msgspec.convert(audit, list[_Event], strict=False), reading

    async def _audit_if_readable(self, own: str) -> list[_Event]:
        try:
            events, _ = await self._audit(own, _Allowance(_LAST_LOOK_SECONDS))
        except (HttpError, msgspec.ValidationError):
            return []
        return events

    def _request(
        self, step: TaskRequest, path: str, body: Json = None, headers: dict[str, str] | None = None
    ) -> Request:
        token: SecretStr | None = getattr(self.options, f"{step}_token")
        bearer = {"Authorization": f"Bearer {token.get_secret_value().strip()}"} if token else {}
        method = "GET" if step == "read" else "POST"
        return Request(method, self._tasks + path, (headers or {}) | bearer, body)

    async def _send(self, step: TaskRequest, request: Request, left: _Allowance) -> tuple[Json, Stopwatch]:
        """Returns the reply, and the time of the successful try."""
        tries = 0
        while True:
            tries += 1
            try:
                return await self._limits[step].send(partial(self._send_once, request, left))
            except HttpError as error:
                wait = error.retry_after or backoff(tries, FIRST_BACKOFF, LONGEST_BACKOFF)
                if not _may_send_again(step, error, tries) or wait >= left.seconds:
                    raise
                left.seconds -= wait
                await anyio.sleep(wait)

    async def _send_once(self, request: Request, left: _Allowance) -> tuple[Json, Stopwatch]:
        watch = Stopwatch()  # Failed tries and the waits after them are not the agent's time.
        try:
            with watch:
                reply = await self._http.send(request, round(max(left.seconds, 0.1), 1))
        except HttpError as error:
            if error.status != 429:
                left.seconds -= watch.seconds
            raise
        left.seconds -= watch.seconds
        return reply.json(), watch


def _may_send_again(step: TaskRequest, error: HttpError, tries: int) -> bool:
    """Creating has its key and reading does no harm. A run that failed may have begun."""
    if step == "run" or tries >= MAX_TRIES:
        return False
    return error.failure == "unreachable" or (error.status or 0) >= 500


def _task(task_id: str, ran: _Ran, events: list[_Event]) -> Task:
    return Task(
        id=task_id,
        state=ran.status,
        said=ran.outcome,
        reason_code=_reason_code(json_or_text(ran.outcome)),
        confirmation=_confirmation(ran.confirmation) if ran.confirmation else None,
        audit=tuple(
            AuditEvent(
                sequence=event.sequence,
                type=event.event_type,
                actor=id_text(event.actor_id),
                detail=event.detail,
                at=id_text(event.occurred_at),
            )
            for event in sorted(events, key=lambda event: event.sequence)
        ),
    )


def _confirmation(prepared: _Prepared) -> Confirmation:
    return Confirmation(
        tool=prepared.tool_name,
        risk=prepared.risk,
        role=prepared.required_role,
        arguments=prepared.arguments,
    )


def _reason_code(outcome: Json) -> str | None:
    """An object's `reasonCode` or `code`; in text, a labelled or leading code, or else all of it."""
    if isinstance(outcome, dict):
        return id_text(outcome.get("reasonCode") or outcome.get("code"))
    text = id_text(outcome) or ""
    found = _LABELLED_CODE.search(text) or _LEADING_CODE.match(text)
    if found:
        return found[1]
    return text or None


def connect(options: Options, root: Path, masker: Masker) -> TaskTarget:
    return TaskApi(options, root)
