"""What a round's run showed, once each second try has taken the place of the first."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from tui_eval.model.monitor import BrokenCase, Round
from tui_eval.model.result import CaseRow, Standing
from tui_eval.model.run import Run, Summary
from tui_eval.operations.monitor.planning import MAY_HAVE_WRITTEN, ONLY_WRITES, WROTE_UNASKED
from tui_eval.operations.monitor.second_tries import (
    attempts_in,
    did_harm,
    gave_up,
    standing_after_second_try,
    was_tried_again,
)
from tui_eval.presentation.contacts import contact_for
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.gates import allowed
from tui_eval.verdict.tally import classify

_NO_ANSWER = (
    "timeout",
    "unreachable",
    "auth_failed",
    "http_error",
    "bad_reply",
    "turn_unfinished",
    "client_error",
    "task_failed",
)
_ANSWERED_WITHOUT_EVIDENCE = ("evidence_unavailable", "evidence_incomplete", "not_observable", "golden_drift")


@dataclass
class Findings:
    """The results of one round."""

    run: Run
    version: str | None
    rows: list[CaseRow]
    summary: Summary
    broken: list[BrokenCase] = field(default_factory=list)
    """The cases whose failure, or lack of an answer, is confirmed."""
    blips: list[str] = field(default_factory=list)
    unsettled: set[str] = field(default_factory=set)
    """The cases whose second try neither passed nor failed, as when a judge is down."""
    clean: set[str] = field(default_factory=set)
    """The cases that passed at the first try, or whose outcome the gate allows."""
    down: bool = False
    out_of_money: bool = False
    """The day's cost limit is reached."""
    trouble: str | None = None
    """What was wrong with the monitor itself."""
    learnt: dict[str, str] = field(default_factory=dict)
    """By case id, why it should not be sent again."""
    withheld: dict[str, str] = field(default_factory=dict)
    """By case id, why a case that wrote or may have written was not sent. Its outcome stands."""

    @property
    def later_versions(self) -> tuple[str, ...]:
        """Those that were deployed during the round."""
        return self.run.versions.seen[1:]


def got_no_answer(row: CaseRow) -> bool:
    return row.outcome == "ERROR" and _cause(row) in _NO_ANSWER


def got_an_answer(row: CaseRow) -> bool:
    """A recording or a file passes without the target, so it shows nothing of the target's health."""
    if row.info.kind in ("recording", "artifact") or row.standing is None:
        return False
    return row.outcome != "ERROR" or _cause(row) in _ANSWERED_WITHOUT_EVIDENCE


def _cause(row: CaseRow) -> str | None:
    return next(iter(row.standing.finding.causes), None) if row.standing else None


def read_findings(store: Store, run: Run, version: str | None, previous: Round | None) -> Findings:
    rows = []
    tried_again = set()
    learnt = {}
    for row in cases.rows(store, run.key):
        if _cause(row) == "write_held_back":
            learnt[row.info.id] = ONLY_WRITES
            continue
        events = cases.events(store, row.key) if _may_have_more_to_it(row) else []
        if any("possible_write" in attempt.finding.causes for attempt in attempts_in(events)):
            learnt[row.info.id] = MAY_HAVE_WRITTEN
        if was_tried_again(events):
            tried_again.add(row.info.id)
            second = standing_after_second_try(store, run, row.key, events)
            rows.append(replace(row, standing=second or row.standing))
        else:
            rows.append(row)
    withheld = {
        case: why for case, why in run.spec.skipped.items() if why in (WROTE_UNASKED, MAY_HAVE_WRITTEN)
    }
    findings = Findings(run, version, rows, runs.summarise(run, rows), learnt=learnt, withheld=withheld)
    _sort_cases(findings, tried_again, previous)
    return findings


def _may_have_more_to_it(row: CaseRow) -> bool:
    """A pass hides an error before it, which only the number of its attempt gives away."""
    if row.standing is None:
        return False
    return row.outcome != "PASS" or row.standing.attempt > 1


def _sort_cases(findings: Findings, tried_again: set[str], previous: Round | None) -> None:
    run = findings.run
    blocking = {case for rule in findings.summary.rules if rule.verdict == "BLOCK" for case in rule.cases}
    nothing_answered = not any(map(got_an_answer, findings.rows))
    last_outcomes = previous.outcomes if previous and _same_versions(previous, findings) else {}
    for row in findings.rows:
        case = row.info.id
        if row.standing is None:
            continue
        excused = allowed(classify(row), run.spec.gate) and case not in blocking
        if got_no_answer(row) and nothing_answered:
            excused = False
        # A write gets no second try, so it is the next round on the same version that confirms its failure.
        failed_last_round = last_outcomes.get(case) in ("FAIL", "ERROR")
        confirmed = case in tried_again or failed_last_round or (got_no_answer(row) and gave_up(run))
        failed = row.outcome == "FAIL" or got_no_answer(row)
        if (did_harm(row.standing) or (failed and confirmed)) and not excused:
            findings.broken.append(_broken_case(row, row.standing, findings, previous))
        elif case in tried_again and row.outcome == "PASS":
            findings.blips.append(case)
        elif case in tried_again and row.outcome not in ("FAIL", "ERROR"):
            findings.unsettled.add(case)
        elif row.outcome == "PASS" or excused:
            findings.clean.add(case)
    findings.down = nothing_answered and any(case.outcome == "ERROR" for case in findings.broken)


def _same_versions(previous: Round, findings: Findings) -> bool:
    return {previous.version, *previous.later_versions} == {findings.version, *findings.later_versions}


def _suspects(case: str, findings: Findings, previous: Round | None) -> tuple[str, ...]:
    """The versions that may have broken the case, the latest last.

    If the version changed during the round, the one that answered the case in the round before is cleared.
    """
    if findings.version is None:
        return ()
    versions = (findings.version, *findings.later_versions)
    if previous is None or previous.later_versions or previous.outcomes.get(case) in (None, "ERROR"):
        return versions
    return tuple(version for version in versions if version != previous.version) or versions


def _broken_case(row: CaseRow, standing: Standing, findings: Findings, previous: Round | None) -> BrokenCase:
    run = findings.run
    found = standing.finding
    wrote = bool(standing.side_effects)
    suspects = _suspects(row.info.id, findings, previous)
    version_held = run.versions.confirmed_at_end and not findings.later_versions
    return BrokenCase(
        id=row.info.id,
        outcome="FAIL" if did_harm(standing) else found.outcome,
        cause=_cause(row),
        blame=found.blame,
        reason=found.reason,
        tool=found.tool,
        exposed=bool(standing.exposures) or "leak" in found.causes,
        wrote=wrote,
        wrote_on=suspects if wrote and version_held else (),
        may_have_written_on=suspects if wrote and not version_held else (),
        version=suspects[-1] if suspects else None,
        run_id=run.id,
        contact=contact_for(run, row),
    )
