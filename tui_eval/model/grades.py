"""What judges are given and what they said."""

from typing import Literal

from tui_eval.model.placement import Placement, Step
from tui_eval.model.record import Json, Record
from tui_eval.model.structure import Code
from tui_eval.model.trace import Usage

Grade = Literal["GOOD", "PARTIAL", "BAD"]
JudgeVerdict = Literal["PASS", "WARN", "FAIL"]


class Package(Record, frozen=True, kw_only=True):
    """The frozen input for the judges of one answer."""

    rubric: Code
    content: dict[str, Json]
    required: bool = True
    timeout: float | None = None
    turn: int | None = None
    """The turn whose own `judge` asked for it, from 1; None for the scenario's."""
    answer_step: Step | None = None
    source: Placement | None = None
    """Whose fault it is if the answer is faithful to the tools and still wrong. No judge sees it."""


class MetricGrade(Record, frozen=True, kw_only=True):
    """One judge's grade for one metric of a rubric."""

    grade: Grade
    reason: str
    weight: float
    gate: bool = False
    """BAD here means FAIL."""
    evidence_refs: tuple[str, ...] = ()
    unknown_refs: tuple[str, ...] = ()
    """Those of `evidence_refs` that name nothing in the package."""


class JudgeCall(Record, frozen=True, kw_only=True):
    """One reply from one judge, valid or not, or the failure to get one."""

    judge: str
    provider: str
    model: str
    prompt_version: str
    prompt_hash: str
    rubric: Code
    rubric_version: str
    pass_score: float
    round: int
    at: float
    seconds: float
    attempt: int = 1
    series: int = 1
    """1 for the run's own judging, then one more for each re-judging."""
    turn: int | None = None
    label: str | None = None
    """Shown beside the judge's name, such as "rule-based"."""
    sampling: dict[str, Json] = {}
    raw_output: str | None = None
    verdict: JudgeVerdict | None = None
    total: float | None = None
    metrics: dict[str, MetricGrade] = {}
    cause: Code | None = None
    """A root-cause code when there is no verdict."""
    error: str | None = None
    usage: Usage | None = None
    reused: bool = False
    """Copied at no cost, from the run that was rechecked or from a monitor's earlier round."""

    @property
    def title(self) -> str:
        return f"{self.judge} ({self.label})" if self.label else self.judge
