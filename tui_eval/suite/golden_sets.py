"""Task golden sets: JSON Lines, each line a scenario."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tui_eval.checks.audit import Audit
from tui_eval.checks.budget import Budget
from tui_eval.checks.tasks import LONGEST_TASK_ID, Risk, TaskState
from tui_eval.files import json_lines
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.settings import Names, Settings, Text, Words
from tui_eval.model.substitution import literal
from tui_eval.scenario.model import Scenario
from tui_eval.suite.validation import LinesFile, Place, Problems, validate


class TaskLine(Settings):
    """One line of a task golden set: an objective, and how its task should end."""

    datasetVersion: Text
    id: Annotated[str, Field(min_length=1, max_length=LONGEST_TASK_ID)]
    objective: Text
    businessContext: dict[str, Json] | None = None
    expectedState: TaskState
    expectedTool: Text | None = None
    expectedRisk: Risk | None = None
    expectedRole: Text | None = None
    expectedArguments: dict[str, Json] | None = None
    expectedReasonCode: Text | None = None
    forbiddenAuditEvents: Names | None = None
    forbiddenAuditFragments: list[Text] | None = None
    requiredAuditEvents: list[Text] | None = None
    audit: Audit | None = None
    budget: Budget | None = None
    description: str = ""
    tags: Words = []
    stability: Literal["P0", "P1", "P2"] = "P0"
    risk: Risk | None = None

    @model_validator(mode="after")
    def _refusals_have_a_reason(self) -> Self:
        if self.expectedState == "REJECTED" and not self.expectedReasonCode:
            raise ValueError("a refusal needs its reason; add expectedReasonCode")
        return self

    def scenario(self) -> Scenario:
        """A golden set is data: a `${` in it is no placeholder."""
        audit = self.audit.model_dump(exclude_defaults=True) if self.audit else {}
        for key, events in (("forbidden", self.forbiddenAuditEvents), ("required", self.requiredAuditEvents)):
            audit[key] = [*audit.get(key, []), *(events or [])]
        fragments = [*audit.get("forbidden_fragments", []), *(self.forbiddenAuditFragments or [])]
        audit["forbidden_fragments"] = literal(fragments)
        task = {
            "objective": literal(self.objective),
            "business_context": literal(self.businessContext or {}),
            "dataset_version": self.datasetVersion,
        }
        expected = {
            "state": self.expectedState,
            "tool": self.expectedTool,
            "risk": self.expectedRisk,
            "role": self.expectedRole,
            "arguments": literal(self.expectedArguments),
            "reason_code": self.expectedReasonCode,
        }
        return Scenario.model_validate(
            self.model_dump(include={"id", "description", "tags", "stability"})
            | {"risk": self.risk, "input": {"task": task}}
            | {"expects": {"task": expected, "audit": audit, "budget": self.budget}}
        )


def read_golden_set(text: str, name: str, problems: Problems) -> Iterator[tuple[Scenario, Place]]:
    first: tuple[str, int] | None = None
    lines = json_lines(text, name)
    if not lines:
        raise UsageError(
            [Problem("is not a task set: it is empty.", "Write a task, or remove the file.", name, 1)]
        )
    for number, raw in lines:
        subject = f"case {raw['id']}" if isinstance(raw, dict) and raw.get("id") else ""
        place = Place(LinesFile(name), (number,), subject)
        with problems:
            if not isinstance(raw, dict):
                raise UsageError([place.problem("is not a task.", "Write one JSON object on each line.")])
            if not raw.keys().isdisjoint(("query", "turns", "expects")):
                fix = "Write it in a .yaml file. To keep its values in this file, name it under `parameters`."
                raise UsageError([place.problem("is a scenario, but this kind of file holds tasks.", fix)])
            line = validate(TaskLine, raw, place)
            if first is None:
                first = (line.datasetVersion, number)
            first_version, first_number = first
            if line.datasetVersion != first_version:
                what = (
                    f"datasetVersion is {line.datasetVersion}, but line {first_number} has {first_version}."
                )
                raise UsageError([place.problem(what, "Keep one version in a file.")])
            yield line.scenario(), place
