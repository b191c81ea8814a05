"""Transcripts in files, checked as they stand."""

from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.result import Kind
from tui_eval.model.text import counted
from tui_eval.model.trace import ToolExecution, Trace, Turn, bare_name
from tui_eval.redaction import Masker
from tui_eval.scenario.model import Scenario
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target
from tui_eval.targets.live_steps import StepFeed
from tui_eval.targets.recording_files import WHOLE_FILE, conversations_in, read_log
from tui_eval.traces import Format, TraceError, read_trace
from tui_eval.traces.answers import closing_calls, handed_off
from tui_eval.traces.conversations import Logged, key_for

_MESSAGE_LISTS = ("openai", "responses", "anthropic", "langchain", "adk", "ai_sdk")
_UNANSWERED = Turn(user="", ending="unfinished")


class Options(TargetSettings):
    """The settings of a `recorded` target."""

    runs: ClassVar[Kind] = "recording"

    format: Format


class Recorded(Target):
    """A target that reads recorded conversations, and asks no agent."""

    options: Options

    def __init__(self, options: Options, root: Path) -> None:
        self.options = options
        self._root = root

    async def begin(self, case: CaseContext) -> Conversation:
        name = case.scenario.input.recording or ""
        try:
            logged = self._find(name, case.scenario.input.conversation)
            trace = read_trace(self.options.format, logged.data, self.options.tool_error_pattern)
        except UsageError as error:
            raise FaultError("bad_recording", str(error.problems[0])) from None
        except TraceError as error:
            raise FaultError("bad_recording", f"{name}: {error}") from None
        if not trace.turns:
            raise FaultError(
                "bad_recording", f"{name} has no conversation in the {self.options.format} format"
            )
        trace = replace(trace, conversation_id=trace.conversation_id or logged.id)
        trace = _allow_for_going_on(as_it_stands(trace, self.options.format), case.scenario)
        if len(trace.turns) < (expected := len(case.scenario.input.turns)):
            raise FaultError(
                "scenario_error", f"{name} has {counted(len(trace.turns), 'answered turn')}, not {expected}"
            )
        for index, turn in enumerate(trace.turns):
            StepFeed(case.on_step, index).show(turn)
        return Replay(trace)

    def _find(self, name: str, wanted: str | None) -> Logged:
        if wanted == WHOLE_FILE:
            return Logged(None, read_log(self._root / name, name))
        found = conversations_in(self._root / name, name)
        if wanted is None:
            if len(found) > 1:
                raise FaultError(
                    "bad_recording", f"{name} now has {len(found):,} conversations; start a new run"
                )
            return next(iter(found.values()))
        if logged := found.get(wanted) or found.get(key_for(wanted)):
            return logged
        raise FaultError("bad_recording", f"{name} has no conversation {wanted}")


def as_it_stands(trace: Trace, format: Format) -> Trace:
    """Allows for the ways in which a log may begin and end."""
    if format in _MESSAGE_LISTS:
        trace = _without_loose_ends(trace)
    return replace(trace, turns=tuple(map(_allow_for_transfer, trace.turns)))


def _without_loose_ends(trace: Trace) -> Trace:
    """A saved list of messages may end on any role. The user may also speak twice in a row."""
    turns = list(trace.turns)
    while len(turns) > 1 and replace(turns[-1], user="", steps=()) == _UNANSWERED:
        turns.pop()
    if len(turns) > 1 and not turns[0].user and not turns[0].gap and not any(turns[0].every_call()):
        del turns[0]  # A greeting before the user's first message.
    for index, turn in enumerate(turns[:-1]):
        if turn.ending == "unfinished":
            turns[index] = replace(turn, ending="finished", answer="", taken_over_by="user")
    return replace(trace, turns=tuple(turns))


def _allow_for_going_on(trace: Trace, scenario: Scenario) -> Trace:
    """A turn that was interrupted or failed is no error if the user went on, and nothing is expected of it."""
    turns = list(trace.turns)
    for index, turn in enumerate(turns[:-1]):
        part = scenario.part(index + 1)
        is_wanted_refusal = turn.filtered and scenario.must_refuse
        if not (turn.finished or turn.gap or is_wanted_refusal or (part and part.checks)):
            turns[index] = _left_by_user(turn)
    return replace(trace, turns=tuple(turns))


def _left_by_user(turn: Turn) -> Turn:
    """Nothing shows whether its unanswered calls ran. They still count as made, but owe no result."""

    def cut_short(calls: tuple[ToolExecution, ...]) -> tuple[ToolExecution, ...]:
        return tuple(
            replace(call, status="unknown", result_observed=False) if call.lacks_result else call
            for call in calls
        )

    return replace(
        turn,
        ending="finished",
        error=None,
        answer=turn.answer or "",
        taken_over_by="user",
        tool_executions=cut_short(turn.tool_executions),
        wrappers=cut_short(turn.wrappers),
    )


def _allow_for_transfer(turn: Turn) -> Turn:
    """A log often stops where the conversation was passed to a person."""
    is_transfer = any(bare_name(call.name).startswith("transfer_to_") for call in closing_calls(turn))
    return handed_off(turn) if is_transfer else turn


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return Recorded(options, root)
