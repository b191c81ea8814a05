"""A trace with one planted fault, and the passing trace that it is made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from tui_eval.checks.search import find_text
from tui_eval.model.config import Config
from tui_eval.model.exchanges import exchange_number, exchanges
from tui_eval.model.record import Json
from tui_eval.model.result import Evidence
from tui_eval.model.substitution import KeyPath, as_text
from tui_eval.model.trace import ToolExecution, Trace
from tui_eval.operations.mutate.additions import Addition
from tui_eval.operations.mutate.results import FaultKind
from tui_eval.operations.record.values import (
    ResultValue,
    is_number,
    leaves,
    result_values,
    values_from_results,
)
from tui_eval.redaction import MARK, MASKED
from tui_eval.scenario.model import Scenario


@dataclass(frozen=True)
class Mutant:
    """A trace in which one thing has gone wrong."""

    kind: FaultKind
    what: str
    trace: Trace
    turn: int | None
    """The index of the turn that holds the fault. A task has none."""
    additions: Sequence[Addition]
    """What might make the case notice, best first. None of it has been tried."""
    note: str | None = None
    """What to know before taking the fix."""

    @property
    def is_in_answer(self) -> bool:
        return self.kind in ("apology", "changed_value", "leaked_id")


@dataclass
class Original:
    """A passing case with its masked evidence."""

    scenario: Scenario
    evidence: Evidence
    trace: Trace
    config: Config

    @cached_property
    def given(self) -> dict[str, list[ResultValue]]:
        """Each value that a tool gave, with every place where it stands, in order."""
        places: dict[str, list[ResultValue]] = {}
        for value in result_values(self.trace.tool_executions):
            if value.text and MARK not in value.text:
                places.setdefault(value.text, []).append(value)
        return places

    @cached_property
    def quoted(self) -> dict[int, dict[str, ResultValue | None]]:
        """By turn, its answer's values that came from a tool or else are golden facts. Numbers come first."""
        return {index: self._quoted_in(index) for index in self.answered_turns}

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(call): position for position, call in enumerate(self.trace.tool_executions)}

    def comes_before(self, call: ToolExecution, other: ToolExecution) -> bool:
        return self._positions[id(call)] < self._positions[id(other)]

    def suppliers(self, text: str) -> list[ResultValue]:
        """Where a value was given by a call that did not merely echo its own argument."""
        return [each for each in self.given.get(text, ()) if text not in self._arguments[id(each.call)]]

    @cached_property
    def _arguments(self) -> dict[int, set[str]]:
        calls = self.trace.tool_executions
        return {id(call): {as_text(value) for _, value in plain_values(call.arguments)} for call in calls}

    def calls_until(self, index: int) -> list[ToolExecution]:
        return [call for turn in self.trace.turns[: index + 1] for call in turn.tool_executions]

    def _quoted_in(self, index: int) -> dict[str, ResultValue | None]:
        """An answer need not repeat what the user said, so those values are left out."""
        answer = self.trace.turns[index].answer or ""
        quoted: dict[str, ResultValue | None] = {}
        for value in values_from_results(answer, self.calls_until(index)[::-1]):
            quoted.setdefault(value.text, value)
        for fact in self._facts_for(index):
            if find_text(fact, MASKED.sub(" ", answer)):
                quoted.setdefault(fact, None)
        texts = [text for text in quoted if not self.user_said(text, index)]
        return {text: quoted[text] for text in sorted(texts, key=is_number, reverse=True)}

    def _facts_for(self, index: int) -> Iterator[str]:
        owners = [exchange_number(self.trace.turns, index + 1), None]
        if index < len(self.trace.turns) - 1:
            owners.remove(None)
        for snapshot in self.evidence.snapshots:
            if snapshot.turn in owners and not snapshot.read_back:
                yield from (
                    as_text(value) for _, value in plain_values([fact.value for fact in snapshot.facts])
                )

    @cached_property
    def answered_turns(self) -> list[int]:
        """The turns whose answers end an exchange."""
        turns = self.trace.turns
        closing = [exchange[-1] for exchange in exchanges(turns)]
        return [index for index in closing if turns[index].owes_answer and turns[index].answer]

    def user_said(self, text: str, index: int) -> bool:
        return any(find_text(text, turn.user) for turn in self.trace.turns[: index + 1])

    def with_turn(self, index: int, **changes: Any) -> Trace:
        turns = list(self.trace.turns)
        turns[index] = replace(turns[index], **changes)
        return replace(self.trace, turns=tuple(turns))

    def own_turn(self, index: int) -> int | None:
        """The scenario's turn in which a rule about this turn belongs. None is the scenario itself."""
        if self.scenario.input.user or len(exchanges(self.trace.turns)) == 1:
            return None
        return exchange_number(self.trace.turns, index + 1)

    def placed(self, index: int, *choices: dict[str, Json]) -> list[Addition]:
        """Each choice in the turn's own `expects`, and then in the scenario's."""
        places = dict.fromkeys((self.own_turn(index), None))
        return [Addition(place, expects) for expects in choices for place in places]


def plain_values(data: Json) -> Iterator[tuple[KeyPath, Json]]:
    """Each text and number in the data, apart from those that are blank or masked."""
    for keys, value in leaves(data, ()):
        if as_text(value).strip() and MARK not in as_text(value):
            yield keys, value
