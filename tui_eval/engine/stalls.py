"""Decides when a stall of the runner leaves an attempt without a result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from tui_eval.lag import Stopwatch, distorts
from tui_eval.model.causes import finding
from tui_eval.model.errors import FaultError
from tui_eval.model.gate import Gate
from tui_eval.model.result import Attempt
from tui_eval.model.trace import Trace

MOST_TRIES = 3
_LOST_CONTACT = ("unreachable", "evidence_unavailable", "client_error")
_LOSES_CONTACT_FROM = 1.0
"""A stall of this many seconds may outlast a connection, or the wait for a transcript."""


@contextmanager
def owning_stalls(timeout: float) -> Iterator[None]:
    """Turns a failure to hear from the target into the runner's own, if the runner was not listening."""
    try:
        with Stopwatch() as watch:
            yield
    except FaultError as fault:
        timed_out = fault.cause == "timeout" and watch.cut_short(timeout)
        lost = fault.cause in _LOST_CONTACT and watch.stall >= _LOSES_CONTACT_FROM
        if timed_out or lost:
            reason = f"the runner stalled for {watch.stall:.2f}s, which may have caused this: {fault.detail}"
            raise FaultError("runner_stalled", reason) from None
        raise


def agent_seconds(trace: Trace) -> float | None:
    seconds = [turn.seconds for turn in trace.turns]
    if not seconds or None in seconds:
        return None
    return round(sum(filter(None, seconds)), 4)


def is_mistimed(trace: Trace) -> bool:
    return distorts(sum(turn.stall for turn in trace.turns), agent_seconds(trace) or 0)


def held_to_gate(attempt: Attempt, gate: Gate) -> Attempt:
    """A mistimed attempt has no result where the gate needs its latency. A failure stands."""
    if not attempt.mistimed or gate.max_p95_increase is None:
        return attempt
    if attempt.finding.outcome not in ("PASS", "WARN"):
        return attempt
    reason = "the runner stalled while it timed the agent, and the p95 gate needs that time"
    return replace(attempt, finding=finding("agent_runtime", "runner_stalled", reason), judged="no")


def counted_with(attempt: Attempt, discarded: Sequence[Attempt]) -> Attempt:
    """Attempts that were made again were paid for too."""
    usages = [each.usage for each in (attempt, *discarded) if each.usage]
    return replace(attempt, usage=sum(usages[1:], usages[0])) if usages else attempt
