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
from tui_eval.model.trace import Trace, Turn
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target
from tui_eval.targets.live_steps import StepFeed
from tui_eval.traces import Format, TraceError, read_trace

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
    """A saved list of messages may end on any role. Its answer is the last one that was given."""
    turns = list(trace.turns)
    while len(turns) > 1 and replace(turns[-1], user="", steps=()) == _UNANSWERED:
        turns.pop()
    if len(turns) > 1 and not turns[0].user and not any(turns[0].every_call()):
        del turns[0]  # A greeting before the user's first message.
    last_answer = next((turn.answer for turn in reversed(turns) if turn.answer is not None), None)
    if last_answer is None and not trace.tool_executions:
        return trace
    for index, turn in enumerate(turns):
        is_last = turn is turns[-1]
        waiting = is_last and any(call.status == "incomplete" for call in turn.tool_executions)
        if turn.ending == "unfinished" and not waiting:
            answer = last_answer if is_last else None
            turns[index] = replace(turn, ending="finished", answer=answer or "")
    return replace(trace, turns=tuple(turns))


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return Recorded(options, root)
