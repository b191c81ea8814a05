"""The report. Its field names are a promise to users' scripts; what was not measured is null."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from tui_eval.analysis.comparison import Delta
from tui_eval.analysis.manifest import Manifest
from tui_eval.model.grades import JudgeVerdict
from tui_eval.model.record import Json
from tui_eval.model.result import (
    Blame,
    Outcome,
    Stage,
)
from tui_eval.model.run import Rule, RunState, Verdict
from tui_eval.model.snapshot import Fact
from tui_eval.model.trace import Task, ToolStatus
from tui_eval.reports.artifact import ArtifactReport
from tui_eval.verdict.change import Change
from tui_eval.verdict.figures import RunFigures


class Part(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class RootCause(Part, frozen=True, kw_only=True):
    code: str
    label: str
    next_step: str


class ToolCall(Part, frozen=True, kw_only=True):
    call_id: str
    name: str
    arguments: Json
    result: Json
    status: ToolStatus


class TurnReport(Part, frozen=True, kw_only=True):
    user: str
    answer: str | None
    ending: str
    call_count: int


class Caller(Part, frozen=True, kw_only=True):
    tenant_id: str | None
    user_id: str | None


class Tokens(Part, frozen=True, kw_only=True):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    total_tokens: int
    cost: float | None


class TraceReport(Part, frozen=True, kw_only=True):
    answer_text: str | None
    caller_context: Caller | None
    tool_executions: list[ToolCall]
    turns: list[TurnReport]
    usage: Tokens | None
    task: Task | None


class CheckReport(Part, frozen=True, kw_only=True):
    name: str
    passed: bool | None
    status: str
    detail: str
    expected: Json
    actual: Json
    turn: int | None


class Deterministic(Part, frozen=True, kw_only=True):
    verdict: Literal["PASS", "FAIL", "ERROR"] | None
    checks: list[CheckReport]


class GoldenReport(Part, frozen=True, kw_only=True):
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
    grade: str
    reason: str
    evidence_refs: Sequence[str]
    unknown_refs: Sequence[str]


class JudgeReport(Part, frozen=True, kw_only=True):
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
    name: str
    value: float | None
    authoritative: bool
    source: Literal["deterministic_evaluator", "llm_judge"]


class CaseVersions(Part, frozen=True, kw_only=True):
    agent_commit: str | None
    agent_model: str | None
    tool_catalog_hash: str | None
    skill_bundle_hash: str | None
    judge_prompt_version: str | None


class HistoryEntry(Part, frozen=True, kw_only=True):
    kind: Literal["attempt", "judgement", "review"]
    at: str
    outcome: Outcome
    reason: str
    attempt: int | None
    author: str | None


class CaseReport(Part, frozen=True, kw_only=True):
    case_id: str
    stability: str
    layer: str
    risk: str | None
    tags: Sequence[str]
    outcome: Outcome | None
    stage: Stage | None
    blame: Blame | None
    reason: str | None
    root_causes: list[RootCause]
    change: Change | None
    flaky: bool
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
    selected: int
    total: int
    selection: str


class CostReport(Part, frozen=True, kw_only=True):
    judges: float | None
    agent: float | None


class PromptChangeReport(Part, frozen=True, kw_only=True):
    constraint: str
    why: str
    affects: Sequence[str]
    effect: str
    movements: dict[str, Delta]


class RunReport(Part, frozen=True, kw_only=True):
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
