"""The report. Its field names are a promise to users' scripts; what was not measured is null."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from tui_eval.analysis.comparison import Delta
from tui_eval.analysis.manifest import Manifest
from tui_eval.model.grades import JudgeVerdict
from tui_eval.model.placement import Confidence
from tui_eval.model.record import Json
from tui_eval.model.result import (
    Blame,
    Outcome,
    Stage,
    TrialCount,
)
from tui_eval.model.run import Rule, RunState, Verdict
from tui_eval.model.snapshot import Fact
from tui_eval.model.trace import CallRole, Task, ToolStatus
from tui_eval.reports.artifact import ArtifactReport
from tui_eval.verdict.change import Change
from tui_eval.verdict.figures import RunFigures


class Part(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A part of the report, whose field names are written in camel case."""


class RootCause(Part, frozen=True, kw_only=True):
    """Why a case did not pass, and what to do about it."""

    code: str
    label: str
    next_step: str


class WrongStep(Part, frozen=True, kw_only=True):
    """Where a case first went wrong. `number` is that of one of the turn's `steps`, and turns count from 1."""

    turn: int
    number: int | None
    kind: Literal["call", "answer"]
    tool: str | None


class ToolCall(Part, frozen=True, kw_only=True):
    """A call of a tool, with its result."""

    call_id: str
    name: str
    arguments: Json
    result: Json
    status: ToolStatus


class Tokens(Part, frozen=True, kw_only=True):
    """The tokens that were used, and their cost."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    total_tokens: int
    cost: float | None


class ReplyStepReport(Part, frozen=True, kw_only=True, tag="reply", tag_field="kind"):
    """One reply of a model. Times are seconds since 1970."""

    number: int
    narration: str | None
    thinking: str | None
    gave_answer: bool
    requested_steps: list[int]
    usage: Tokens | None
    agent: str | None
    start: float | None
    end: float | None


class CallStepReport(Part, frozen=True, kw_only=True, tag="call", tag_field="kind"):
    """One call of a tool. Times are seconds since 1970.

    A call that counts is in the trace's `toolExecutions`, at `toolExecutionIndex`. Any other is in `uncountedCall`.
    """

    number: int | None
    name: str
    status: ToolStatus
    role: CallRole
    handoff: bool
    requested_by_step: int | None
    answered_after_step: int | None
    agent: str | None
    start: float | None
    end: float | None
    tool_execution_index: int | None
    uncounted_call: ToolCall | None


class TurnReport(Part, frozen=True, kw_only=True):
    """One message to the agent, and what came of it."""

    user: str
    said_by: str | None
    answer: str | None
    ending: str
    call_count: int
    complete: bool
    steps: list[ReplyStepReport | CallStepReport]
    trace_id: str | None


class Caller(Part, frozen=True, kw_only=True):
    """The tenant and user that the agent acted for."""

    tenant_id: str | None
    user_id: str | None


class TraceReport(Part, frozen=True, kw_only=True):
    """What the agent did in a case."""

    answer_text: str | None
    caller_context: Caller | None
    tool_executions: list[ToolCall]
    turns: list[TurnReport]
    usage: Tokens | None
    task: Task | None


class CheckReport(Part, frozen=True, kw_only=True):
    """The result of one check."""

    name: str
    passed: bool | None
    status: str
    detail: str
    expected: Json
    actual: Json
    turn: int | None


class Deterministic(Part, frozen=True, kw_only=True):
    """A case's checks, and their verdict without the judges."""

    verdict: Literal["PASS", "FAIL", "WARN", "ERROR"] | None
    checks: list[CheckReport]


class GoldenReport(Part, frozen=True, kw_only=True):
    """The golden facts that were read at one moment."""

    snapshot_id: str
    source: str
    query_ref: str | None
    generated_at: str
    scope: dict[str, Json]
    params: dict[str, Json]
    facts: Sequence[Fact]
    answer_requirements: Sequence[str]
    turn: int | None
    read_back: bool


class GradeReport(Part, frozen=True, kw_only=True):
    """A judge's grade for one metric."""

    grade: str
    reason: str
    evidence_refs: Sequence[str]
    unknown_refs: Sequence[str]


class JudgeReport(Part, frozen=True, kw_only=True):
    """One reply of one judge."""

    judge: str
    label: str | None
    round: int
    series: int
    attempt: int
    turn: int | None
    verdict: JudgeVerdict | None
    total: float | None
    metrics: dict[str, GradeReport]
    error: str | None
    provider: str
    model: str
    prompt_version: str
    prompt_hash: str
    rubric: str
    rubric_version: str
    sampling: dict[str, Json]
    raw_output: str | None
    seconds: float
    usage: Tokens | None


class Score(Part, frozen=True, kw_only=True):
    """A number that code or the judges gave a case."""

    name: str
    value: float | None
    authoritative: bool
    source: Literal["deterministic_evaluator", "llm_judge"]


class CaseVersions(Part, frozen=True, kw_only=True):
    """The versions of the agent and the judges' prompt that a case ran with."""

    agent_commit: str | None
    agent_model: str | None
    tool_catalog_hash: str | None
    skill_bundle_hash: str | None
    judge_prompt_version: str | None


class HistoryEntry(Part, frozen=True, kw_only=True):
    """An attempt, a judgement or a review of a case."""

    kind: Literal["attempt", "judgement", "review"]
    at: str
    outcome: Outcome
    reason: str
    attempt: int | None
    author: str | None


class CaseReport(Part, frozen=True, kw_only=True):
    """A case's outcome, with the evidence of the attempt that decided it."""

    case_id: str
    stability: str
    layer: str
    risk: str | None
    tags: Sequence[str]
    owner: str | None = None
    """That of the tool that is blamed, or else the scenario's. The same goes for `runbook`."""
    runbook: str | None = None
    outcome: Outcome | None
    stage: Stage | None
    blame: Blame | None
    blame_confidence: Confidence | None
    would_settle_blame: str | None
    first_wrong_step: WrongStep | None
    reason: str | None
    root_causes: list[RootCause]
    change: Change | None
    flaky: bool
    trials: TrialCount | None = None
    """For a scenario with `pass_at_least`."""
    reviewed: bool
    write_held_back: bool
    seconds: float | None
    judge_cost: float | None
    trace: TraceReport | None
    deterministic: Deterministic
    golden: GoldenReport | None
    snapshots: list[GoldenReport]
    artifact: ArtifactReport | None
    judges: list[JudgeReport]
    scores: list[Score]
    versions: CaseVersions
    history: list[HistoryEntry]


class Scope(Part, frozen=True, kw_only=True):
    """How much of the suite a run covers."""

    selected: int
    total: int
    selection: str
    skipped: dict[str, str] = {}
    """The reason of each case that says `skip`, by its id."""


class CostReport(Part, frozen=True, kw_only=True):
    """What the judges, the agent and the simulated user cost in a run."""

    judges: float | None
    agent: float | None
    simulator: float | None


class PromptChangeReport(Part, frozen=True, kw_only=True):
    """A prompt change that a run tried, and its effect against the baseline."""

    constraint: str
    why: str
    affects: Sequence[str]
    effect: str
    movements: dict[str, Delta]


class RunReport(Part, frozen=True, kw_only=True):
    """A run's verdict, figures and cases."""

    schema_version: Literal["1"] = "1"
    run_id: str
    verdict: Verdict
    reasons: list[str]
    rules: Sequence[Rule]
    target: str
    created_at: str
    state: RunState
    scope: Scope
    baseline: str | None
    counts: dict[Outcome, int]
    unfinished: int
    cost: CostReport
    dataset_versions: Sequence[str]
    figures: RunFigures
    manifest: Manifest
    prompt_change: PromptChangeReport | None
    cases: list[CaseReport] = []
