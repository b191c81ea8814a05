"""What the engine needs from a target. Failures are raised as `FaultError`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

from tui_eval.model.config import Catalog, TargetSettings
from tui_eval.model.record import Json
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Decided, Identity, LiveStep, Trace
from tui_eval.scenario.model import Scenario


@dataclass(frozen=True)
class CaseContext:
    """What a target is told about the case that it is to run."""

    scenario: Scenario
    names: dict[str, Json]
    timeout: float
    idempotency_key: str
    on_step: Callable[[LiveStep], None] | None = None
    """Called on the event loop with each step as it arrives or changes. It must not block."""

    @property
    def parameters(self) -> dict[str, Json]:
        """What the target's `${params.NAME}` stand for in this case."""
        given = substitute(self.scenario.target_parameters, self.names)
        return {f"params.{name}": value for name, value in given.items()}

    write_turns: Collection[int] = ()
    """The indexes of the turns that write, which are never sent twice."""


class Conversation(Protocol):
    """One case's exchange with the agent. It lasts as long as messages are sent."""

    async def advance(self, message: str) -> Trace:
        """Take the next turn. Returns every turn so far, or more where they are already known."""
        ...


@dataclass(frozen=True)
class Decision:
    """A person's answer to the calls that an agent has paused before."""

    approved: bool
    reason: str = ""

    @property
    def word(self) -> Decided:
        return "approved" if self.approved else "rejected"


@runtime_checkable
class TakesDecisions(Protocol):
    """A conversation in which a pause for approval can be answered."""

    async def decide(self, decision: Decision) -> Trace:
        """Answers every pending call of the last turn. What the agent then does is a turn of its own."""
        ...


class Connection:
    """What every target can be asked, whatever kind of case it runs."""

    options: TargetSettings

    def for_case(self, case: CaseContext) -> Self:
        """The connection in the role that the case's parameters give it."""
        return self

    async def login(self) -> Identity | None:
        """Who the target takes us for, if it says. Asked for each case, done once."""
        return None

    async def catalog(self) -> Catalog | None:
        """The tools that it serves, if it can list them."""
        return None

    async def version(self) -> str:
        from tui_eval.targets.version import read_version

        return await read_version(self.options)

    async def aclose(self) -> None:
        return None


class Target(Connection, ABC):
    """A target that holds conversations."""

    @abstractmethod
    async def begin(self, case: CaseContext) -> Conversation: ...


class TaskTarget(Connection, ABC):
    """A target that carries out controlled tasks."""

    @abstractmethod
    async def submit(self, case: CaseContext) -> Trace:
        """The trace has the task. Its one turn holds the objective, the outcome and the time taken."""


@dataclass(frozen=True)
class Replay:
    """A conversation that has already happened."""

    trace: Trace

    async def advance(self, message: str) -> Trace:
        return self.trace
