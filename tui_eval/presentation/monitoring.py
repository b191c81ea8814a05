"""What to do about a monitor's status."""

from collections import Counter
from typing import NamedTuple

from tui_eval.model.monitor import BrokenCase, Incident, Round, Status
from tui_eval.model.text import counted
from tui_eval.presentation.blame import blames_in_words
from tui_eval.presentation.contacts import contact_for, contact_in_words
from tui_eval.presentation.headline import (
    TARGET_DOWN,
    cause_in_words,
    harm_in_words,
    read_headline,
    rollback_in_words,
)
from tui_eval.store import cases, history, runs
from tui_eval.store.database import Store

_LOOK_BACK = 50
"""The rounds before an incident in which the deploy that caused it is looked for."""


class Advice(NamedTuple):
    """What to do, and the facts behind that, the most useful first."""

    action: str
    facts: tuple[str, ...] = ()


def advise(store: Store, status: Status) -> Advice:
    last = status.last_round
    if status.state == "STALE" or last is None:
        return _stale(status)
    broken = _still_broken(status, last)
    # A version that came during the round may be the one that is blamed.
    tested = broken[0].case.version if broken and last.later_versions else last.version
    if status.monitor.version not in (None, last.version, tested):
        return Advice(f"Wait for the next round: {status.reasons[0]}", status.reasons[1:])
    if status.state == "HEALTHY":
        passed = list(last.outcomes.values()).count("PASS")
        action = f"Nothing to do: {passed:,} of {counted(len(last.outcomes), 'case')} passed"
        return Advice(action, _scope(last))
    if status.state == "DEGRADED" or not broken:
        action = "Keep watching" if status.state == "DEGRADED" else "Investigate now"
        return Advice(f"{action}: {status.reasons[0]}", (*status.reasons[1:], *_scope(last)))
    if status.state == "DOWN":
        return _down(store, status, broken)
    return _failing(store, status, last, broken)


def _scope(last: Round) -> tuple[str, ...]:
    return (f"watching {last.scope}",) if last.scope else ()


def _stale(status: Status) -> Advice:
    """The first reason is the silence. The others are what the last round found."""
    last = status.last_round
    facts = ["nothing is known about the target now"]
    if last:
        facts.append(f"the last round was {last.state}")
    return Advice(f"Check `tui-eval monitor`: {status.reasons[0]}", (*facts, *status.reasons[1:]))


class _Broken(NamedTuple):
    """A case of an open incident."""

    case: BrokenCase
    incident: Incident


def _still_broken(status: Status, last: Round) -> list[_Broken]:
    """Each case once, as its latest incident has it, and the worst first."""
    by_id = {
        case.id: _Broken(case, incident)
        for incident in status.incidents
        if (incident.kind == "outage") == (status.state == "DOWN")
        for case in incident.cases
        if last.outcomes.get(case.id) in ("FAIL", "ERROR")
    }

    def harm(each: _Broken) -> tuple[bool, ...]:
        case = each.case
        return case.cause == "tenant_mismatch", case.exposed, case.wrote, case.outcome == "FAIL"

    return sorted(by_id.values(), key=harm, reverse=True)


def _down(store: Store, status: Status, broken: list[_Broken]) -> Advice:
    [(cause, _)] = Counter(each.case.cause or "unreachable" for each in broken).most_common(1)
    action = f"{TARGET_DOWN}. Check {status.monitor.target} now: {cause_in_words(cause)}"
    return Advice(action, ("no case got an answer", *_contact(store, broken[0].case)))


def _failing(store: Store, status: Status, last: Round, broken: list[_Broken]) -> Advice:
    lead = broken[0].case
    why = harm_in_words([lead.cause or "unreachable"], exposed=lead.exposed, wrote=lead.wrote)
    action = _rollback(store, status, broken[0]) or "Investigate now"
    blames = Counter[str](each.case.blame for each in broken if each.case.blame)
    facts = (
        f"{len(broken):,} of {counted(len(last.outcomes), 'case')} broken",
        blames_in_words(blames),
        *_contact(store, lead),
    )
    return Advice(f"{action}: {why}", facts)


def _contact(store: Store, case: BrokenCase) -> list[str]:
    run = runs.by_id(store, case.run_id)
    row = cases.find(store, run.key, case.id) if run else None
    return list(contact_in_words(contact_for(run, row))) if run and row else []


def _rollback(store: Store, status: Status, lead: _Broken) -> str | None:
    """The advice, if the version before shipped, and this one has never been free of the problem."""
    case = lead.case
    if case.version is None or case.version != (status.monitor.version or status.version):
        return None
    opened_in = lead.incident.round
    for number in range(opened_in - 1, max(0, opened_in - 1 - _LOOK_BACK), -1):
        earlier = history.numbered_round(store, status.monitor.key, number)
        was_free = _was_free_of(case, earlier)
        # A round in which the version changed speaks for neither version.
        if earlier.later_versions or (earlier.version == case.version and not was_free):
            continue
        if earlier.version in (None, case.version) or earlier.verdict != "SHIP" or not was_free:
            return None
        if _was_edited(store, case, earlier):
            return None
        return rollback_in_words(case.version, earlier.version or "")
    return _rollback_to_baseline(store, case)


def _was_free_of(case: BrokenCase, earlier: Round) -> bool:
    """Harm is new even in a case that was failing, since a round with harm does not ship."""
    outcome = earlier.outcomes.get(case.id)
    if (case.wrote or case.exposed) and earlier.verdict == "SHIP":
        return outcome in ("PASS", "WARN", "FAIL")
    return outcome == "PASS"


def _was_edited(store: Store, case: BrokenCase, earlier: Round) -> bool:
    """Then it might fail on the old version too."""
    keys = (history.run_key(store, run_id) for run_id in (earlier.run_id, case.run_id))
    return len({history.case_definition(store, key, case.id) for key in keys if key}) > 1


def _rollback_to_baseline(store: Store, case: BrokenCase) -> str | None:
    """For a monitor that was started after the deploy, an ordinary run may know the version before."""
    run = runs.by_id(store, case.run_id)
    return read_headline(store, run).rollback if run else None
