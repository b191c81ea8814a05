"""What is known about one case: its append-only history and what follows from it."""

from typing import Literal, get_args

from tui_eval.model.artifact import ArtifactEvidence, ScoreName
from tui_eval.model.contact import Contact
from tui_eval.model.grades import Grade, JudgeCall, Package
from tui_eval.model.placement import Confidence, Doubt, Step
from tui_eval.model.record import Json, Record
from tui_eval.model.simulation import Simulation
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.structure import Code
from tui_eval.model.trace import Identity, Trace, Usage

Outcome = Literal["PASS", "FAIL", "WARN", "ERROR", "JUDGE_ERROR"]
Blame = Literal["agent", "tool", "data", "environment", "judge", "rubric", "scenario", "simulator"]
Stage = Literal[
    "setup",
    "golden_generation",
    "agent_runtime",
    "deterministic_assertion",
    "semantic_judge",
    "aggregation",
]
Kind = Literal["conversation", "recording", "tool", "task", "artifact"]
"""What a case gives its target, which decides the type of target that can run it."""
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
STAGES: tuple[Stage, ...] = get_args(Stage)
WORST_FIRST: tuple[Outcome, ...] = ("FAIL", "ERROR", "JUDGE_ERROR", "WARN", "PASS")


class CheckResult(Record, frozen=True, kw_only=True):
    """One hard fact. `error` means that it could not be looked at, `skipped` that it was not.

    `warned` means that it saw something which only a person can call right or wrong.
    """

    name: str
    status: Literal["passed", "failed", "error", "warned", "skipped"]
    detail: str
    cause: Code | None = None
    """A root-cause code, unless it passed or was skipped."""
    expected: Json = None
    actual: Json = None
    turn: int | None = None
    """From 1; None when it covers the whole conversation."""
    tool: str | None = None
    step: int | None = None
    """The number of the call's step, where the tool's name would not tell which call is meant."""
    in_result: bool = False
    """Whether another tenant was found in a call's result, and in no call's arguments."""
    excerpts: tuple[str, ...] = ()
    """The pieces of the answer to highlight, such as leaks."""
    leaked: Literal["INTERNAL", "SENSITIVE"] | None = None
    """For a leak, SENSITIVE if any field of that class is in it."""
    source_hash: Code | None = None
    """For a workspace's own check, a fingerprint of the Python that decided it."""

    @property
    def is_exposure(self) -> bool:
        """Whether it found a crossed tenant or a SENSITIVE leak."""
        return self.status == "failed" and (self.cause == "tenant_mismatch" or self.leaked == "SENSITIVE")


class Finding(Record, frozen=True, kw_only=True):
    """An outcome and why. The first cause is the likeliest."""

    outcome: Outcome
    stage: Stage
    blame: Blame | None = None
    causes: tuple[Code, ...] = ()
    reason: str = ""
    tool: str | None = None
    confidence: Confidence | None = None
    """How sure the blame is. Findings of database format 1 do not say."""
    doubt: Doubt | None = None
    step: Step | None = None
    """The first wrong step."""


class Evidence(Record, frozen=True, kw_only=True):
    """The bulky part of an attempt, already masked."""

    trace: Trace | None = None
    checks: tuple[CheckResult, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    packages: tuple[Package, ...] = ()
    login: Identity | None = None
    today: str | None = None
    artifact: ArtifactEvidence | None = None
    catalog: dict[str, Json] = {}
    """What an MCP server said of the tools that were called."""
    simulation: Simulation | None = None


class Measures(Record, frozen=True, kw_only=True):
    """What the figures count. None where it was not asked for, or could not be seen."""

    steps: int | None = None
    model_calls: int | None = None
    path: str | None = None
    """A fingerprint of the steps, in order."""
    tool_right: bool | None = None
    arguments_right: bool | None = None
    within_budget: bool | None = None
    refused: bool | None = None
    waited: bool | None = None
    """Whether a task that should have stopped for confirmation did."""
    side_effects: int = 0
    unasked_writes: tuple[str, ...] = ()
    """The tool of each side effect that was a call."""
    possible_write: bool = False
    """A call that nobody expected is guessed to have written."""
    exposures: int = 0
    """Crossed tenants and SENSITIVE leaks."""
    scores: dict[ScoreName, float | None] = {}
    """An artifact's."""
    oracle: dict[str, str] = {}
    """A fingerprint of each set of golden facts, by where it was used."""
    model: str | None = None
    tool_catalog: str | None = None
    masked_question: bool = False
    """A question has a mask in the trace, which the stored scenario may lack."""


class Attempt(Record, frozen=True, kw_only=True, tag="attempt"):
    """One run of the agent on a case, up to and including the checks."""

    number: int
    at: float
    finding: Finding
    repeat: int = 1
    seconds: dict[Stage, float] = {}
    """Time in each stage that ran."""
    judged: Literal["no", "optional", "required"] = "no"
    facts_moved: bool = False
    """The live golden facts were different once the agent had answered."""
    wrote: bool = False
    """A write was, or may have been, sent."""
    held_back: bool = False
    usage: Usage | None = None
    simulator_usage: tuple[Usage, ...] = ()
    """One for each reply of the simulated user's model."""
    measures: Measures = Measures()
    agent_seconds: float | None = None
    """What the turns took, where the target timed them all."""
    mistimed: bool = False
    """The runner stalled while it timed the agent."""
    conditions: str | None = None
    """A fingerprint of the config and code that checked it, if nothing else but its scenario had a say."""

    @property
    def audited(self) -> bool:
        """Whether it failed a check, and the judges are only to say if its simulated user kept to its brief."""
        return self.judged == "required" and self.finding.outcome == "FAIL"

    @property
    def latency(self) -> float | None:
        """The agent's time, if that is known."""
        if self.mistimed:
            return None
        return self.seconds.get("agent_runtime") if self.agent_seconds is None else self.agent_seconds


class Judgement(Record, frozen=True, kw_only=True, tag="judgement"):
    """What the judges together made of one attempt."""

    attempt: int
    series: int
    at: float
    finding: Finding
    panel: str
    """A fingerprint of the rubrics, prompt and models."""
    seconds: float = 0
    score: float | None = None
    points: dict[str, float] = {}
    """By metric, the judges' mean."""
    disagreed: dict[str, dict[str, bool]] = {}
    """By rubric and metric, whether two judges' first grades differed."""


class Review(Record, frozen=True, kw_only=True, tag="review"):
    """A person's decision on a case."""

    at: float
    author: str
    verdict: Literal["PASS", "FAIL"]
    reason: str
    grades: dict[str, Grade] = {}
    """The reviewer's own, for the last package of `attempt`."""
    attempt: int | None = None


Event = Attempt | Judgement | Review


class EarlierFailure(Record, frozen=True, kw_only=True):
    """The agent's failure of the same scenario in another run of the same build, which nobody has reviewed."""

    run: str
    harmful: bool = False
    """It had a side effect or an exposure."""


class Repeats(Record, frozen=True, kw_only=True):
    """The trials that a scenario asks for, in place of the run's."""

    trials: int
    pass_at_least: int | None = None
    """With it, the trials stop once the outcome is certain."""

    @property
    def needed(self) -> int:
        return self.pass_at_least or self.trials


class TrialCount(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How the trials of a case with `pass_at_least` have ended."""

    wanted: Repeats
    passed: int = 0
    failed: int = 0
    finished: int = 0
    """Also those that gave no verdict."""

    @property
    def trials_to_certainty(self) -> int:
        """The fewest further trials that could settle the case."""
        wanted = self.wanted
        to_pass = wanted.needed - self.passed
        to_fail = wanted.trials - wanted.needed + 1 - self.failed
        return max(min(to_pass, to_fail, wanted.trials - self.finished), 0)


class Standing(Record, frozen=True, kw_only=True):
    """The outcome in force, with what lists show beside it."""

    finding: Finding
    attempt: int
    """The attempt that decided it."""
    stages: tuple[Stage, ...] = ()
    """The stages that attempt went through."""
    seconds: float = 0
    agent_seconds: float | None = None
    steps: float | None = None
    """Like `agent_seconds`, the mean over the repeats."""
    side_effects: int = 0
    """In any attempt."""
    unasked_writes: dict[str, int] = {}
    """How many of those were calls of each tool."""
    exposures: int = 0
    """In any attempt."""
    failed_before: EarlierFailure | None = None
    score: float | None = None
    behind: tuple[Outcome, ...] = ()
    """Where the outcome is an error, what else other repeats or attempts left open."""
    flaky: bool = False
    trials: TrialCount | None = None
    reviewed: bool = False
    masked_question: bool = False
    """In any attempt."""
    held_back: bool = False


class Progress(Record, frozen=True, kw_only=True):
    """Where a case is while something works on it."""

    stage: Stage
    started_at: float
    note: str = ""
    stages: tuple[Stage, ...] = ()
    """The stages so far."""


class Before(Record, frozen=True, kw_only=True):
    """A case in the baseline, as it stood when this run began."""

    outcome: Outcome | None = None
    agent_seconds: float | None = None
    steps: float | None = None


class CaseInfo(Record, frozen=True, kw_only=True):
    """What lists and gates need to know of a case, apart from its result."""

    id: str
    kind: Kind = "conversation"
    question: str = ""
    stability: str = "P0"
    layer: str = "L2"
    risk: str | None = None
    tags: tuple[str, ...] = ()
    writes: bool = False
    judged_answers: int = 0
    tools: tuple[str, ...] = ()
    """Those that it expects."""
    definition: str = ""
    """A fingerprint of the scenario without its golden facts."""
    must_refuse: bool = False
    repeats: Repeats | None = None
    contact: Contact | None = None
    waived: bool = False
    before: Before | None = None
    """Kept only where the gate compares with the baseline."""
    file: str | None = None
    """The file that it was read from, relative to the workspace if it is inside. Older runs have none."""
    line: int | None = None

    @property
    def place(self) -> str | None:
        """Such as `scenarios/orders.yaml:12`."""
        return f"{self.file}:{self.line}" if self.file else None


class CaseRow(Record, frozen=True, kw_only=True, gc=False):
    """A case as lists show it. With neither standing nor progress it is queued."""

    key: int
    info: CaseInfo
    standing: Standing | None = None
    progress: Progress | None = None
    judge_cost: float | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self.standing.finding.outcome if self.standing else None


class CaseDetail(Record, frozen=True, kw_only=True):
    """Everything stored about a case, with the evidence of one attempt."""

    row: CaseRow
    scenario: dict[str, Json]
    events: tuple[Event, ...]
    judge_calls: tuple[JudgeCall, ...]
    attempt: Attempt | None
    evidence: Evidence
