"""An agent that speaks A2A, in the version and the binding that its card names."""

import time
from functools import partial
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

import anyio
from pydantic import model_validator

from tui_eval.backoff import backoff
from tui_eval.http import HttpError, Reply, Request
from tui_eval.lag import Stopwatch
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Trace
from tui_eval.model.values import json_or_text
from tui_eval.redaction import Masker
from tui_eval.targets.a2a_card import Interface, below, card_urls, choose, interfaces_in
from tui_eval.targets.base import CaseContext, Conversation, Target
from tui_eval.targets.endpoint import outline
from tui_eval.targets.endpoint_options import EndpointOptions, RequestTemplate
from tui_eval.targets.http import HttpConversation, HttpTarget
from tui_eval.targets.own_format import read_reply, with_ending_of
from tui_eval.traces import MALFORMED, TraceError
from tui_eval.traces.a2a_task import AgentTask, opened

_VERSION_HEADER = "a2a-version"
_LEGACY_METHODS = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
}
_REST_PATHS = {
    "SendMessage": "/message:send",
    "SendStreamingMessage": "/message:stream",
    "GetTask": "/tasks/${task_id}",
}
_NO_CARD_STATUSES = (*range(300, 401), 403, 404, 405, 501)


class Options(EndpointOptions):
    """The settings of an `http` target. Its `body` is the parameters of A2A's request to send a message."""

    protocol: ClassVar = {
        "body": {"message": "${last_message}"},
        "remembers": True,
        "transcript": {"format": "a2a"},
    }
    template_names: ClassVar = EndpointOptions.template_names | {"last_message", "task_id"}

    @model_validator(mode="before")
    @classmethod
    def _streams_end_by_closing(cls, given: Json) -> Json:
        if isinstance(given, dict) and isinstance(given.get("stream"), dict):
            return given | {"stream": {"until": None} | given["stream"]}
        return given


class A2aAgent(HttpTarget):
    """An A2A agent, whose card is read once for all cases."""

    def __init__(self, options: Options, root: Path, masker: Masker) -> None:
        super().__init__(options, root, masker)
        self.interfaces: dict[str, Interface] = {}
        self.card_lock = anyio.Lock()

    async def begin(self, case: CaseContext) -> Conversation:
        return A2aConversation(self, case)


class A2aConversation(HttpConversation):
    """One case's context. A message continues a task that waits for input, and otherwise starts one."""

    def __init__(self, target: A2aAgent, case: CaseContext) -> None:
        super().__init__(target, case)
        self._agent = target
        self._interface = Interface(target.options.url)
        self._task: AgentTask | None = None
        self._earlier_task: AgentTask | None = None

    async def _open(self) -> None:
        agent = self._agent
        request = self._request(RequestTemplate.model_construct(url=self._options.url))
        async with agent.card_lock:
            if request.url not in agent.interfaces:
                find = partial(agent.transcript_limit.send, self._find_interface)
                agent.interfaces[request.url] = await agent.authorised(find, self._cookies)
        self._interface = agent.interfaces[request.url]

    async def _find_interface(self) -> Interface:
        given = self._request(RequestTemplate.model_construct(url=self._options.url))
        for url in card_urls(given.url):
            try:
                request = Request("GET", url, given.headers)
                reply = await self._agent.http.send(request, self._case.timeout, self._cookies)
            except HttpError as error:
                if error.status not in _NO_CARD_STATUSES:
                    raise
                continue
            if interfaces := interfaces_in(json_or_text(reply.text)):
                return choose(interfaces, given.url, url)
        headers = {name.lower(): value for name, value in given.headers.items()}
        return Interface(given.url, version=headers.get(_VERSION_HEADER, "1.0"))

    def _message_step(self, message: str) -> RequestTemplate:
        self._earlier_task = self._task
        self._names["last_message"] = self._as_message(message)
        step = super()._message_step(message)
        parameters = step.body
        if self._interface.is_legacy and isinstance(parameters, dict):
            parameters = {"configuration": {"blocking": True}} | parameters
        method = "SendStreamingMessage" if self._options.stream else "SendMessage"
        call = self._call(method, parameters, step.headers)
        return call.model_copy(update={"url": step.url}) if step is self._options.follow_up else call

    def _as_message(self, text: str) -> Json:
        message: dict[str, Json] = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        if self._interface.is_legacy:
            message |= {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        if self._names["session"]:
            message["contextId"] = self._names["session"]
        if self._task and self._task.state == "input-required":
            message["taskId"] = self._task.id
        return message

    def _call(self, method: str, parameters: Json, headers: dict[str, str] | None = None) -> RequestTemplate:
        interface = self._interface
        url = literal(interface.url)
        version = ".".join(interface.version.split(".")[:2])
        headers = {
            _VERSION_HEADER: literal(version),
            **(self._options.headers if headers is None else headers),
        }
        if interface.tenant and isinstance(parameters, dict):
            parameters = {"tenant": literal(interface.tenant)} | parameters
        if interface.binding == "HTTP+JSON":
            url = below(url, _REST_PATHS[method])
            body = None if method == "GetTask" else parameters
        else:
            name = _LEGACY_METHODS[method] if interface.is_legacy else method
            body = {"jsonrpc": "2.0", "id": uuid4().hex, "method": name, "params": parameters}
        return RequestTemplate.model_construct(url=url, headers=headers, body=body)

    async def _send(self, step: RequestTemplate) -> tuple[Reply, Json]:
        """A server may reply while its task still runs. The wait for it is the agent's time too."""
        deadline = time.monotonic() + self._case.timeout
        whole_turn = Stopwatch()
        with whole_turn:
            reply, data = await super()._send(step)
            task = AgentTask()
            _take_in(task, data["events"] if self._options.stream else [data], reply.request)
            self._names["task_id"] = task.id
            tries = 0
            while self._is_unanswered(task):
                if time.monotonic() >= deadline:
                    problem = f"the task was still {task.state} after {self._case.timeout:g}s"
                    raise FaultError("timeout", problem)
                tries += 1
                await anyio.sleep(backoff(tries, first=0.05, longest=0.5))
                await self._update(task)
        self._watch = whole_turn
        self._task = task
        return reply, data

    def _is_unanswered(self, task: AgentTask) -> bool:
        earlier = self._earlier_task
        if task.id and earlier and earlier.id == task.id and earlier.status == task.status:
            return task.state == "input-required"
        return bool(task.id) and task.is_running

    async def _update(self, task: AgentTask) -> None:
        """Its failure is a fault and no `HttpError`, so that it never causes the message to be sent again."""

        async def fetch() -> None:
            request = self._request(self._call("GetTask", {"id": "${task_id}"}))
            reply = await self._agent.http.send(request, self._case.timeout, self._cookies)
            _take_in(task, [await self._unwrap(reply)], request)

        await self._agent.authorised(partial(self._agent.transcript_limit.send, fetch), self._cookies)

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        assert self._task is not None
        self._names["session"] = self._task.context_id or self._names["session"]
        news = self._task.since(self._earlier_task).as_event()
        replied = await read_reply("a2a", news, request, self._options, heavy=self._heavy)
        transcript = self._options.transcript
        if transcript and transcript.format != "a2a":
            return with_ending_of(replied, await super()._read(message, request, data))
        return replied


def _take_in(task: AgentTask, replies: list[Json], request: Request) -> None:
    if not replies:
        raise HttpError("bad_reply", f"{request.title} sent no event")
    for reply in replies:
        try:
            task.add(opened(reply))
        except (TraceError, *MALFORMED):
            problem = f"{request.title} sent no A2A task or message; its keys are: {outline(reply)}"
            raise HttpError("bad_reply", problem) from None


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return A2aAgent(options, root, masker)
