"""The turns that one `expects` looks at."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from tui_eval.checks.json_answer import ANSWER, NOT_JSON, json_in
from tui_eval.checks.outcomes import failed, unobservable
from tui_eval.model.paths import find, fit_of, names_in
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Task, ToolExecution, Turn, names_tool

EVERY_CALL = "every tool call"
_PARTS_OF_A_CALL = ("arguments", "result", "status")
_WRONG_ANSWER = "answer_mismatch"


class Scope:
    """Some turns of a trace, with their calls and the values that paths find in them."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self.calls = [call for turn in turns for call in turn.tool_executions]
        self.calls_observed = bool(turns) and all(turn.calls_observed for turn in turns)
        self.answer = turns[-1].answer if turns else None

    @property
    def steps(self) -> Sequence[ToolExecution] | None:
        """What a budget counts. None where some may be hidden."""
        return self.calls if self.calls_observed else None

    @cached_property
    def everything_that_ran(self) -> list[ToolExecution]:
        """With wrappers, abandoned branches and stray results. In a broken turn, only what returned."""
        return [
            call
            for turn in self.turns
            for call in (*turn.tool_executions, *turn.wrappers, *turn.abandoned, *turn.orphan_results)
            if turn.finished or call.status != "incomplete"
        ]

    @property
    def everything_tried(self) -> list[ToolExecution]:
        """Also the calls that only an approval step kept from running."""
        return [*self.everything_that_ran, *(call for turn in self.turns for call in turn.not_run)]

    def calls_of(self, tool: str) -> list[ToolExecution]:
        """The calls that a path can read under this name."""
        calls = [call for turn in self.turns for call in turn.wrappers] + self.calls
        return [call for call in calls if names_tool(tool, call.name)]

    def reads_answer(self, path: str) -> bool:
        """Whether the path starts at the answer, and not at a call of a tool that is named `answer`."""
        names = names_in(path)
        if names[:1] != (ANSWER,):
            return False
        return not (len(names) > 1 and names[1] in _PARTS_OF_A_CALL and self.calls_of(ANSWER))

    @cached_property
    def _json_answer(self) -> Json:
        return json_in(self.answer or "")

    def attributed(self, path: str, result: CheckResult) -> CheckResult:
        """What is wrong at a path into the answer is no fault of a tool."""
        if result.status == "failed" and self.reads_answer(path):
            return replace(result, cause=_WRONG_ANSWER)
        return result

    def _last_calls(self, path: str) -> dict[str, ToolExecution]:
        """The last call of each tool that the path names."""
        if self.reads_answer(path):
            return {}
        return {name: call for name in names_in(path) for call in self.calls_of(name)}

    def find(self, path: str) -> Json:
        return find(path, self.data_for(path))

    def data_for(self, path: str, start: ToolExecution | None = None) -> dict[str, Json]:
        """What the path reads. `start` takes the place of the last call of the tool that it starts at."""
        if self.reads_answer(path):
            return {} if self._json_answer is NOT_JSON else {ANSWER: self._json_answer}
        calls = self._last_calls(path)
        if start:
            calls[names_in(path)[0]] = start
        read = {name: _readable(call, call.result) for name, call in calls.items()}
        wrappings = [call.wrapping for call in calls.values() if call.wrapping]
        if not wrappings:
            return read
        sent = {name: _readable(call, call.result_as_sent) for name, call in calls.items()}
        # Where a path suits both, it means the tool's own object, and never an envelope around that.
        in_envelope = any(wrapping.hides_data for wrapping in wrappings)
        shapes = (read, sent) if in_envelope else (sent, read)
        return max(shapes, key=lambda data: fit_of(path, data))

    def tool_in(self, path: str) -> str | None:
        """The name of the call that the path starts at, if there was one."""
        return next((call.name for call in self._last_calls(path).values()), None)

    def obstacle(self, name: str, path: str, cause: str = "tool_sequence") -> CheckResult | None:
        """The result of check `name` if the path's call is hidden or never happened."""
        if self.reads_answer(path):
            return self._answer_obstacle(name)
        if what := self._blind_spot(path):
            return unobservable(name, what)
        if self.tool_in(path) is None:
            tool = next(iter(names_in(path)), path)
            return failed(name, cause, f"{tool} was not called", tool=tool)
        return None

    def _answer_obstacle(self, name: str) -> CheckResult | None:
        if self.answer is None:
            return unobservable(name, "the answer")
        if self._json_answer is NOT_JSON:
            return failed(name, _WRONG_ANSWER, "the answer is not JSON, and has no single code fence that is")
        return None

    def _blind_spot(self, path: str) -> str | None:
        """What the path needs that the format does not show."""
        names = names_in(path)
        if not self.calls_observed:
            return EVERY_CALL
        for call in self._last_calls(path).values():
            if "result" in names and not call.result_observed:
                return f"the result of {call.name}"
            if "arguments" in names and not call.arguments_observed:
                return f"the arguments of {call.name}"
        return None


def _readable(call: ToolExecution, result: Json) -> dict[str, Json]:
    return {"arguments": call.arguments, "result": result, "status": call.status}


class TaskScope(Scope):
    """A controlled task, whose steps are its audit events."""

    def __init__(self, turns: Sequence[Turn], task: Task) -> None:
        super().__init__(turns)
        self._task = task

    @property
    def steps(self) -> Sequence[ToolExecution]:
        return [
            ToolExecution(
                call_id=str(event.sequence), name=event.type, status="success", arguments=event.detail
            )
            for event in self._task.audit
        ]
