"""A function in the workspace as the agent."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace
from pydantic import Field

from tui_eval.importing import import_file
from tui_eval.lag import Stopwatch, distorts
from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError, UsageError, described
from tui_eval.model.record import Json
from tui_eval.model.trace import Trace, Turn
from tui_eval.model.values import parse_json
from tui_eval.rate_limit import Pace
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Target
from tui_eval.targets.continuity import require_tied_call
from tui_eval.targets.live_steps import StepFeed
from tui_eval.targets.python_crowd import Crowd
from tui_eval.targets.python_errors import cause_of
from tui_eval.targets.turns import LiveTurns, as_one_turn, chat_history
from tui_eval.traces import Format, TraceError, read_trace

_OFFERED = ("message", "messages", "transcript", "session", "case_id")


class Options(TargetSettings):
    """The settings of a `python` target."""

    function: Annotated[str, Field(pattern=r"^.+:\w+$")]
    """`FILE.py:NAME`. It may take any of message, messages, transcript, session and case_id."""
    format: Format = "openai"
    remembers: bool = False
    """True if the agent ties a case's turns together without being sent a session or the history."""


class PythonTarget(Target):
    """An agent that is a Python function in the workspace."""

    options: Options

    def __init__(self, options: Options, root: Path) -> None:
        self.options = options
        file, _, name = options.function.rpartition(":")
        file = file if file.endswith(".py") else f"{file.replace('.', '/')}.py"
        function = getattr(import_file(root / file, file), name, None)
        if not callable(function):
            raise UsageError(f"{file} has no function {name}.", "Check `function` in the target.")
        self._function: Callable[..., Json] = function
        self.pace = Pace(options.rate)
        self._crowd = Crowd()
        self.parameters = _parameters(function, options.function)

    async def begin(self, case: CaseContext) -> Conversation:
        return _Conversation(self, case)

    async def call(self, offered: dict[str, Json], timeout: float) -> tuple[Json, float, float]:
        """Returns what the function returned, its seconds, and how many of them other cases may have caused."""
        call = partial(
            self._function, **{parameter: offered[name] for parameter, name in self.parameters.items()}
        )
        title = self.options.function
        ending, held_up = await self._crowd.call(call, timeout)
        if ending is None and distorts(held_up, timeout):
            raise FaultError(
                "runner_stalled", f"{title} timed out while other cases kept the interpreter busy"
            )
        if ending is None:
            raise FaultError("timeout", f"{title} timed out after {timeout:g}s")
        if ending.raised is not None:
            detail = f"{title} raised {described(ending.raised)}"
            if ending.on_spare_loop and isinstance(ending.raised, RuntimeError):
                # This is what a client raises when it is bound to the loop that was left behind.
                raise FaultError("timeout", f"{detail}, after another case blocked its event loop")
            raise FaultError(cause_of(ending.raised), detail)
        try:
            # A copy, as plain data: the function may keep its list and add to it.
            copy = parse_json(msgspec.json.encode(ending.returned, enc_hook=_as_data).decode())
        except Exception as error:
            raise FaultError(
                "bad_reply", f"{title} returned a value that cannot be stored as JSON ({described(error)})"
            ) from None
        return copy, ending.seconds, held_up


class _Conversation:
    """One case's conversation with the function."""

    def __init__(self, target: PythonTarget, case: CaseContext) -> None:
        self._target = target
        self._case = case
        self._live = LiveTurns()

    async def advance(self, message: str) -> Trace:
        options = self._target.options
        case = self._case
        if self._live.turns and not options.remembers:
            require_tied_call(self._target.parameters.values(), options.function)
        takes_history = not {"messages", "transcript"}.isdisjoint(self._target.parameters.values())
        earlier = self._live.turns if takes_history else ()
        offered = {"message": message, "session": case.idempotency_key[:32], "case_id": case.scenario.id}
        await self._target.pace.wait()
        with Stopwatch() as watch:
            returned, seconds, held_up = await self._target.call(
                offered | chat_history(earlier, message), case.timeout
            )
        try:
            trace = self._read(message, returned)
        except TraceError as error:
            raise FaultError("bad_reply", f"{options.function} returned {error}") from None
        feed = StepFeed(case.on_step, len(self._live.turns))
        turn = as_one_turn(self._live.after(message, trace), message, seconds)
        feed.show(self._live.add(replace(turn, stall=round(min(max(watch.long_stall, held_up), seconds), 4))))
        return replace(trace, turns=self._live.turns)

    def _read(self, message: str, returned: Json) -> Trace:
        if isinstance(returned, str | None):
            return Trace(turns=(Turn(user=message, answer=returned or "", calls_observed=False),))
        options = self._target.options
        trace = read_trace(options.format, returned, options.tool_error_pattern)
        if not trace.turns:
            raise TraceError("no messages")
        return trace


def _parameters(function: Callable[..., Json], title: str) -> dict[str, str]:
    """What to pass to each parameter. A first one with a name of its own gets the message."""
    wanted: dict[str, str] = {}
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            wanted |= {each: each for each in _OFFERED}
        elif name in _OFFERED or index == 0:
            wanted[name] = name if name in _OFFERED else "message"
        elif parameter.default is parameter.empty:
            raise UsageError(
                f"{title} has the parameter {name}, which tui-eval cannot supply.",
                f"It may take: {', '.join(_OFFERED)}.",
            )
    return wanted


def _as_data(value: Json) -> Json:
    """The provider SDKs return pydantic objects."""
    return value.model_dump(mode="json", by_alias=True)


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return PythonTarget(options, root)
