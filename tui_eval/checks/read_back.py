"""What a write left in the database."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.fact_values import same_fact
from tui_eval.checks.golden import no_such_fact
from tui_eval.checks.matcher_mistakes import matcher_mistakes
from tui_eval.checks.matchers import MISSING, Comparer, fill, has_matcher
from tui_eval.checks.mistakes import Known, Mistake, query_mistakes
from tui_eval.checks.outcomes import decided
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_NAMED, Name, Settings
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.values import contrast, shown

_AS_FACTS = Comparer(same_fact)


class ReadBack(Settings):
    """A golden query run after the turn, and the facts that it must find."""

    query_ref: Name
    params: dict[str, Json] = NONE_NAMED
    facts: Annotated[dict[str, Json], Field(min_length=1)]


class StoredData(Check):
    """A query after the turn finds the expected facts."""

    read_back: ReadBack

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for snapshot in context.snapshots:
            if snapshot.read_back:
                for field, value in self.read_back.facts.items():
                    yield _compare(field, fill(value, context.names), snapshot)

    def uses(self) -> Uses:
        return Uses(queries=[self.read_back.query_ref])

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        for field, value in self.read_back.facts.items():
            yield from matcher_mistakes(value, ("read_back", "facts", field))
        yield from query_mistakes(("read_back",), self.read_back.query_ref, self.read_back.params, known)


def _compare(field: str, expected: Json, snapshot: Snapshot) -> CheckResult:
    name = f"read_back.{field}"
    stored = {fact.field: fact.value for fact in snapshot.facts}
    if not stored:
        detail = f"{field} is not stored, expected {shown(expected)}"
        return decided(
            name, _AS_FACTS.fits(expected, MISSING), "read_back_mismatch", detail, expected=expected
        )
    if field not in stored:
        return no_such_fact(name, field, snapshot)
    actual = stored[field]
    differences = list(_AS_FACTS.differences(expected, actual, field))
    holds = not differences
    wanted, got = contrast(expected, actual)
    if holds:
        detail = f"{field} is stored as {shown(actual)}"
    elif has_matcher(expected):
        detail = f"as stored, {'; '.join(differences)}"
    else:
        detail = f"{field} is stored as {got}, expected {wanted}"
    return decided(name, holds, "read_back_mismatch", detail, expected=expected, actual=actual)
