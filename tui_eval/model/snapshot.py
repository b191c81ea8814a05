"""Golden facts: what was true of the business when the agent was asked."""

from typing import Annotated, Literal

from tui_eval.model.record import Json, Record, fingerprint
from tui_eval.model.structure import ValueOf


class Fact(Record, frozen=True, kw_only=True):
    """One golden fact: a field and its true value."""

    id: str
    field: str
    value: Annotated[Json, ValueOf("field")]


class Snapshot(Record, frozen=True, kw_only=True):
    """The golden facts for a scenario or a turn, and where and when they were read."""

    source: Literal["fixture", "db_query"]
    generated_at: str
    query_ref: str | None = None
    scope: dict[str, Json] = {}
    params: dict[str, Json] = {}
    facts: tuple[Fact, ...] = ()
    answer_requirements: tuple[str, ...] = ()
    turn: int | None = None
    """The turn it belongs to, from 1; None for the scenario's own."""
    read_back: bool = False
    """Taken after the turn, to see what a write left behind."""

    @property
    def id(self) -> str:
        """The same for the same facts, whenever they were read and in whatever order of fields."""
        by_field = sorted(self.facts, key=lambda fact: fact.field)
        return f"golden-{fingerprint([(fact.field, fact.value) for fact in by_field])}"
