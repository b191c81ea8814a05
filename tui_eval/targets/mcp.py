"""An MCP server: its tools called directly, and its catalog."""

import asyncio
import importlib.util
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self, TypeVar

import anyio
from msgspec.structs import replace
from pydantic import Field, SecretStr, ValidationError, model_validator

from tui_eval.http import HttpError, retry_after
from tui_eval.lag import Stopwatch
from tui_eval.model.config import Catalog, TargetSettings, ToolEntry
from tui_eval.model.errors import FaultError, UsageError, innermost
from tui_eval.model.record import Json, fingerprint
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
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.tool_failures import call_status

if TYPE_CHECKING:
    import httpx2
    from mcp import Client

T = TypeVar("T")
_refusals: ContextVar[list[HttpError]] = ContextVar("refusals")
"""The 429s that one exchange met. The SDK hides a reply's status, but sends in its caller's context."""


class Options(TargetSettings):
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


class McpTarget(Target):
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
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._closing = anyio.Event()
        self._lock = anyio.Lock()
        self._listing = anyio.Lock()
        self._catalog: Catalog | None = None
        self._limit = RateLimit("the MCP server's", Pace(options.rate))

    async def aclose(self) -> None:
        self._closing.set()
        if self._holder:
            await asyncio.wait([self._holder])

    async def catalog(self) -> Catalog:
        if self._catalog is None:
            async with self._listing:
                self._catalog = self._catalog or await self.ask(_list_tools, self.options.timeout)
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
        try:
            with anyio.fail_after(timeout):
                async with self._lock:
                    client = self._client or await self._start()
                yield client
        except TimeoutError:
            raise FaultError("timeout", f"the MCP server timed out after {timeout:g}s") from None
        except FaultError:
            raise
        except Exception as error:  # The SDK passes on whatever its transport raised.
            if refusals:
                raise refusals[-1] from None
            cause = innermost(error)
            # The next case gets a new connection.
            self._closing.set()
            self._client = None
            raise FaultError(
                "unreachable", f"the MCP server failed: {type(cause).__name__}: {cause}"
            ) from None

    async def _start(self) -> "Client":
        """A task of its own holds the connection, because the SDK must close it where it opened it."""
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        closing = self._closing = anyio.Event()

        async def hold() -> None:
            with tempfile.TemporaryFile("w+", errors="replace") as log:
                try:
                    async with AsyncExitStack() as stack:
                        self._client = await self._open(stack, log)
                        ready.set_result(self._client)
                        await closing.wait()
                except Exception as error:
                    log.seek(0)
                    said = " ".join(log.read().strip().splitlines()[-1:])
                    if not ready.done():
                        ready.set_exception(ConnectionError(f"{innermost(error)} {said}".strip()))

        self._holder = asyncio.create_task(hold())
        try:
            return await ready
        except asyncio.CancelledError:
            self._holder.cancel()
            raise

    async def _open(self, stack: AsyncExitStack, log: Json) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if command := self.options.command:
            server = StdioServerParameters(
                command=command[0], args=command[1:], env=self.options.env, cwd=self._root
            )
            transport = stdio_client(server, errlog=log)
        else:
            headers = {name: value.get_secret_value() for name, value in self.options.headers.items()}
            http = httpx2.AsyncClient(
                headers=headers, timeout=None, event_hooks={"response": [_note_refusal]}
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                self.options.url or "", http_client=http, max_sse_event_size=32 << 20
            )
        # We check results ourselves, so that a wrong one is a failed check and not an exception.
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def _note_refusal(response: "httpx2.Response") -> None:
    if response.status_code == 429:
        refusal = HttpError(
            "http_error", "the MCP server returned HTTP 429", 429, retry_after(response.headers)
        )
        _refusals.get([]).append(refusal)


class _DirectCall:
    """One call of a tool, with no agent in between."""

    def __init__(self, target: McpTarget, case: CaseContext) -> None:
        self._target = target
        self._case = case

    async def advance(self, message: str) -> Trace:
        case = self._case
        return await self._target.ask(self._call, case.timeout, writes=bool(case.write_turns))

    async def _call(self, client: "Client") -> Trace:
        from mcp import MCPError, types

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
            # These two are the server's answer about the call; the rest are the connection's.
            if error.code not in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise
            result = {"content": error.message, "is_error": True, "structured_content": None}
        structured = result["structured_content"]
        # The SDKs wrap a tool's plain text in an object, where a pattern such as ^Error would miss it.
        status = call_status(result["content"], result["is_error"], UserPattern(pattern) if pattern else None)
        failed = status == "error"
        builder.result("call-1", result["content"] if structured is None else structured, failed)
        builder.turn.end("finished", "")
        builder.turn.seconds = round(watch.seconds, 4)
        call.end = call.start + builder.turn.seconds
        trace = builder.build()
        feed.show(trace.turns[0])
        return replace(trace, turns=(replace(trace.turns[0], stall=watch.stall),))


async def _list_tools(client: "Client") -> Catalog:
    listed = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        listed += [tool.model_dump(mode="json", exclude_none=True) for tool in page.tools]
        if not (cursor := page.next_cursor):
            break
    return Catalog(
        {tool["name"]: _entry(tool) for tool in listed}, fingerprint({tool["name"]: tool for tool in listed})
    )


def _hinted_effect(hints: Json) -> Literal["read", "write"] | None:
    if hints.get("read_only_hint"):
        return "read"
    # A tool that says it is not destructive still writes: it only adds.
    if "read_only_hint" in hints or "destructive_hint" in hints:
        return "write"
    return None


def _entry(tool: Json) -> ToolEntry:
    fields = dict(_field_classes([tool.get("input_schema"), tool.get("output_schema")]))
    try:
        return ToolEntry(
            effect=_hinted_effect(tool.get("annotations", {})),
            fields=fields | tool.get("meta", {}).get("tui-eval/fields", {}),
            result_schema=tool.get("output_schema"),
        )
    except ValidationError:
        raise FaultError("bad_reply", f"{tool['name']} declares an unknown field class") from None


def _field_classes(schema: Json) -> Iterator[tuple[str, Json]]:
    for name, part in (
        schema.items() if isinstance(schema, dict) else enumerate(schema) if isinstance(schema, list) else ()
    ):
        if isinstance(part, dict) and "x-field-class" in part:
            yield str(name), part["x-field-class"]
        yield from _field_classes(part)


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return McpTarget(options, root)
