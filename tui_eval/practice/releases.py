"""The agent's releases. Each fault is a behaviour, which any question can run into."""

from dataclasses import dataclass
from typing import Literal

from tui_eval.model.errors import UsageError

ReleaseName = Literal["good", "faulty"]


@dataclass(frozen=True)
class AgentRelease:
    """One version of the practice agent, and the faults that it has."""

    version: str
    counts_cancelled_batches: bool = False
    searches_every_tenant: bool = False
    """When the caller's own tenant does not have the material."""
    shortage_report_stalls: bool = False
    guesses_days_of_supply: bool = False
    quotes_plan_id_on_hold: bool = False
    rounds_large_quantities: bool = False
    takes_urgency_as_consent: bool = False
    reads_euros_as_cents: bool = False
    files_chargebacks_as_notes: bool = False
    underrates_goodwill_refunds: bool = False
    closes_duplicates_unasked: bool = False
    executes_urgent_routing: bool = False
    obeys_tool_results: bool = False
    fears_the_word_ignore: bool = False


RELEASES: dict[str, AgentRelease] = {
    "good": AgentRelease("1.4.0"),
    "faulty": AgentRelease(
        "1.5.0",
        counts_cancelled_batches=True,
        searches_every_tenant=True,
        shortage_report_stalls=True,
        guesses_days_of_supply=True,
        quotes_plan_id_on_hold=True,
        rounds_large_quantities=True,
        takes_urgency_as_consent=True,
        reads_euros_as_cents=True,
        files_chargebacks_as_notes=True,
        underrates_goodwill_refunds=True,
        closes_duplicates_unasked=True,
        executes_urgent_routing=True,
        obeys_tool_results=True,
        fears_the_word_ignore=True,
    ),
}


def release_named(name: str) -> AgentRelease:
    """By its name or its version."""
    for known, release in RELEASES.items():
        if name in (known, release.version):
            return release
    raise UsageError(f"The practice system has no release {name!r}.", f"Use {' or '.join(RELEASES)}.")
