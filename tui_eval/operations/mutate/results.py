"""What `mutate` found. These records are its JSON."""

from typing import Literal

from tui_eval.model.record import Json, Record

FaultKind = Literal[
    "apology",
    "changed_value",
    "wrong_argument",
    "dropped_call",
    "failed_tool",
    "leaked_id",
    "skipped_approval",
    "wrong_state",
    "wrong_tool",
]


class Fix(Record, frozen=True, kw_only=True, omit_defaults=False):
    """An addition to a scenario, with which the stored trace passes and the faulty one does not."""

    line: str
    """As it is written in the case's file."""
    expects: dict[str, Json]
    turn: int | None
    """The scenario's turn that it belongs in, from 1. None is the scenario itself."""


class Fault(Record, frozen=True, kw_only=True, omit_defaults=False):
    """One planted fault."""

    kind: FaultKind
    what: str
    turn: int | None
    """The trace's turn, from 1. A task has none."""
    fix: Fix | None = None
    note: str | None = None


class CaseResult(Record, frozen=True, kw_only=True, omit_defaults=False):
    """What one case made of the faults that were planted in its trace."""

    case_id: str
    place: str
    caught: list[Fault] = []
    missed: list[Fault] = []
    left_to_judges: list[Fault] = []
    """They passed the checks, and the required judge that would come next was not asked."""
    undecided: list[Fault] = []
    """They ended in an error, which says nothing about the case."""


class Untested(Record, frozen=True, kw_only=True, omit_defaults=False):
    """A case in which no fault was planted."""

    case_id: str
    reason: str
    undecided: bool = False
    """It passed in the run, but its stored trace cannot be checked under today's scenario."""


class Counts(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The planted faults, by what became of them."""

    caught: int
    missed: int
    left_to_judges: int
    undecided: int

    @property
    def planted(self) -> int:
        return self.caught + self.missed + self.left_to_judges + self.undecided


class JudgeSpend(Record, frozen=True, kw_only=True, omit_defaults=False):
    """What the judges were asked."""

    calls: int
    cost: float
    unpriced_calls: int


class MutationReport(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How well a suite notices planted faults."""

    run_id: str
    counts: Counts
    cases: list[CaseResult]
    untested: list[Untested]
    uncovered_tools: list[str]
    judges: JudgeSpend | None
    """None unless they were asked for."""

    @property
    def is_undecided(self) -> bool:
        """Whether "nothing was missed" would claim more than was seen."""
        nothing_planted = not self.counts.planted
        return nothing_planted or bool(self.counts.undecided) or any(each.undecided for each in self.untested)
