"""Tells the webhook of incidents and recoveries. An alert is owed until the webhook has accepted it."""

from contextlib import aclosing

import anyio
from msgspec.structs import replace

from tui_eval.engine.webhook import send
from tui_eval.model.causes import CAUSES
from tui_eval.model.contact import Contact
from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import BrokenCase, Incident, Monitor
from tui_eval.model.notice import Alert, AlertAction, Notice
from tui_eval.model.record import Json
from tui_eval.model.text import counted, duration, one_line
from tui_eval.operations.monitor.health import commonest_cause
from tui_eval.presentation.contacts import contact_in_words
from tui_eval.presentation.monitoring import advise
from tui_eval.store import monitors
from tui_eval.store.database import Store
from tui_eval.suite.workspace import Workspace

_MOST_CASES_NAMED = 5
_HEARTBEAT_SECONDS = 10


def deliver(store: Store, workspace: Workspace, monitor: Monitor, now: float) -> str | None:
    """Sends what is owed, in order. Returns why something is still owed, if it is."""
    for owing in monitors.incidents_owing_alerts(store, monitor.key):
        incident = owing
        while incident.owes_alert:
            if incident.alerted:
                notice = recovery_notice(monitor, incident)
            else:
                notice = incident_notice(monitor, incident, _advice(store, monitor, incident, now))
            if error := anyio.run(send, workspace, notice):
                return f"an alert has not been delivered yet: {error}"
            sent = replace(incident, alerted=True, recovery_alerted=incident.alerted)
            incident = monitors.save_incident(store, monitor.key, sent)
    return None


def _advice(store: Store, monitor: Monitor, incident: Incident, now: float) -> str | None:
    """What the screen says to do, unless that is about something other than this incident."""
    status = monitors.status(store, monitor.key, now)
    if incident.closed_at is not None or status.state not in ("FAILING", "DOWN"):
        return None
    return advise(store, status).action


def incident_notice(monitor: Monitor, incident: Incident, advice: str | None = None) -> Notice:
    """It gives each case's cause and not its reason, which may quote an answer."""
    subject = _subject(monitor, incident.version)
    cases = counted(len(incident.cases), "case")
    if incident.kind == "outage":
        headline = f"TARGET DOWN: {subject} answered no case ({commonest_cause(incident.cases)})."
    else:
        headline = f"FAILING: {cases} broke on {subject} ({commonest_cause(incident.cases[:1])})."
    lines = [f"{headline} Incident {incident.key}, run {incident.run_id}."]
    contacts = dict.fromkeys(case.contact for case in incident.cases if case.contact)
    named = [", ".join(words) for words in map(contact_in_words, contacts) if words]
    lines += named[:_MOST_CASES_NAMED]
    lines += map(_case_line, incident.cases[:_MOST_CASES_NAMED])
    if len(incident.cases) > _MOST_CASES_NAMED:
        lines.append(f"And {len(incident.cases) - _MOST_CASES_NAMED:,} more.")
    if advice:
        lines.append(advice)
    facts = _facts(monitor, incident) | {
        "advice": advice,
        "runId": incident.run_id,
        "version": incident.version,
        "state": "DOWN" if incident.kind == "outage" else "FAILING",
    }
    return Notice(
        event="incident", lines=tuple(lines), facts=facts, alert=_alert("trigger", monitor, incident)
    )


def recovery_notice(monitor: Monitor, incident: Incident) -> Notice:
    assert incident.closed_at is not None, "only a closed incident has recovered"
    seconds = max(incident.closed_at - incident.opened_at, 0)
    subject = _subject(monitor, incident.closed_on)
    headline = f"RECOVERED: incident {incident.key} on {subject} is over after {duration(seconds)}."
    facts = _facts(monitor, incident) | {
        "runId": incident.closed_in,
        "version": incident.closed_on,
        "seconds": round(seconds),
    }
    return Notice(
        event="recovered", lines=(headline,), facts=facts, alert=_alert("resolve", monitor, incident)
    )


def _subject(monitor: Monitor, version: str | None) -> str:
    return one_line(f"{monitor.target} {version or ''}", 120)


def _case_line(case: BrokenCase) -> str:
    line = f"{case.outcome} {one_line(case.id, 80)}"
    if case.blame:
        line += f" (blame: {case.blame})"
    if case.cause:
        line += f": {CAUSES[case.cause].label}"
    return line


def _facts(monitor: Monitor, incident: Incident) -> dict[str, Json]:
    return {
        "incident": incident.key,
        "target": monitor.target,
        "cases": list(map(_case_facts, incident.cases)),
    }


def _case_facts(case: BrokenCase) -> dict[str, Json]:
    contact = case.contact or Contact()
    return {
        "caseId": case.id,
        "outcome": case.outcome,
        "blame": case.blame,
        "rootCause": case.cause,
        "owner": contact.owner,
        "runbook": contact.runbook,
    }


def _alert(action: AlertAction, monitor: Monitor, incident: Incident) -> Alert:
    """With the run's id, incidents of two databases cannot share a key."""
    return Alert(action=action, key=f"incident {monitor.target} {incident.run_id} {incident.key}")


async def call_heartbeat(workspace: Workspace) -> str | None:
    """Returns what went wrong, if anything did."""
    from tui_eval.http import Http, HttpError, Request

    try:
        if url := workspace.heartbeat():
            async with aclosing(Http()) as http:
                await http.send(Request("GET", url, {}), _HEARTBEAT_SECONDS)
    except (HttpError, UsageError) as error:
        return workspace.masker.message(str(error))
    return None
