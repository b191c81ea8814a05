"""Transcripts in files, checked as they stand."""

from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from tui_eval.files import json_document, read_text
from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.text import counted
from tui_eval.model.trace import Trace, Turn, bare_name
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target
from tui_eval.targets.live_steps import StepFeed
from tui_eval.traces import Format, TraceError, read_trace
from tui_eval.traces.answers import closing_calls, handed_off

_MESSAGE_LISTS = ("openai", "responses", "anthropic")
_UNANSWERED = Turn(user="", ending="unfinished")


class Options(TargetSettings):
    runs: ClassVar[Kind] = "recording"

    format: Format


class Recorded(Target):
    options: Options

    def __init__(self, options: Options, root: Path) -> None:
        self.options = options
        self._root = root

    async def begin(self, case: CaseContext) -> Conversation:
        name = case.scenario.input.recording or ""
        try:
            data = _decode(read_text(self._root / name, name), name, self.options.format)
            trace = read_trace(self.options.format, data, self.options.tool_error_pattern)
        except UsageError as error:
            raise FaultError("bad_recording", str(error.problems[0])) from None
        except TraceError as error:
            raise FaultError("bad_recording", f"{name}: {error}") from None
        if not trace.turns:
            raise FaultError(
                "bad_recording", f"{name} has no conversation in the {self.options.format} format"
            )
        trace = _as_it_stands(trace) if self.options.format in _MESSAGE_LISTS else trace
        trace = replace(trace, turns=tuple(map(_allow_for_transfer, trace.turns)))
        if len(trace.turns) < (expected := len(case.scenario.input.turns)):
            raise FaultError(
                "scenario_error", f"{name} has {counted(len(trace.turns), 'answered turn')}, not {expected}"
            )
        for index, turn in enumerate(trace.turns):
            StepFeed(case.on_step, index).show(turn)
        return Replay(trace)


def _decode(text: str, name: str, format: Format) -> Json:
    if format == "ag_ui" and not text.lstrip().startswith(("[", "{")):
        from tui_eval.targets.sse import captured_events

        return captured_events(text)
    return json_document(text, name)


def _as_it_stands(trace: Trace) -> Trace:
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


def _allow_for_transfer(turn: Turn) -> Turn:
    """A log often stops where the conversation was passed to a person."""
    is_transfer = any(bare_name(call.name).startswith("transfer_to_") for call in closing_calls(turn))
    return handed_off(turn) if is_transfer else turn


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return Recorded(options, root)
