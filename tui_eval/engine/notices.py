"""The notices of runs and releases."""

from collections.abc import Iterable

from tui_eval.model.causes import CAUSES
from tui_eval.model.notice import Alert, Notice
from tui_eval.model.release import Release
from tui_eval.model.result import WORST_FIRST, CaseRow, Standing
from tui_eval.model.run import Run, Summary, Verdict
from tui_eval.model.text import one_line
from tui_eval.presentation.contacts import contact_in_words
from tui_eval.presentation.headline import Headline
from tui_eval.verdict.gates import allowed
from tui_eval.verdict.tally import classify

_MOST_CASES_NAMED = 5


def worst_cases(run: Run, rows: Iterable[CaseRow]) -> list[str]:
    """A line for each of the worst cases. It gives the cause and not the reason, which may quote an answer."""

    def severity(problem: tuple[CaseRow, Standing]) -> tuple[bool, bool, int, str, int]:
        row, standing = problem
        harmless = not (standing.exposures or standing.side_effects)
        excused = allowed(classify(row), run.spec.gate)
        return harmless, excused, WORST_FIRST.index(standing.finding.outcome), row.info.stability, row.key

    problems = [(row, row.standing) for row in rows if row.standing and row.outcome != "PASS"]
    problems.sort(key=severity)
    lines = [_case_line(row, standing) for row, standing in problems[:_MOST_CASES_NAMED]]
    if len(problems) > _MOST_CASES_NAMED:
        lines.append(f"And {len(problems) - _MOST_CASES_NAMED:,} more.")
    return lines


def _case_line(row: CaseRow, standing: Standing) -> str:
    finding = standing.finding
    line = f"{finding.outcome} {one_line(row.info.id, 80)}"
    if finding.blame:
        line += f" (blame: {finding.blame})"
    if finding.causes:
        line += f": {CAUSES[finding.causes[0]].label}"
    return line


def _alert(verdict: Verdict, key: str) -> Alert | None:
    """A HOLD wakes nobody, and is no proof that a problem has gone."""
    if verdict == "HOLD":
        return None
    return Alert(action="trigger" if verdict == "BLOCK" else "resolve", key=key)


def _advice(advised: Headline) -> list[str]:
    if advised.state == "SHIP":
        return []
    return [one_line("; ".join([advised.sentence, *contact_in_words(advised.contact)]), 1000)]


def run_notice(event: str, run: Run, summary: Summary, rows: Iterable[CaseRow], advised: Headline) -> Notice:
    spec = run.spec
    scope = f" ({spec.scope})" if spec.scope else ""
    version = f" {one_line(run.version, 80)}" if run.version else ""
    headline = (
        f"{summary.verdict}{scope} for {spec.target}{version}, run {run.id}. {'; '.join(summary.reasons)}"
    )
    return Notice(
        event=event,
        lines=(headline, *worst_cases(run, rows), *_advice(advised)),
        facts={
            "runId": run.id,
            "target": spec.target,
            "version": run.version,
            "verdict": summary.verdict,
            "scope": {"selected": spec.case_count, "total": spec.suite_count},
            "reasons": summary.reasons,
            "advice": advised.advice,
            "owner": advised.contact.owner,
            "runbook": advised.contact.runbook,
            "counts": summary.counts,
            "unfinished": summary.unfinished,
        },
        # With the selection in the key, a run of a few cases cannot resolve the whole suite's alert.
        alert=_alert(summary.verdict, f"run {spec.target} {spec.selection} {spec.paths}"),
    )


def release_notice(release: Release, worst: Iterable[str]) -> Notice:
    headline = f"{release.verdict} for release {release.version or release.id}: {release.headline}"
    return Notice(
        event="release",
        lines=(headline, *worst),
        facts={
            "releaseId": release.id,
            "version": release.version,
            "verdict": release.verdict,
            "steps": [
                {"name": step.name, "state": step.state, "runId": step.run_id} for step in release.steps
            ],
        },
        alert=_alert(release.verdict, f"release {release.file}"),
    )
