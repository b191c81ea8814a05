"""A trace with one planted fault, and the passing trace that it is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from tui_eval.checks.search import find_text
from tui_eval.model.config import Config
from tui_eval.model.exchanges import exchange_number, exchanges
from tui_eval.model.record import Json
from tui_eval.model.result import Evidence
from tui_eval.model.trace import Trace
from tui_eval.operations.mutate.additions import Addition
from tui_eval.operations.mutate.results import FaultKind
from tui_eval.operations.mutate.sources import Source, sources_in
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
    def sources(self) -> list[Source]:
        """Every plain value that a tool gave."""
        return list(sources_in(self.trace.turns))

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
        written = len(self.scenario.input.turns)
        number = exchange_number(self.trace.turns, index + 1)
        if number > written or len(exchanges(self.trace.turns)) == 1:
            return None
        return number

    def placed(self, index: int, *choices: dict[str, Json]) -> list[Addition]:
        """Each choice in the turn's own `expects`, and then in the scenario's."""
        places = dict.fromkeys((self.own_turn(index), None))
        return [Addition(place, expects) for expects in choices for place in places]
