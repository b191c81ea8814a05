"""A rubric: what judges grade, and how grades become a verdict."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tui_eval.model.grades import Grade
from tui_eval.model.settings import Settings, Text


class Metric(Settings):
    """One quality that judges grade, and its weight in the score."""

    weight: Annotated[Decimal, Field(ge=0, le=1)]
    description: Text
    grades: dict[Grade, str] = {}
    """What each grade means for this metric."""
    on_bad: Literal["FAIL", "WARN"] | None = None
    """The best verdict that a BAD grade leaves possible."""
    against: Literal["tool_evidence", "golden_facts"] | None = None
    """What the answer is compared with, which decides who is blamed for a BAD grade."""


class Rubric(Settings):
    """The metrics that judges grade, and the score that is needed to pass."""

    name: Text
    version: Text
    description: str = ""
    subject: Literal["answer", "artifact", "user"] = "answer"
    """What the judges are shown: an answer with its evidence, an artifact's diff, or a simulated user's messages."""
    pass_score: Annotated[Decimal, Field(ge=0, le=10)] = Decimal(8)
    metrics: Annotated[dict[str, Metric], Field(min_length=1)]

    @model_validator(mode="after")
    def _weights_sum_to_one(self) -> Self:
        total = sum(metric.weight for metric in self.metrics.values())
        if total != 1:
            raise ValueError(f"the weights add up to {total}; make them add up to 1")
        return self
