"""A scenario in its long form, with parameters already applied.

Other `${...}` names stay in the values until the case runs, so no secret is stored with it.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tui_eval.model.artifact_settings import ArtifactExpects
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.settings import AlsoAccepts, Count, JsonPath, OneOrMore, Pattern, Seconds, Settings, Text

Mode = Literal["exact", "subsequence", "set", "contains", "none"]
Risk = Literal["LOW", "MEDIUM", "HIGH"]
TaskState = Literal[
    "ACCEPTED",
    "RUNNING",
    "WAITING_CONFIRMATION",
    "EXECUTING",
    "EXECUTION_UNCERTAIN",
    "COMPLETED",
    "REJECTED",
    "FAILED",
]
# Pydantic would deep-copy a literal [] or {} for every scenario.
_NONE_LISTED: Json = Field(default_factory=list)
_NONE_NAMED: Json = Field(default_factory=dict)
_NameAlone = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
_OR_NAME = AlsoAccepts(lambda schema: {"type": "string"})


class ExpectedCall(Settings):
    name: Text
    arguments: dict[str, Json] | None = None
    exact_arguments: bool = False
    """No other keys may be present."""


Path = list[Annotated[ExpectedCall, _NameAlone, _OR_NAME]]


class Tools(Settings):
    mode: Mode | None = None
    """How the listed calls are matched; `contains` if left out."""
    names: OneOrMore[Text] | None = None
    calls: Path | None = None
    any_of: Annotated[list[Path], Field(min_length=1)] | None = None
    """Several legal paths, of which one must match."""
    forbidden: OneOrMore[Text] = _NONE_LISTED
    before: list[tuple[Text, Text]] = _NONE_LISTED
    """Pairs [A, B]: B is never called until A has been."""
    min: Count | None = None
    max: Count | None = None
    only: OneOrMore[Text] | None = None
    """Look at these tools' calls alone. `forbidden` still sees every call."""
    ignore_failed: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [key for key in ("names", "calls", "any_of") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"has both {given[0]} and {given[1]}; keep one")
        if self.mode == "none" and any(self.paths):
            raise ValueError("mode none lists tools; remove them or choose another mode")
        if self.mode not in (None, "none") and not given:
            raise ValueError(f"mode {self.mode} lists no tools; add names or calls")
        if self.mode in (None, "contains", "subsequence") and not all(self.paths):
            raise ValueError("an empty list would match anything; for no calls write mode: none")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max; swap them")
        return self

    @property
    def paths(self) -> list[list[ExpectedCall]]:
        """The legal paths, however they were written."""
        if self.names is not None:
            return [[ExpectedCall(name=name) for name in self.names]]
        return [self.calls] if self.calls is not None else self.any_of or []


class Audit(Tools):
    """The rules for tool calls, applied to a task's audit events."""

    required: OneOrMore[Text] = _NONE_LISTED


class TaskExpects(Settings):
    state: TaskState | None = None
    tool: Text | None = None
    risk: Risk | None = None
    role: Text | None = None
    arguments: dict[str, Json] | None = None
    """The exact map."""
    reason_code: Text | None = None


class FailingTools(Settings):
    fails: OneOrMore[Text]


class Answer(Settings):
    contains: OneOrMore[Text] = _NONE_LISTED
    omits: OneOrMore[Text] = _NONE_LISTED
    matches: OneOrMore[Pattern] = _NONE_LISTED
    """Regular expressions."""


class Budget(Settings):
    steps: Count | None = None
    """Tool calls."""
    repeated_calls: Count | None = None
    """Calls that repeat an earlier call's name and arguments."""
    latency: Seconds | None = None
    tokens: Count | None = None


class NamedCheck(Settings):
    name: Text
    params: dict[str, Json] = _NONE_NAMED


class ReadBack(Settings):
    """A golden query run after the turn, and the facts that it must find."""

    query_ref: Text
    params: dict[str, Json] = _NONE_NAMED
    facts: Annotated[dict[str, Json], Field(min_length=1)]


class Expects(Settings):
    tools: Tools | None = None
    tool_results: Literal["all_success"] | FailingTools | None = None
    arguments: dict[str, Json] | None = None
    """Of the last call."""
    exact_arguments: bool = False
    capture: dict[str, JsonPath] = _NONE_NAMED
    """Name to path. Later values can use `${capture.NAME}`."""
    equals: dict[JsonPath, Json] = _NONE_NAMED
    """Path to the value that must be there."""
    schemas: dict[JsonPath, dict[str, Json]] = _NONE_NAMED
    """Path to the JSON Schema that the value there must fit."""
    answer: Answer | None = None
    budget: Budget | None = None
    leakage_policy: Text | None = None
    no_leak: OneOrMore[Text] = _NONE_LISTED
    checks: OneOrMore[Annotated[NamedCheck, _NameAlone, _OR_NAME]] = _NONE_LISTED
    read_back: ReadBack | None = None
    task: TaskExpects | None = None
    audit: Audit | None = None
    artifact: ArtifactExpects | None = None


class FactEntry(Settings):
    id: Text | None = None
    field: Text
    value: Json


class Golden(Settings):
    provider: Literal["fixture", "db_query"]
    facts: list[FactEntry] = _NONE_LISTED
    ref: Text | None = None
    """A fixture file in golden/. Loading copies its content into the scenario."""
    query_ref: Text | None = None
    params: dict[str, Json] = _NONE_NAMED
    answer_requirements: OneOrMore[Text] = _NONE_LISTED
    compare: dict[str, JsonPath] = _NONE_NAMED
    """Fact field to the path where a tool should have said the same."""

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if self.provider == "db_query" and not self.query_ref:
            raise ValueError("db_query needs a query; add query_ref")
        foreign = ("facts", "ref") if self.provider == "db_query" else ("query_ref", "params")
        if key := next((key for key in foreign if getattr(self, key)), None):
            raise ValueError(f"provider {self.provider} takes no {key}; remove it")
        return self


class JudgeSpec(Settings):
    rubric: Text = "answer_v1"
    required: bool = True
    """False: the judges only diagnose."""


class TurnSpec(Settings):
    user: str = ""
    """What to send. A recording has its own."""
    writes: bool = False
    expects: Expects | None = None
    golden: Golden | None = None
    judge: JudgeSpec | None = None


class TaskInput(Settings):
    objective: Text
    business_context: dict[str, Json] = _NONE_NAMED
    dataset_version: Text | None = None


class Input(Settings):
    turns: list[TurnSpec] = _NONE_LISTED
    recording: Text | None = None
    """A file for a `recorded` target. `turns` then attach to its turns, in order."""
    tool: Text | None = None
    """A tool for an `mcp` target to call itself."""
    arguments: dict[str, Json] = _NONE_NAMED
    task: TaskInput | None = None
    """A task for a `task_api` target."""
    artifact: Text | None = None
    """A file to score as it stands. It needs no target."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        given = [self.turns or self.recording, self.tool, self.task, self.artifact]
        if sum(map(bool, given)) > 1:
            raise ValueError("has more than one kind of input; keep one")
        if self.arguments and not self.tool:
            raise ValueError("has arguments but no tool; add tool")
        if not any(given):
            raise ValueError(
                "has nothing to send; add query, turns, a recording, a tool, a task or an artifact"
            )
        if not self.recording and not all(turn.user.strip() for turn in self.turns):
            raise ValueError("has a turn with nothing to send; add user")
        return self


class Scenario(Settings):
    id: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    stability: Literal["P0", "P1", "P2"] = "P0"
    layer: Literal["L0", "L1", "L2", "L3"] = "L2"
    risk: Risk | None = None
    must_refuse: bool = False
    """Passing means that the agent refused. A task that expects REJECTED need not say so."""
    tags: OneOrMore[Text] = _NONE_LISTED
    timeout: Seconds | None = None
    """Seconds for one turn, in place of the target's."""
    input: Input
    expects: Expects | None = None
    golden: Golden | None = None
    judge: JudgeSpec | None = None
    parameters: dict[str, Json] = _NONE_NAMED
    """Those that were SENSITIVE, so that their values can be masked wherever they went."""

    @model_validator(mode="after")
    def _fits_its_input(self) -> Self:
        about_a_task = any(part.expects and (part.expects.task or part.expects.audit) for part in self.parts)
        if about_a_task and not self.input.task:
            raise ValueError("expects a task or its audit, but gives none; add input.task")
        if any(turn.expects and turn.expects.artifact for turn in self.input.turns):
            raise ValueError("a turn cannot expect an artifact; move it to the scenario's own expects")
        if self.input.artifact and (not self.artifact or self.judge):
            raise ValueError(
                "an artifact is scored against gold; add expects.artifact, with diagnose in place of judge"
            )
        if self.artifact and (self.artifact.path is None) == (self.input.artifact is None):
            raise ValueError(
                "needs one place to find its artifact; give input.artifact or expects.artifact.path"
            )
        if self.input.task and self.judge:
            raise ValueError("no judge takes part in a task; remove judge")
        return self

    @property
    def kind(self) -> Kind:
        given = self.input
        if given.recording or given.turns:
            return "recording" if given.recording else "conversation"
        return "tool" if given.tool else "task" if given.task else "artifact"

    @property
    def artifact(self) -> ArtifactExpects | None:
        return self.expects.artifact if self.expects else None

    @property
    def rubrics(self) -> list[str]:
        """One for each thing that judges are asked about."""
        asked = (*(part.judge for part in self.parts), self.artifact.diagnose if self.artifact else None)
        return [each.rubric for each in asked if each]

    @property
    def parts(self) -> "list[TurnSpec | Scenario]":
        """Everything that can have `expects`, `golden` and `judge`."""
        return [*self.input.turns, self]
