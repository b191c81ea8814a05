"""When an incident opens, grows and closes."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.model.monitor import CLEAN_ROUNDS_TO_RECOVER, BrokenCase, Incident
from tui_eval.operations.monitor.findings import Findings, got_an_answer


def severity(case: BrokenCase) -> tuple[bool, bool, bool]:
    """The greater is the worse."""
    return case.wrote, case.exposed, case.outcome == "FAIL"


def after_round(
    open_before: Sequence[Incident], findings: Findings, number: int, now: float
) -> list[Incident]:
    """The incidents that were open, as they now stand, and then a new one if anything new broke."""
    counted = [_count_round(incident, findings, now) for incident in open_before]
    closed = [incident for incident in counted if incident.closed_at is not None]
    still_open = [incident for incident in counted if incident.closed_at is None]
    return [*closed, *with_broken_cases(still_open, findings, number, now)]


def _count_round(incident: Incident, findings: Findings, now: float) -> Incident:
    if not _is_clean(incident, findings):
        return replace(incident, clean_rounds=0)
    incident = replace(incident, clean_rounds=incident.clean_rounds + 1)
    if incident.clean_rounds < CLEAN_ROUNDS_TO_RECOVER:
        return incident
    return replace(incident, closed_at=now, closed_in=findings.run.id, closed_on=findings.version)


def _is_clean(incident: Incident, findings: Findings) -> bool:
    """A case that is no longer watched keeps no incident open. One that is withheld for a write does."""
    answered = {row.info.id for row in findings.rows if got_an_answer(row)}
    if incident.kind == "outage":
        return bool(answered)
    watched = {row.info.id for row in findings.rows} | findings.withheld.keys()
    answered_at_once = answered.difference(findings.blips, findings.unsettled)
    return all(
        case.id in findings.clean or (case.outcome == "ERROR" and case.id in answered_at_once)
        for case in incident.cases
        if case.id in watched
    )


def with_broken_cases(
    still_open: Sequence[Incident], findings: Findings, number: int, now: float
) -> list[Incident]:
    """Each broken case goes to the open incident that it belongs to. The others open one together."""
    incidents = list(still_open)
    new = []
    for case in findings.broken:
        index = next((at for at, each in enumerate(incidents) if _belongs(case, each, findings.down)), None)
        if index is None:
            new.append(case)
        else:
            incidents[index] = _with_case(incidents[index], case)
    if new:
        new.sort(key=severity, reverse=True)
        incident = Incident(
            kind="outage" if findings.down else "failure",
            opened_at=now,
            round=number,
            run_id=findings.run.id,
            version=new[0].version,
            cases=tuple(new),
        )
        incidents.append(incident)
    return incidents


def _belongs(case: BrokenCase, incident: Incident, down: bool) -> bool:
    """Whether the incident's alert already told of this. A case that has become worse is news."""
    if incident.kind == "outage":
        return case.outcome == "ERROR"
    if down:
        return False
    for known in incident.cases:
        same_fault = (known.cause, known.tool, known.version) == (case.cause, case.tool, case.version)
        if (known.id == case.id or same_fault) and severity(known) >= severity(case):
            return True
    return False


def _with_case(incident: Incident, case: BrokenCase) -> Incident:
    cases = {each.id: each for each in incident.cases}
    known = cases.get(case.id)
    if known is None:
        cases[case.id] = case
    elif case.wrote:
        cases[case.id] = replace(
            case,
            wrote_on=tuple(sorted({*known.wrote_on, *case.wrote_on})),
            may_have_written_on=tuple(sorted({*known.may_have_written_on, *case.may_have_written_on})),
        )
    # The outage is over once some case is answered, although others may still get no answer.
    clean_rounds = incident.clean_rounds if incident.kind == "outage" else 0
    return replace(incident, cases=tuple(cases.values()), clean_rounds=clean_rounds)
