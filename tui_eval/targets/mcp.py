"""An MCP server: its tools called directly, and its catalog."""

import asyncio
import importlib.util
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

import anyio
from msgspec.structs import replace
from pydantic import Field, SecretStr, model_validator

from tui_eval.http import HttpError, retry_after
from tui_eval.lag import Stopwatch
from tui_eval.model.config import Catalog, TargetSettings
from tui_eval.model.errors import FaultError, UsageError, described, innermost
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.settings import Text, Url
from tui_eval.model.substitution import as_text, substitute
from tui_eval.model.trace import Trace
from tui_eval.model.user_patterns import UserPattern
from tui_eval.model.values import parse_json
from tui_eval.rate_limit import Pace, RateLimit
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Target
from tui_eval.targets.live_steps import StepFeed
from tui_eval.targets.mcp_catalog import list_tools
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import content_value
from tui_eval.traces.tool_failures import call_status

if TYPE_CHECKING:
    import httpx2
    from mcp import Client, MCPError

T = TypeVar("T")
_refusals: ContextVar[list[HttpError]] = ContextVar("refusals")
"""The HTTP errors that one exchange met. The SDK hides a reply's status, but sends in its caller's context."""


class Options(TargetSettings):
    """The settings of an `mcp` target."""

    runs: ClassVar[Kind] = "tool"

    url: Url | None = None
    """A server on streamable HTTP."""
    headers: dict[str, SecretStr] = {}
    command: list[Text] | None = Field(default=None, min_length=1)
    """A server on standard input and output, started in the workspace folder."""
    env: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("needs one way to reach the server; give url or command")
        return self


@dataclass
class _Connection:
    """A connection to the server. After a failure it stays open for the exchanges that still use it."""

    client: "Client"
    closing: anyio.Event
    exchanges: int = 0


class McpTarget(Target):
    """An MCP server, whose tools are called directly."""

    options: Options

    def __init__(self, options: Options, root: Path) -> None:
        if importlib.util.find_spec("mcp") is None:
            raise UsageError(
                "An mcp target needs the MCP SDK.", 'In a clone of tui-eval: pip install ".[mcp]"'
            )
        # The SDK logs what we report ourselves, and would do it unmasked.
        logging.getLogger("mcp").setLevel(logging.CRITICAL)
        self.options = options
        self._root = root
        self._connection: _Connection | None = None
        self._holders: set[asyncio.Task[None]] = set()
        self._lock = anyio.Lock()
        self._listing = anyio.Lock()
        self._catalog: Catalog | None = None
        self._limit = RateLimit("the MCP server's", Pace(options.rate))

    async def aclose(self) -> None:
        if self._connection:
            self._connection.closing.set()
        if self._holders:
            await asyncio.wait(self._holders)

    async def catalog(self) -> Catalog:
        if self._catalog is None:
            async with self._listing:
                self._catalog = self._catalog or await self.ask(list_tools, self.options.timeout)
        return self._catalog

    async def begin(self, case: CaseContext) -> Conversation:
        return _DirectCall(self, case)

    async def ask(
        self, exchange: Callable[["Client"], Awaitable[T]], timeout: float, *, writes: bool = False
    ) -> T:
        try:
            return await self._limit.send(partial(self._ask_once, exchange, timeout), writes=writes)
        except HttpError as error:
            raise FaultError(error.failure, str(error)) from None

    async def _ask_once(self, exchange: Callable[["Client"], Awaitable[T]], timeout: float) -> T:
        async with self._session(timeout) as client:
            return await exchange(client)

    @asynccontextmanager
    async def _session(self, timeout: float) -> AsyncIterator["Client"]:
        refusals: list[HttpError] = []
        _refusals.set(refusals)
        connection = None
        try:
            with anyio.fail_after(timeout):
                async with self._lock:
                    connection = self._connection = self._connection or await self._start()
                connection.exchanges += 1
                yield connection.client
        except TimeoutError:
            raise FaultError("timeout", f"the MCP server timed out after {timeout:g}s") from None
        except FaultError:
            raise
        except Exception as error:  # The SDK passes on whatever its transport raised.
            if refusals and refusals[-1].status == 429:
                raise refusals[-1] from None
            # The next case gets a new connection.
            if self._connection is connection:
                self._connection = None
            raise FaultError("unreachable", f"the MCP server failed: {described(error)}") from None
        finally:
            if connection:
                connection.exchanges -= 1
                if connection is not self._connection and not connection.exchanges:
                    connection.closing.set()

    async def _start(self) -> _Connection:
        """A task of its own holds the connection, because the SDK must close it where it opened it."""
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        closing = anyio.Event()

        async def hold() -> None:
            with tempfile.TemporaryFile("w+", errors="replace") as log:
                try:
                    async with AsyncExitStack() as stack:
                        ready.set_result(await self._open(stack, log))
                        await closing.wait()
                except Exception as error:
                    log.seek(0)
                    said = " ".join(log.read().strip().splitlines()[-1:])
                    if not ready.done():
                        ready.set_exception(ConnectionError(f"{innermost(error)} {said}".strip()))

        holder = asyncio.create_task(hold())
        self._holders.add(holder)
        holder.add_done_callback(self._holders.discard)
        try:
            return _Connection(await ready, closing)
        except asyncio.CancelledError:
            holder.cancel()
            raise

    async def _open(self, stack: AsyncExitStack, log: Json) -> "Client":
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        from tui_eval.targets.mcp_http import client_for

        if command := self.options.command:
            server = StdioServerParameters(
                command=command[0], args=command[1:], env=self.options.env, cwd=self._root
            )
            transport = stdio_client(server, errlog=log)
        else:
            headers = {name: value.get_secret_value() for name, value in self.options.headers.items()}
            url = self.options.url or ""
            http = await stack.enter_async_context(client_for(url, headers, _note_refusal))
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=32 << 20)
        # We check results ourselves, so that a wrong one is a failed check and not an exception.
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def _note_refusal(response: "httpx2.Response") -> None:
    status = response.status_code
    if status >= 400:
        said = f"the MCP server returned HTTP {status}"
        _refusals.get([]).append(HttpError("http_error", said, status, retry_after(response.headers)))


def _is_about_the_call(error: "MCPError") -> bool:
    """Whether the server answered a call with this error. The SDK raises the same type for the connection."""
    from mcp import types

    if error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
        return True
    return error.code == types.INTERNAL_ERROR and not _refusals.get([])


class _DirectCall:
    """One call of a tool, with no agent in between."""

    def __init__(self, target: McpTarget, case: CaseContext) -> None:
        self._target = target
        self._case = case

    async def advance(self, message: str) -> Trace:
        case = self._case
        return await self._target.ask(self._call, case.timeout, writes=bool(case.write_turns))

    async def _call(self, client: "Client") -> Trace:
        from mcp import MCPError

        given = self._case.scenario.input
        pattern = self._target.options.tool_error_pattern
        builder = TraceBuilder()
        name = given.tool or ""
        arguments = parse_json(as_text(substitute(given.arguments, self._case.names)))
        builder.user(f"{name} {as_text(arguments)}")
        call = builder.call("call-1", name, arguments)
        feed = StepFeed(self._case.on_step, 0)
        call.start = time.time()
        feed.show(builder.build().turns[0])
        watch = Stopwatch()
        try:
            with watch:
                returned = await client.call_tool(name, arguments)
            result = returned.model_dump(mode="json")
        except MCPError as error:
            if not _is_about_the_call(error):
                raise
            result = {"content": error.message, "is_error": True, "structured_content": None}
        structured = result["structured_content"]
        # The SDKs wrap a tool's plain text in an object, where a pattern such as ^Error would miss it.
        content = result["content"]
        status = call_status(
            content, content_value(content), result["is_error"], UserPattern(pattern) if pattern else None
        )
        failed = status == "error"
        builder.result("call-1", content if structured is None else structured, failed)
        builder.turn.end("finished", "")
        builder.turn.seconds = round(watch.seconds, 4)
        call.end = call.start + builder.turn.seconds
        trace = builder.build()
        feed.show(trace.turns[0])
        return replace(trace, turns=(replace(trace.turns[0], stall=watch.stall),))


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return McpTarget(options, root)
