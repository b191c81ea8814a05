"""The turns that one `expects` looks at."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from tui_eval.model.paths import find, names_in
from tui_eval.model.record import Json
from tui_eval.model.trace import ToolExecution, Turn, names_tool


class Words(NamedTuple):
    """What messages call the steps."""

    did: str = "called"
    kind: str = "tool"
    step: str = "call"


class Scope:
    def __init__(self, turns: Sequence[Turn], words: Words = Words()) -> None:  # noqa: B008 - immutable
        self.turns = turns
        self.words = words
        self.calls = [call for turn in turns for call in turn.tool_executions]
        self.calls_observed = all(turn.calls_observed for turn in turns)
        self.answer = turns[-1].answer

    @cached_property
    def everything_that_ran(self) -> list[ToolExecution]:
        """With wrappers, abandoned branches and stray results. In a broken turn, only what returned."""
        return [
            call
            for turn in self.turns
            for call in (*turn.tool_executions, *turn.wrappers, *turn.abandoned, *turn.orphan_results)
            if turn.finished or call.status != "incomplete"
        ]

    def _last_calls(self, path: str) -> dict[str, ToolExecution]:
        """Of the tools that the path names."""
        calls = [call for turn in self.turns for call in turn.wrappers] + self.calls
        return {name: call for name in names_in(path) for call in calls if names_tool(name, call.name)}

    def find(self, path: str) -> Json:
        return find(
            path,
            {
                name: {"arguments": call.arguments, "result": call.result, "status": call.status}
                for name, call in self._last_calls(path).items()
            },
        )

    def call_in(self, path: str) -> ToolExecution | None:
        return next(iter(self._last_calls(path).values()), None)

    def blind_spot(self, path: str) -> str | None:
        """What the path needs that the format does not show."""
        names = names_in(path)
        if not self.calls_observed:
            return "every tool call"
        for call in self._last_calls(path).values():
            if "result" in names and not call.result_observed:
                return f"the result of {call.name}"
            if "arguments" in names and not call.arguments_observed:
                return f"the arguments of {call.name}"
        return None
