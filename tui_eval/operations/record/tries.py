"""Several tries of one conversation, turn by turn, with what is known around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from tui_eval.checks.effects import effect_of, effect_of_call
from tui_eval.checks.search import find_text
from tui_eval.model.config import Config
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolExecution, Trace, Turn
from tui_eval.operations.record.values import CALENDAR_DAY, DATE, ResultValue, result_values
from tui_eval.redaction import MARK, Masker
from tui_eval.suite.workspace import Workspace

_RELATIVE_DAY = re.compile(r"\b(?:today|tomorrow|yesterday|tonight)\b|[今明昨][天日]", re.IGNORECASE)
_MOST_PLACES = 50


@dataclass(frozen=True)
class Surroundings:
    """What a scenario depends on besides the traces."""

    config: Config
    masker: Masker
    """It knows the workspace's credentials."""
    sandbox: bool = False
    """Whether the target that will run the scenario is safe to write to."""
    today: str | None = None
    """The date on which the conversation was held. Without it, no date becomes `${today}`."""
    live_data: bool = False
    """Whether the tools' data is known to change, so that an answer is held only to its own results."""
    captures: frozenset[str] = frozenset()
    """The names that other captures already have."""

    @classmethod
    def of(cls, workspace: Workspace, *, sandbox: bool, today: str | None) -> Self:
        workspace.check_sections()  # This teaches the masker every credential.
        return cls(workspace.config, workspace.masker, sandbox, today if workspace.config.timezone else None)


@dataclass
class TurnTries:
    """One turn of a conversation, as each try had it."""

    traces: Sequence[Trace]
    index: int
    around: Surroundings
    earlier: Sequence["TurnTries"]
    captures: dict[str, str] = field(default_factory=dict)
    """The paths that this turn must capture, by name. Later turns add to them."""

    @cached_property
    def turns(self) -> list[Turn]:
        return [trace.turns[self.index] for trace in self.traces]

    @cached_property
    def asked(self) -> str:
        """All that the user has said by now."""
        return "\n".join(turn.user for turn in self.traces[0].turns[: self.index + 1])

    def user_said(self, text: str) -> bool:
        return bool(text.strip()) and find_text(text, self.asked) is not None

    @cached_property
    def has_live_data(self) -> bool:
        """Whether tomorrow's results will be others, as they are for a question about "today"."""
        if self.around.live_data or any(turn.has_live_data for turn in self.earlier[-1:]):
            return True
        sent = as_text([call.arguments for call in self.turns[0].tool_executions])
        if DATE.search(sent) and not CALENDAR_DAY.search(self.asked):
            return True
        return bool(_RELATIVE_DAY.search(self.turns[0].user))

    @cached_property
    def undeclared_handoffs(self) -> list[str]:
        """Handoffs that are named like writes. A turn that expected one would be held back."""
        names = (call.name for turn in self.turns for call in turn.tool_executions if call.handoff)
        catalog = self.around.config.tools
        return [name for name in dict.fromkeys(names) if effect_of(name, catalog) == "guessed_write"]

    def may_be_expected(self, call: ToolExecution) -> bool:
        return not (self.is_unconfirmed_write(call) or call.name in self.undeclared_handoffs)

    def is_unconfirmed_write(self, call: ToolExecution) -> bool:
        """A person who approved a call has confirmed it."""
        waited = self.earlier[-1].turns[0].pending if self.earlier else []
        if self.turns[0].decision == "approved" and any(call.name == each.name for each in waited):
            return False
        return effect_of_call(call, self.around.config.tools) != "read"

    def capture(
        self, texts: Sequence[str], before: Sequence[ToolExecution] = (), only: ResultValue | None = None
    ) -> str | None:
        """A placeholder for a value that each try took from the same place in a result, if there is one.

        `texts` has the value of each try. If it is an argument, `before` has the call that was given it.
        `only` is the place to use, where the value may be in several places.
        """
        for source in (*self.earlier, self):
            users = before if source is self else ()
            places = [
                self._by_path(each.get(text, [])) for each, text in zip(source._places, texts, strict=True)
            ]
            for path, value in places[0].items():
                if only and (only.call.name, only.keys) != (value.call.name, value.keys):
                    continue
                found = [each.get(path) for each in places]
                if all(found) and all(map(_came_before, found, users, source.turns)):
                    return f"${{capture.{self._name_for(value, source)}}}"
        return None

    def _by_path(self, values: Sequence[ResultValue]) -> dict[str, ResultValue]:
        reachable = (value.by_what_was_said(self.user_said) for value in values[:_MOST_PLACES])
        return {value.path: value for value in reachable if MARK not in value.path and "${" not in value.path}

    @cached_property
    def _places(self) -> list[dict[str, list[ResultValue]]]:
        """For each try, the values that a path can reach, by their text."""
        tries = []
        for turn in self.turns:
            last_calls = {call.name: call for call in turn.tool_executions}.values()
            # A path into a write's result would make the write expected.
            readable = [call for call in last_calls if self.may_be_expected(call)]
            places: dict[str, list[ResultValue]] = {}
            for value in result_values(readable):
                if value.whole:
                    places.setdefault(value.text, []).append(value)
            tries.append(places)
        return tries

    def _name_for(self, value: ResultValue, source: "TurnTries") -> str:
        for name, path in source.captures.items():
            if path == value.path:
                return name
        taken = {name for turn in (*self.earlier, self) for name in turn.captures} | self.around.captures
        stem = re.sub(r"\W+", "_", value.field, flags=re.ASCII).strip("_0123456789") or "value"
        name = stem
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        source.captures[name] = value.path
        return name


def _came_before(value: ResultValue | None, call: ToolExecution, turn: Turn) -> bool:
    order = list(map(id, (*turn.tool_executions, *turn.not_run)))
    if value is None or value.call.requested_with(call):
        return False
    return order.index(id(value.call)) < order.index(id(call))
