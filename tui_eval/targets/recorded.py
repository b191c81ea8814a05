"""Transcripts in files, checked as they stand."""

from pathlib import Path
from typing import ClassVar

from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.files import json_document, read_text
from tui_eval.model.result import Kind
from tui_eval.model.text import counted
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target
from tui_eval.traces import Format, TraceError, read_trace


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
            data = json_document(read_text(self._root / name, name), name)
            trace = read_trace(self.options.format, data, self.options.tool_error_pattern)
        except UsageError as error:
            raise FaultError("bad_recording", str(error.problems[0])) from None
        except TraceError as error:
            raise FaultError("bad_recording", f"{name}: {error}") from None
        if not trace.turns:
            raise FaultError(
                "bad_recording", f"{name} has no conversation in the {self.options.format} format"
            )
        if len(trace.turns) < (expected := len(case.scenario.input.turns)):
            raise FaultError(
                "scenario_error", f"{name} has {counted(len(trace.turns), 'turn')}, not {expected}"
            )
        return Replay(trace)


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return Recorded(options, root)
