"""Builds the report from a stored run."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from tui_eval.analysis.comparison import compare
from tui_eval.analysis.manifest import manifest
from tui_eval.analysis.measuring import measured
from tui_eval.model.artifact import ArtifactEvidence
from tui_eval.model.causes import CAUSES
from tui_eval.model.exchanges import closing_turn
from tui_eval.model.grades import JudgeCall, MetricGrade
from tui_eval.model.manifest import Subject
from tui_eval.model.placement import Step
from tui_eval.model.record import Json
from tui_eval.model.result import (
    Attempt,
    CaseDetail,
    CaseRow,
    CheckResult,
    Finding,
    Judgement,
    Review,
)
from tui_eval.model.run import Run
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Trace
from tui_eval.presentation.baseline import baseline_outcomes
from tui_eval.presentation.blame import next_step, would_settle
from tui_eval.presentation.cases import severity
from tui_eval.presentation.contacts import contact_for
from tui_eval.reports.artifact import ArtifactReport, artifact_report
from tui_eval.reports.model import (
    CaseReport,
    CaseVersions,
    CheckReport,
    CostReport,
    Deterministic,
    GoldenReport,
    GradeReport,
    HistoryEntry,
    JudgeReport,
    PromptChangeReport,
    RootCause,
    RunReport,
    Scope,
    Score,
    WrongStep,
)
from tui_eval.reports.trace import tokens_report, trace_report
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import Change, change_since
from tui_eval.verdict.figures import run_figures


def run_report(store: Store, run: Run) -> RunReport:
    """Without its cases, which `case_reports` gives one at a time."""
    summary = runs.summary(store, run)
    cost = runs.cost(store, run.key)
    all_cases = measured(store, run.key)
    return RunReport(
        run_id=run.id,
        verdict=summary.verdict,
        reasons=summary.reasons,
        rules=summary.rules,
        target=run.spec.target,
        created_at=timestamp(run.created_at),
        state=run.state,
        scope=Scope(
            selected=run.spec.case_count,
            total=run.spec.suite_count,
            selection=run.spec.selection,
            skipped=run.spec.skipped,
        ),
        baseline=run.spec.baseline,
        counts=summary.counts,
        unfinished=summary.unfinished,
        cost=CostReport(judges=cost.judges, agent=cost.agent, simulator=cost.simulator),
        dataset_versions=run.spec.dataset_versions,
        figures=run_figures(all_cases),
        manifest=manifest(store, run, all_cases),
        prompt_change=_prompt_change(store, run),
    )


def _prompt_change(store: Store, run: Run) -> PromptChangeReport | None:
    if run.spec.prompt_change is None:
        return None
    base = runs.by_id(store, run.spec.baseline)
    compared = compare(store, base, run, common=True) if base else None
    return PromptChangeReport(
        **msgspec.structs.asdict(run.spec.prompt_change),
        effect=compared.sentence if compared else "There is no baseline to compare with.",
        movements=compared.metrics if compared else {},
    )


def case_reports(store: Store, run: Run) -> Iterator[CaseReport]:
    before = baseline_outcomes(store, run)
    subject = runs.setup(store, run.key).subject
    for row in cases.rows(store, run.key):
        yield _case(
            cases.detail(store, row.key), run, subject, change_since(before, row.info.id, row.outcome)
        )


def ranked_rows(store: Store, run: Run) -> list[tuple[CaseRow, Change | None]]:
    """Every case with its change against the baseline, worst first."""
    before = baseline_outcomes(store, run)
    changes = [(row, change_since(before, row.info.id, row.outcome)) for row in cases.rows(store, run.key)]
    return sorted(changes, key=lambda each: severity(run, *each))


def is_problem(row: CaseRow) -> bool:
    """A pass counts only if a write was held back, or one of its trials did not pass."""
    if row.standing is None:
        return False
    count = row.standing.trials
    return row.outcome != "PASS" or row.standing.held_back or bool(count and count.passed < count.finished)


def reports_of(
    store: Store, run: Run, chosen: Iterable[tuple[CaseRow, Change | None]]
) -> Iterator[tuple[CaseRow, CaseReport]]:
    """Each of these rows with its report, whose evidence is read only when it is reached."""
    for detail, report in details_of(store, run, chosen):
        yield detail.row, report


def details_of(
    store: Store, run: Run, chosen: Iterable[tuple[CaseRow, Change | None]]
) -> Iterator[tuple[CaseDetail, CaseReport]]:
    """All that is stored about each of these rows, with its report."""
    subject = runs.setup(store, run.key).subject
    for row, changed in chosen:
        detail = cases.detail(store, row.key)
        yield detail, _case(detail, run, subject, changed)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _root_causes(found: Finding) -> list[RootCause]:
    return [
        RootCause(code=code, label=CAUSES[code].label, next_step=next_step(code, found))
        for code in found.causes
    ]


def _wrong_step(step: Step, trace: Trace) -> WrongStep:
    if step.call is None:
        return WrongStep(turn=step.turn, number=step.number, kind="answer", tool=None)
    call, _ = list(trace.turns[step.turn - 1].every_call())[step.call]
    return WrongStep(turn=step.turn, number=step.number, kind="call", tool=call.name)


def _case(detail: CaseDetail, run: Run, subject: Subject, changed: Change | None) -> CaseReport:
    row = detail.row
    evidence = detail.evidence
    standing = detail.row.standing
    found = standing.finding if standing else None
    trace = evidence.trace
    turns = evidence.trace.turns if evidence.trace else ()
    snapshots = [_golden(each, closing_turn(turns, each.turn)) for each in evidence.snapshots]
    before_asking = sorted(
        (each for each in snapshots if not each.read_back), key=lambda each: each.turn is None
    )
    contact = contact_for(run, row)
    return CaseReport(
        case_id=row.info.id,
        stability=row.info.stability,
        layer=row.info.layer,
        risk=row.info.risk,
        tags=row.info.tags,
        owner=contact.owner,
        runbook=contact.runbook,
        outcome=row.outcome,
        stage=found.stage if found else None,
        blame=found.blame if found else None,
        blame_confidence=found.confidence if found else None,
        would_settle_blame=would_settle(found) if found else None,
        first_wrong_step=_wrong_step(found.step, trace) if found and found.step and trace else None,
        reason=found.reason if found and found.reason else None,
        root_causes=_root_causes(found) if found else [],
        change=changed,
        trials=standing.trials if standing else None,
        flaky=bool(standing and standing.flaky),
        reviewed=bool(standing and standing.reviewed),
        write_held_back=bool(standing and standing.held_back),
        seconds=standing.seconds if standing else None,
        judge_cost=row.judge_cost,
        trace=trace_report(trace) if trace else None,
        deterministic=_deterministic(evidence.checks, detail.attempt),
        golden=before_asking[-1] if before_asking else None,
        snapshots=snapshots,
        artifact=_artifact(evidence.artifact),
        judges=[_judge(call) for call in detail.judge_calls],
        scores=_scores(row, evidence.checks, detail.attempt),
        versions=CaseVersions(
            # What the deployed agent says of itself beats a guess from where the suite is run.
            agent_commit=subject.commit if subject.commit_from == "flag" else run.version or subject.commit,
            agent_model=(trace.model if trace else None) or subject.model,
            tool_catalog_hash=trace.tool_catalog_hash if trace else None,
            skill_bundle_hash=subject.skills,
            judge_prompt_version=detail.judge_calls[-1].prompt_version if detail.judge_calls else None,
        ),
        history=[_history(event) for event in detail.events],
    )


def _artifact(stored: ArtifactEvidence | None) -> ArtifactReport | None:
    if stored is None or stored.score is None:
        return None
    return artifact_report(stored.gold, stored.predicted, stored.score)


def _verdict_of_checks(
    checks: Sequence[CheckResult], attempt: Attempt | None
) -> Literal["PASS", "FAIL", "WARN", "ERROR"] | None:
    statuses = {check.status for check in checks}
    if "failed" in statuses:
        return "FAIL"
    if "error" in statuses:
        return "ERROR"
    if "warned" in statuses:
        return "WARN"
    if attempt and attempt.finding.outcome == "PASS":
        return "PASS"
    return None


def _deterministic(checks: Sequence[CheckResult], attempt: Attempt | None) -> Deterministic:
    return Deterministic(
        verdict=_verdict_of_checks(checks, attempt),
        checks=[
            CheckReport(
                name=check.name,
                passed={"passed": True, "failed": False}.get(check.status),
                status=check.status,
                detail=check.detail,
                expected=check.expected,
                actual=check.actual,
                turn=check.turn,
            )
            for check in checks
        ],
    )


def _golden(snapshot: Snapshot, turn: int | None) -> GoldenReport:
    numbered = msgspec.structs.replace(snapshot, turn=turn)
    return GoldenReport(snapshot_id=snapshot.id, **msgspec.structs.asdict(numbered))


def _grade(grade: MetricGrade) -> GradeReport:
    return GradeReport(**{name: getattr(grade, name) for name in GradeReport.__struct_fields__})


def _judge(call: JudgeCall) -> JudgeReport:
    fields = {name: getattr(call, name) for name in JudgeReport.__struct_fields__}
    converted: dict[str, Json] = {
        "usage": tokens_report(call.usage),
        "metrics": {name: _grade(grade) for name, grade in call.metrics.items()},
    }
    return JudgeReport(**fields | converted)


def _scores(row: CaseRow, checks: Sequence[CheckResult], attempt: Attempt | None) -> list[Score]:
    scores = [
        Score(name=name, value=value, authoritative=True, source="deterministic_evaluator")
        for name, value in (attempt.measures.scores.items() if attempt else ())
    ]
    if decided := [check.status == "passed" for check in checks if check.status in ("passed", "failed")]:
        share = sum(decided) / len(decided)
        scores.append(
            Score(name="checks_passed", value=share, authoritative=True, source="deterministic_evaluator")
        )
    if row.standing and row.standing.score is not None:
        scores.append(
            Score(name="judge_total", value=row.standing.score, authoritative=False, source="llm_judge")
        )
    return scores


def _history(event: Attempt | Judgement | Review) -> HistoryEntry:
    at = timestamp(event.at)
    if isinstance(event, Review):
        return HistoryEntry(
            kind="review",
            at=at,
            outcome=event.verdict,
            reason=event.reason,
            attempt=None,
            author=event.author,
        )
    return HistoryEntry(
        kind="attempt" if isinstance(event, Attempt) else "judgement",
        at=at,
        outcome=event.finding.outcome,
        reason=event.finding.reason,
        attempt=event.number if isinstance(event, Attempt) else event.attempt,
        author=None,
    )
