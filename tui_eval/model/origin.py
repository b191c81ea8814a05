"""Where a run came from, and the rules that follow from that.

To add an origin, subclass `OriginRules`, state the rules in which it differs, and add it to `Origin`.
"""

from typing import ClassVar

from tui_eval.model.errors import UsageError
from tui_eval.model.record import Record


class ShardGap(Record, frozen=True, kw_only=True):
    """The shards that a run lacks, and without which it cannot ship."""

    missing: tuple[int, ...]
    count: int


class OriginRules(Record, frozen=True, kw_only=True, tag_field="kind"):
    """The questions that every origin answers. The answers here are those of a plain run."""

    label: ClassVar[str] = ""
    """The word that views put beside the run, if its results could be mistaken for the agent's own."""
    announced: ClassVar[bool] = True
    """The run's verdict is a verdict on a build, so the webhook is told of it."""
    asks_agent: ClassVar[bool] = True
    """The run's attempts are sent to the target, so their tokens count as spend."""
    can_be_baseline: ClassVar[bool] = True
    """A later run may be measured against this one without naming it."""
    how_to_get_baseline: ClassVar[str] = "name one with --baseline"
    can_be_pruned: ClassVar[bool] = True
    can_be_latest: ClassVar[bool] = True
    """`latest` and `previous` may mean this run."""
    counts_as_try: ClassVar[bool] = True
    """The agent's failures here hold back a pass in another run of the same build, and the other way round."""
    takes_submissions: ClassVar[bool] = False
    """Cases are submitted with their documents, for workers to take, and have no scenario files."""
    max_tries: ClassVar[int | None] = None
    """How often a job is tried after our own failure. With None, the failure stands or waits for `resume`."""
    judges_apart: ClassVar[bool] = False
    """Judging is claimed separately and has slots of its own, so that a slow judge holds up no attempt."""

    @property
    def allows_writes(self) -> bool:
        """Whether a target that is a sandbox is sent the turns that write."""
        return True

    @property
    def keeps_grades_of(self) -> int | None:
        """The key of the monitor whose earlier rounds' grades hold for a package that is unchanged."""
        return None

    def may_pay_judges(self, spent: float) -> bool:
        """Whether a judge may be asked once the run has cost this much."""
        return True

    @property
    def replays(self) -> str | None:
        """The id of the run whose stored traces stand in for the target."""
        return None

    @property
    def shard_gap(self) -> ShardGap | None:
        return None

    @property
    def untested(self) -> tuple[str, ...]:
        """The ids of cases that belong in the run but can have no result in it, so that it cannot ship."""
        return ()

    def require_recheckable(self, run_id: str) -> None:
        """Raises UsageError if today's scenario files cannot be applied to the run."""


class PlainOrigin(OriginRules, frozen=True, kw_only=True, tag="plain"):
    """A run that somebody started against the target."""


class ReleaseOrigin(OriginRules, frozen=True, kw_only=True, tag="release"):
    """A run that is one step of a release. The release announces its own result."""

    announced = False


class RecheckOrigin(OriginRules, frozen=True, kw_only=True, tag="recheck"):
    """A run that applies today's scenario files to the stored traces of another."""

    of: str
    inherited_gap: ShardGap | None = None
    """The shards that the other run lacked when it was rechecked."""
    untraced: tuple[str, ...] = ()
    """Today's cases, within the other run's filters, of which it has no trace."""

    label = "recheck"
    announced = False
    asks_agent = False
    can_be_baseline = False
    how_to_get_baseline = "recheck a run that has one"

    @property
    def replays(self) -> str:
        return self.of

    @property
    def shard_gap(self) -> ShardGap | None:
        return self.inherited_gap

    @property
    def untested(self) -> tuple[str, ...]:
        return self.untraced


class QueueOrigin(OriginRules, frozen=True, kw_only=True, tag="queue"):
    """A run that grows as artifacts are submitted. Nobody is there to resume it, so it retries by itself."""

    name: str

    announced = False
    asks_agent = False
    can_be_pruned = False
    counts_as_try = False
    takes_submissions = True
    max_tries = 3
    judges_apart = True

    def require_recheckable(self, run_id: str) -> None:
        raise UsageError(
            f"Run {run_id} is a queue, which has no scenario files.", "Submit its artifacts again."
        )


class Split(Record, frozen=True, kw_only=True):
    """How a suite was dealt out to shards."""

    count: int
    suite: str
    """A fingerprint of all that the shards of one run must share."""
    selection: str
    """The filters, without the shard."""

    def matches(self, other: "Split") -> bool:
        return (self.suite, self.count) == (other.suite, other.count)


class ShardOrigin(OriginRules, frozen=True, kw_only=True, tag="shard"):
    """A run of one share of a suite's cases."""

    split: Split
    index: int
    """Counted from 1."""

    announced = False

    def require_recheckable(self, run_id: str) -> None:
        raise UsageError(
            f"Run {run_id} is one shard.", "Merge the shards, and recheck the run that they make."
        )


class MergeOrigin(OriginRules, frozen=True, kw_only=True, tag="merge"):
    """The run that `merge` makes of a suite's shards."""

    split: Split
    joined: dict[int, str] = {}
    """The id of each shard's run, by the shard's index."""

    @property
    def shard_gap(self) -> ShardGap | None:
        count = self.split.count
        missing = tuple(index for index in range(1, count + 1) if index not in self.joined)
        return ShardGap(missing=missing, count=count) if missing else None


class MonitorOrigin(OriginRules, frozen=True, kw_only=True, tag="monitor"):
    """One round of a monitor. The monitor announces incidents, and keeps the verdict after second tries."""

    monitor: int
    """The monitor's key."""
    round: int
    writes: bool = False
    allowance: float | None = None
    """What was left of the day's cost limit when the round began."""

    label = "round"
    announced = False
    can_be_baseline = False
    how_to_get_baseline = "ship one with `tui-eval run --baseline RUN` and the same filters"
    can_be_latest = False
    counts_as_try = False

    @property
    def allows_writes(self) -> bool:
        return self.writes

    @property
    def keeps_grades_of(self) -> int:
        return self.monitor

    def may_pay_judges(self, spent: float) -> bool:
        return self.allowance is None or spent < self.allowance


Origin = PlainOrigin | ReleaseOrigin | RecheckOrigin | QueueOrigin | ShardOrigin | MergeOrigin | MonitorOrigin
