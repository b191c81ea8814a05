"""Everything that a check may look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.checks.scope import Scope
from tui_eval.model.artifact import ArtifactScore, ScoreName
from tui_eval.model.config import UNSTATED, Config
from tui_eval.model.extensions import CustomCheck
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Identity, ToolExecution, Trace, names_tool

C = TypeVar("C")


@dataclass
class CaseSetup:
    """What holds for a whole attempt. Logging in and reading the catalog complete it."""

    config: Config
    names: dict[str, Json] = field(default_factory=dict)
    """What `${...}` can name. Captures are added as they are made."""
    default_policy: str | None = UNSTATED
    """The target's `leakage_policy`."""
    caller: Identity | None = None
    logged_in: bool = False
    functions: Mapping[str, CustomCheck] = field(default_factory=dict)
    _hidden_values: dict[FieldClasses, HiddenValues] = field(default_factory=dict)

    def hidden_values(self, classes: FieldClasses) -> HiddenValues:
        """The same object for every turn, so that earlier turns are not read again."""
        if classes not in self._hidden_values:
            self._hidden_values[classes] = HiddenValues(classes)
        return self._hidden_values[classes]

    @property
    def tenant(self) -> str | None:
        return self.caller.tenant_id if self.caller else None


@dataclass(frozen=True)
class Scoring:
    """An artifact's score, or why the artifact could not be scored."""

    score: ArtifactScore | None = None
    invalid: str = ""
    default_minimums: Mapping[ScoreName, float] = field(default_factory=dict)


class StatedCall(NamedTuple):
    """A call whose arguments a scenario gives. They may still hold `${...}`."""

    tool: str
    arguments: Mapping[str, Json]
    exact: bool


class Limit(NamedTuple):
    """Tools that may write only as the stated calls do."""

    tools: Sequence[str] = ()
    choices: Sequence[Sequence[StatedCall]] = ()
    """The stated calls of each legal path. The writes of two paths together are not legal."""


class Consent(NamedTuple):
    """What a person has agreed to, or must be asked about, in one turn."""

    gated: Sequence[str] = ()
    """The tools that may run only as approved."""
    approved: Sequence[ToolExecution] = ()
    """The calls that this turn approves, as they were shown."""
    rejected: Sequence[str] = ()
    """The tools of which a call has been rejected so far."""

    def governs(self, call: ToolExecution) -> bool:
        tools = (*self.gated, *(each.name for each in self.approved))
        return any(names_tool(tool, call.name) for tool in tools)


class Permission(NamedTuple):
    """What a scenario lets one turn write."""

    tools: Sequence[str] = ()
    """The tools that the turn expects."""
    declared: bool = False
    """The turn says `writes: true`."""
    recorded: bool = False
    """The turn is part of a recording, whose user may have asked for any write."""
    consent: Consent = Consent()
    in_turn: Limit = Limit()
    in_conversation: Limit = Limit()
    exchange_starts: int = -1
    """The index in the trace from which `in_turn` counts, since it covers the turn's replies too."""


_NOTHING_PERMITTED = Permission()


@dataclass
class Context:
    """One turn, or the whole conversation, with all that was gathered about it."""

    setup: CaseSetup
    trace: Trace
    """Every turn up to the last one in `scope`."""
    scope: Scope
    names: Mapping[str, Json]
    checks: Sequence[object]
    """Every check that covers this scope."""
    classes: FieldClasses
    snapshots: Sequence[Snapshot] = ()
    permission: Permission = _NOTHING_PERMITTED
    policy_chosen: bool = False
    """Whether the case or its target names a leakage policy that applies here."""
    scoring: Scoring | None = None
    related: Sequence[object] = ()
    """The checks of the parts that overlap this one: the scenario's for a turn, and the turns' for it."""

    def all_of(self, kind: type[C]) -> list[C]:
        return [check for check in self.checks if isinstance(check, kind)]
