"""Golden facts, and whether a tool said the same."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import model_validator

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.fact_values import same_fact
from tui_eval.checks.mistakes import Known, Mistake, query_mistakes
from tui_eval.checks.outcomes import decided, failed, unusable
from tui_eval.checks.stated_calls import calls_to_read
from tui_eval.model.paths import find, is_missing, names_in
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, NONE_NAMED, JsonPath, Name, OneOrMore, Settings, Text
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.structure import Code, ValueOf
from tui_eval.model.values import contrast, shown


class FactEntry(Settings):
    """One fact of a fixture."""

    id: Name | None = None
    field: Name
    value: Annotated[Json, ValueOf("field")]


class Golden(Check):
    """What is true of the business when the agent is asked. It is written under `golden`."""

    provider: Literal["fixture", "db_query"]
    facts: list[FactEntry] = NONE_LISTED
    ref: Name | None = None
    """A fixture file in golden/. Loading copies its content into the scenario."""
    query_ref: Name | None = None
    params: dict[str, Json] = NONE_NAMED
    answer_requirements: OneOrMore[Text] = NONE_LISTED
    compare: dict[Code, JsonPath] = NONE_NAMED
    """Fact field to the path where a tool should have said the same."""

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if self.provider == "db_query" and not self.query_ref:
            raise ValueError("db_query needs a query; add query_ref")
        foreign = ("facts", "ref") if self.provider == "db_query" else ("query_ref", "params")
        if key := next((key for key in foreign if getattr(self, key)), None):
            raise ValueError(f"provider {self.provider} takes no {key}; remove it")
        return self

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for snapshot in context.snapshots:
            if not snapshot.read_back:
                for field, path in self.compare.items():
                    yield _compare(field, path, snapshot, context)

    def can_fail(self) -> bool:
        return bool(self.compare)

    def can_show_refusal(self) -> bool:
        return False

    def uses(self) -> Uses:
        return Uses(paths=list(self.compare.values()), queries=[self.query_ref] if self.query_ref else [])

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        if self.query_ref:
            yield from query_mistakes((), self.query_ref, self.params, known)
            return
        fields = [fact.field for fact in self.facts]
        for field in self.compare:
            if field not in fields:
                what = f"the fixture has no fact {field}."
                yield Mistake(("compare", field), what, "Add it under facts.", misspelt=field, choices=fields)


def no_such_fact(name: str, field: str, snapshot: Snapshot) -> CheckResult:
    known = ", ".join(dict.fromkeys(fact.field for fact in snapshot.facts)) or "none"
    return unusable(name, f"{snapshot.query_ref or 'the fixture'} has no fact {field}; it has: {known}")


def _compare(field: str, path: str, snapshot: Snapshot, context: Context) -> CheckResult:
    scope = context.scope
    name = f"golden.{field}"
    facts = [fact.value for fact in snapshot.facts if fact.field == field]
    if not facts:
        return no_such_fact(name, field, snapshot)
    if obstacle := scope.obstacle(name, path):
        return obstacle
    golden = facts[0] if len(facts) == 1 else facts
    calls = calls_to_read(names_in(path)[0], context)
    calls = [call for call in calls if call.status != "error"] or calls
    readings = [scope.data_for(path, call) for call in reversed(calls)] or [scope.data_for(path)]
    results = [
        scope.attributed(path, _compare_one(field, path, golden, data, scope.tool_in(path)))
        for data in readings
    ]
    return next((result for result in results if result.status == "passed"), results[0])


def _compare_one(field: str, path: str, golden: Json, data: Json, tool: str | None) -> CheckResult:
    name = f"golden.{field}"
    said = find(path, data)
    source = "tool returned" if tool else "the answer has"
    evidence = {"expected": golden, "actual": said, "tool": tool}
    if is_missing(path, data):
        detail = f"{field}: {source} nothing at {path}, golden has {shown(golden)}"
        return failed(name, "golden_mismatch", detail, **evidence)
    wanted, got = contrast(golden, said)
    holds = same_fact(golden, said)
    ending = "as golden has" if holds else f"golden has {wanted}"
    return decided(name, holds, "golden_mismatch", f"{field}: {source} {got}, {ending}", **evidence)
