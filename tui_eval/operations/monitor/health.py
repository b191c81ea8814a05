"""The state and the verdict of a round."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from tui_eval.model.causes import CAUSES
from tui_eval.model.monitor import BrokenCase, Incident, Round, State
from tui_eval.model.result import Outcome
from tui_eval.model.run import Verdict
from tui_eval.model.text import counted, duration
from tui_eval.operations.monitor.findings import Findings
from tui_eval.operations.monitor.planning import ONLY_WRITES, WROTE_UNASKED
from tui_eval.verdict.figures import percentile

ROUNDS_COMPARED = 12
_SLOW_FACTOR = 2
_SLOW_MARGIN_SECONDS = 1


def has_failure(findings: Findings) -> bool:
    """Whether a failure is confirmed, as against a case that got no answer."""
    wrote_before = WROTE_UNASKED in findings.withheld.values()
    return wrote_before or any(case.outcome == "FAIL" for case in findings.broken)


def own_verdict(findings: Findings) -> Verdict:
    """The verdict on this round alone, whatever incidents are open."""
    if has_failure(findings):
        return "BLOCK"
    if findings.summary.verdict == "SHIP" and (findings.withheld or findings.broken):
        return "HOLD"
    return findings.summary.verdict


def round_of(
    findings: Findings,
    still_open: Sequence[Incident],
    earlier: Sequence[Round],
    *,
    number: int,
    started_at: float,
    finished_at: float,
) -> Round:
    """`earlier` has the rounds that tell what latency is usual."""
    timed = (row.standing for row in findings.rows if row.standing and row.outcome != "ERROR")
    seconds = [standing.agent_seconds for standing in timed if standing.agent_seconds is not None]
    middle = percentile(seconds, 0.5)
    reasons = (*_problems(findings), *_doubts(findings, still_open), *_slowness(middle, earlier))
    verdict = own_verdict(findings)
    if still_open and verdict == "SHIP":
        verdict = "HOLD"
    outcomes: dict[str, Outcome | None] = {row.info.id: row.outcome for row in findings.rows}
    for case, why in findings.withheld.items():
        outcomes[case] = "FAIL" if why == WROTE_UNASKED else "WARN"
    return Round(
        number=number,
        run_id=findings.run.id,
        started_at=started_at,
        finished_at=finished_at,
        version=findings.version,
        later_versions=findings.later_versions,
        state=_state(findings, reasons),
        verdict=verdict,
        reasons=reasons,
        scope=_scope(findings),
        outcomes=outcomes,
        blips=tuple(findings.blips),
        median_seconds=middle,
        p95_seconds=percentile(seconds, 0.95),
    )


def _state(findings: Findings, reasons: Sequence[str]) -> State:
    if findings.down:
        return "DOWN"
    if findings.broken or has_failure(findings):
        return "FAILING"
    return "DEGRADED" if reasons else "HEALTHY"


def commonest_cause(broken: Sequence[BrokenCase]) -> str:
    causes = Counter(case.cause for case in broken if case.cause)
    return CAUSES[causes.most_common(1)[0][0]].label.lower() if causes else "no known cause"


def _problems(findings: Findings) -> Iterator[str]:
    if findings.down:
        yield f"no case got an answer: {commonest_cause(findings.broken)}"
        return
    for why, count in Counter(findings.withheld.values()).items():
        yield f"{counted(count, 'case')} not sent, since {why}"
    yield from findings.summary.reasons
    tolerated = sum(row.outcome != "PASS" and row.info.id in findings.clean for row in findings.rows)
    if tolerated:
        yield f"{counted(tolerated, 'case')} did not pass, which the gate allows"


def _doubts(findings: Findings, still_open: Sequence[Incident]) -> Iterator[str]:
    if findings.trouble:
        yield findings.trouble
    if findings.blips:
        yield f"{counted(len(findings.blips), 'case')} needed a second try"
    if findings.unsettled:
        yield f"{counted(len(findings.unsettled), 'case')} neither passed nor failed on a second try"
    if still_open and not findings.broken and not findings.withheld:
        yield f"{counted(len(still_open), 'incident')} will close after two clean rounds in a row"
    if findings.out_of_money:
        yield "the day's cost limit is reached, so no new answer is judged"
    if findings.run.versions.error and not findings.down:
        yield f"the version cannot be read: {findings.run.versions.error}"


def _slowness(middle: float | None, earlier: Sequence[Round]) -> Iterator[str]:
    known = [each.median_seconds for each in earlier if each.median_seconds is not None]
    if middle is None or not known:
        return
    usual = median(known)
    if middle > max(usual * _SLOW_FACTOR, usual + _SLOW_MARGIN_SECONDS):
        yield f"the agent is slow, at {duration(middle)} a case instead of {duration(usual)}"


def _scope(findings: Findings) -> str:
    spec = findings.run.spec
    only_write = [*spec.skipped.values(), *findings.learnt.values()].count(ONLY_WRITES)
    if not only_write:
        return spec.scope
    return f"{len(findings.rows):,} of {counted(spec.suite_count, 'case')}, {only_write:,} would only write"
