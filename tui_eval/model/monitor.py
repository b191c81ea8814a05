"""A monitor, its rounds and its incidents, and the status that any reader derives from them."""

from collections.abc import Sequence
from typing import Literal, get_args

from tui_eval.model.contact import Contact
from tui_eval.model.record import Record
from tui_eval.model.result import Blame, Outcome
from tui_eval.model.run import Verdict

State = Literal["HEALTHY", "DEGRADED", "FAILING", "DOWN", "STALE"]
STATES: tuple[State, ...] = get_args(State)
INTERVALS_TO_STALE = 2
CLEAN_ROUNDS_TO_RECOVER = 2


class Monitor(Record, frozen=True, kw_only=True):
    """The watch on one target and selection. A restart takes up the same monitor."""

    key: int = 0
    target: str
    selection: str = ""
    every: float
    """The seconds from the start of one round to the start of the next."""
    writes: bool = False
    started_at: float
    """When it was last started."""
    stopped_at: float | None = None
    """When it ended in good order. A monitor that died has none."""
    version: str | None = None
    """What the target last reported, which may be newer than the last round."""
    running: str | None = None
    """The id of the run of the round that is under way."""
    trouble: str | None = None
    """What is wrong with the monitor itself, such as a scenario file that no longer loads."""
    webhook_error: str | None = None
    """Why an alert is still waiting to be delivered."""


class Round(Record, frozen=True, kw_only=True):
    """A finished round. It is kept after its run has been deleted."""

    number: int
    """Counted from 1, across restarts."""
    run_id: str
    started_at: float
    finished_at: float
    version: str | None = None
    """What the target reported when the round began."""
    later_versions: tuple[str, ...] = ()
    """Those that were deployed during the round."""
    state: State
    verdict: Verdict
    """The verdict once each second try has taken the place of the first."""
    reasons: tuple[str, ...] = ()
    """Why the state is not HEALTHY, the worst first."""
    scope: str = ""
    outcomes: dict[str, Outcome | None] = {}
    """By case id, after second tries. A case that did not finish has None."""
    blips: tuple[str, ...] = ()
    """The cases that failed or could not run, and then passed on their second try."""
    median_seconds: float | None = None
    p95_seconds: float | None = None
    """Like `median_seconds`, of the agent's time for a case."""


class BrokenCase(Record, frozen=True, kw_only=True):
    """One case of an incident, as it was when it broke."""

    id: str
    outcome: Outcome
    cause: str | None = None
    blame: Blame | None = None
    reason: str = ""
    tool: str | None = None
    exposed: bool = False
    """It leaked, or crossed a tenant."""
    wrote: bool = False
    """It had a side effect, so it is not sent again while the target reports the same version."""
    wrote_on: tuple[str, ...] = ()
    """The versions on which it is known to have had one."""
    may_have_written_on: tuple[str, ...] = ()
    """The versions that may have had one, in a round that was not seen to begin and end on one version."""
    version: str | None = None
    """The version that is blamed."""
    run_id: str
    """The run that has the evidence."""
    contact: Contact | None = None


class Incident(Record, frozen=True, kw_only=True):
    """The cases that broke together."""

    key: int = 0
    kind: Literal["failure", "outage"] = "failure"
    """In an outage, no case got an answer."""
    opened_at: float
    round: int
    """The number of the round that opened it."""
    run_id: str
    version: str | None = None
    cases: tuple[BrokenCase, ...]
    clean_rounds: int = 0
    """How many of the latest rounds in a row were clean for all its cases."""
    closed_at: float | None = None
    closed_in: str | None = None
    """The id of the run of the round that closed it."""
    closed_on: str | None = None
    """The version that the target had by then."""
    alerted: bool = False
    recovery_alerted: bool = False

    @property
    def case_ids(self) -> list[str]:
        return [case.id for case in self.cases]

    @property
    def owes_alert(self) -> bool:
        if self.closed_at is None:
            return not self.alerted
        return not self.recovery_alerted


class Status(Record, frozen=True, kw_only=True):
    """How a monitor stands at one moment."""

    monitor: Monitor
    state: State
    verdict: Verdict
    """It is SHIP only if a fresh round shipped on the version that the target reports now."""
    reasons: tuple[str, ...]
    version: str | None
    """The version that the last round tested."""
    last_round: Round | None
    age: float | None
    """The seconds since the last round finished."""
    incidents: tuple[Incident, ...]
    """Those that are open, the oldest first."""
    blips: int
    """In all rounds."""


def status_of(
    monitor: Monitor,
    last_round: Round | None,
    incidents: Sequence[Incident],
    *,
    blips: int,
    alive: bool,
    now: float,
) -> Status:
    """`alive` is whether the monitor's process may still be there."""
    state: State = last_round.state if last_round else "STALE"
    verdict: Verdict = last_round.verdict if last_round else "HOLD"
    doubts = []
    if silence := _silence(monitor, last_round, alive, now):
        state = "STALE"
        doubts.append(silence)
    if last_round and monitor.version not in (None, last_round.version):
        doubts.append(f"the target now reports version {monitor.version}, which no round has tested")
    if doubts and verdict == "SHIP":
        verdict = "HOLD"
    troubles = [trouble for trouble in (monitor.trouble, monitor.webhook_error) if trouble]
    if troubles and state == "HEALTHY":
        state = "DEGRADED"
    return Status(
        monitor=monitor,
        state=state,
        verdict=verdict,
        reasons=tuple(dict.fromkeys((*doubts, *(last_round.reasons if last_round else ()), *troubles))),
        version=last_round.version if last_round else None,
        last_round=last_round,
        age=max(now - last_round.finished_at, 0) if last_round else None,
        incidents=tuple(incidents),
        blips=blips,
    )


def _silence(monitor: Monitor, last_round: Round | None, alive: bool, now: float) -> str | None:
    """Why the last round no longer speaks for the target, if it does not."""
    if monitor.stopped_at is not None:
        return "the monitor has stopped"
    if not alive:
        return "the monitor has died"
    if last_round is None:
        return "no round has finished yet"
    # A round that seems to lie in the future, because the clock was set back, is no fresher.
    if abs(now - last_round.finished_at) > INTERVALS_TO_STALE * monitor.every:
        return "no round has finished within two intervals"
    return None
