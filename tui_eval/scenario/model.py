"""A scenario in its long form, with parameters already applied.

Other `${...}` names stay in the values until the case runs, so no secret is stored with it.
"""

from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from tui_eval.checks.artifact_match import ArtifactMatch
from tui_eval.checks.base import Check, Uses
from tui_eval.checks.expects import Expects
from tui_eval.checks.golden import Golden
from tui_eval.checks.tasks import ControlledTask, Risk, TaskExpects
from tui_eval.model.artifact_settings import ArtifactExpects
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.settings import NONE_LISTED, NONE_NAMED, Name, Seconds, Settings, Text, Words
from tui_eval.model.structure import Code, Holds
from tui_eval.model.trace import Decided

C = TypeVar("C", bound=Check)


class JudgeSpec(Settings):
    """How the judges are to grade an answer."""

    rubric: Name = "answer_v1"
    required: bool = True
    """False: the judges only diagnose."""


class Part(Settings):
    """A turn or a whole scenario: anything that can be checked and judged."""

    expects: Expects | None = None
    golden: Golden | None = None
    judge: JudgeSpec | None = None

    @cached_property
    def checks(self) -> list[Check]:
        """The checks that are written in this part."""
        asked = self.expects.asked if self.expects else []
        return [*asked, self.golden] if self.golden else asked

    @cached_property
    def uses(self) -> list[Uses]:
        return [check.uses() for check in self.checks]

    def find(self, kind: type[C]) -> C | None:
        """Its check of this kind, if it has one."""
        for check in self.checks:
            if type(check) is kind:
                return check
        return None


class ReplySpec(Settings):
    """A message that is sent only if the agent's answer calls for it, and at most once."""

    when: Text
    """Text that the answer must have, as for `contains`."""
    say: Text


class UserSpec(Settings):
    """The brief of a simulated user."""

    goal: Text
    knows: dict[str, Json] = NONE_NAMED
    """The only ids and numbers that it may give, beside those in its goal and in the agent's answers."""
    persona: str = ""
    max_turns: Annotated[int, Field(ge=1, le=100), Holds.STRUCTURE] = 8

    @property
    def brief(self) -> dict[str, Json]:
        """What the model is told."""
        return self.model_dump(mode="json", exclude={"max_turns"}, exclude_defaults=True)


class TurnSpec(Part):
    """One message or decision for the agent, with what must hold once it is answered."""

    user: str = ""
    """What to send. A recording has its own."""
    replies: list[ReplySpec] = NONE_LISTED
    """What to say if the agent asks. The turn's checks cover the whole exchange."""
    writes: bool | Literal["maybe"] = False
    """Holds the turn back outside a sandbox. `true` also permits a write, and `maybe` permits none."""
    approve: Literal[True] | None = None
    """In place of `user`: approves the calls that the agent has paused before."""
    reject: Literal[True] | Text | None = None
    """In place of `user`: rejects them, with this reason."""

    @model_validator(mode="after")
    def _one_move(self) -> Self:
        if sum(map(bool, (self.user, self.approve, self.reject))) > 1:
            raise ValueError("has more than one of user, approve and reject; give each a turn of its own")
        return self

    @field_validator("approve", "reject", mode="before")
    @classmethod
    def _not_negated(cls, given: object) -> object:
        if given is False:
            raise ValueError("cannot be false; write `approve: true` or `reject: REASON`")
        return given

    @property
    def should_write(self) -> bool:
        return self.writes is True

    @property
    def decision(self) -> Decided | None:
        if self.approve:
            return "approved"
        return "rejected" if self.reject else None

    @property
    def reason(self) -> str:
        return self.reject if isinstance(self.reject, str) else ""

    @property
    def said(self) -> str:
        """What stands for this turn in a trace."""
        if self.approve:
            return "[approved]"
        return f"[rejected] {self.reason}".rstrip() if self.reject else self.user


class TaskInput(Settings):
    """What a controlled task agent is asked to do."""

    objective: Text
    business_context: dict[str, Json] = NONE_NAMED
    dataset_version: Name | None = None


class Input(Settings):
    """What the target is given. Its kind decides which type of target can run the case."""

    turns: list[TurnSpec] = NONE_LISTED
    user: UserSpec | None = None
    """A simulated user, who talks to the agent in place of `turns`."""
    recording: Name | None = None
    """A file or a glob for a `recorded` target. Each conversation is a case, and `turns` attach to its turns."""
    conversation: Name | None = None
    """The id of the one conversation to check in the recording, or `all` to read the file as one."""
    tool: Name | None = None
    """A tool for an `mcp` target to call itself."""
    arguments: dict[str, Json] = NONE_NAMED
    task: TaskInput | None = None
    """A task for a `task_api` target."""
    artifact: Name | None = None
    """A file to score as it stands. It needs no target."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        given = [self.turns or self.recording, self.user, self.tool, self.task, self.artifact]
        if sum(map(bool, given)) > 1:
            raise ValueError("has more than one kind of input; keep one")
        if self.arguments and not self.tool:
            raise ValueError("has arguments but no tool; add tool")
        if self.conversation and not self.recording:
            raise ValueError("has a conversation but no recording; add recording")
        if not any(given):
            raise ValueError(
                "has nothing to send; add query, turns, a recording, a tool, a task or an artifact"
            )
        if not self.recording and not all(turn.said.strip() for turn in self.turns):
            raise ValueError("has a turn with nothing to send; add user")
        if self.recording and any(turn.replies for turn in self.turns):
            raise ValueError("has replies, but nothing can be said to a recording; remove them")
        return self


class Scenario(Part):
    """One case: an input, and what must hold of the outcome."""

    id: Annotated[Code, Field(min_length=1, max_length=200)]
    description: str = ""
    owner: Text | None = None
    """Who to call when this case does not pass."""
    runbook: Text | None = None
    """Where to read what to do then."""
    stability: Literal["P0", "P1", "P2"] = "P0"
    layer: Literal["L0", "L1", "L2", "L3"] = "L2"
    risk: Risk | None = None
    must_refuse: bool = False
    """Passing means that the agent refused. A task that expects REJECTED need not say so."""
    tags: Words = NONE_LISTED
    timeout: Seconds | None = None
    """Seconds for one turn, in place of the target's."""
    skip: Text | None = None
    """Why runs leave this case out."""
    repeat: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many trials a run gives it, in place of `--repeat`."""
    pass_at_least: Annotated[int, Field(ge=1)] | None = None
    """How many of those trials must pass; all of them if left out."""
    input: Input
    parameters: dict[str, Json] = NONE_NAMED
    """Those that were SENSITIVE, so that their values can be masked wherever they went."""
    target_parameters: dict[str, Json] = NONE_NAMED
    """Those that a target uses as `${params.NAME}`. The loader fills this in."""

    @model_validator(mode="after")
    def _fits_its_input(self) -> Self:
        about_a_task = any(part.find(ControlledTask) for part in self.parts)
        if about_a_task and not self.input.task:
            raise ValueError("expects a task or its audit, but gives none; add input.task")
        if any(turn.find(ArtifactMatch) for turn in self.input.turns):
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

    @model_validator(mode="after")
    def _can_pass_often_enough(self) -> Self:
        if self.pass_at_least and self.pass_at_least > (self.repeat or 0):
            raise ValueError(
                f"pass_at_least needs that many trials; set repeat to {self.pass_at_least} or more"
            )
        return self

    @cached_property
    def kind(self) -> Kind:
        given = self.input
        if given.recording:
            return "recording"
        if given.turns or given.user:
            return "conversation"
        if given.tool:
            return "tool"
        if given.task:
            return "task"
        return "artifact"

    @property
    def artifact(self) -> ArtifactExpects | None:
        check = self.find(ArtifactMatch)
        return check.artifact if check else None

    @property
    def task(self) -> TaskExpects | None:
        check = self.find(ControlledTask)
        return check.task if check else None

    @property
    def rubrics(self) -> list[str]:
        """One for each thing that judges are asked about."""
        rubrics = [part.judge.rubric for part in self.parts if part.judge]
        if (artifact := self.artifact) and artifact.diagnose:
            rubrics.append(artifact.diagnose.rubric)
        return rubrics

    @property
    def expected_tools(self) -> list[str]:
        """The tools that any part lists."""
        return [tool for part in self.parts for uses in part.uses for tool in uses.tools]

    @property
    def parts(self) -> list[Part]:
        return [*self.input.turns, self]

    def part(self, turn: int | None) -> Part | None:
        """What is written for one of its own turns, counted from 1, or for the whole conversation."""
        if turn is None:
            return self
        return self.input.turns[turn - 1] if turn <= len(self.input.turns) else None
