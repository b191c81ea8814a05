"""The judging stage: an attempt's frozen packages to one judgement."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from tui_eval.engine.stalls import MOST_TRIES
from tui_eval.lag import Stopwatch
from tui_eval.model.causes import finding
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import fingerprint
from tui_eval.model.result import WORST_FIRST, Attempt, Finding, Judgement
from tui_eval.model.simulation import AUDIT
from tui_eval.model.text import one_line
from tui_eval.verdict.blame import allow_for_drift
from tui_eval.verdict.scoring import POINTS

if TYPE_CHECKING:
    from tui_eval.judging.panel import Panel


def not_judged(attempt: int, series: int, cause: str, reason: str) -> Judgement:
    found = replace(finding("semantic_judge", cause, reason), outcome="JUDGE_ERROR")
    return Judgement(attempt=attempt, series=series, at=time.time(), finding=found, panel="")


def panel_of(panel: "Panel", packages: Sequence[Package]) -> str:
    """A fingerprint of the judges and rubrics that decide the outcome."""
    deciding = (package for package in packages if _decides(package, packages))
    return fingerprint([panel.fingerprint(package.rubric) for package in deciding])


def _decides(package: Package, packages: Sequence[Package]) -> bool:
    """The required packages decide the outcome. If none is required, they all do."""
    return package.required or not any(each.required for each in packages)


async def judge_attempt(
    panel: "Panel",
    attempt: Attempt,
    series: int,
    packages: Sequence[Package],
    record: Callable[[JudgeCall], None],
    earlier: Sequence[JudgeCall],
) -> Judgement:
    from tui_eval.judging.panel import Ruling

    started = time.perf_counter()
    paid = [call for call in earlier if (call.attempt, call.series) == (attempt.number, series)]

    def keep(call: JudgeCall) -> None:
        record(replace(call, attempt=attempt.number, series=series))

    async def rule(package: Package) -> Ruling:
        if package.timeout is None:
            return await panel.rule(package, keep, paid)
        reason = f"no grades within {package.timeout:g}s"
        for _ in range(MOST_TRIES):
            with Stopwatch() as watch, anyio.move_on_after(package.timeout):
                return await panel.rule(package, keep, paid)
            if not watch.cut_short(package.timeout):
                return Ruling(finding("semantic_judge", "judge_unavailable", reason))
        return Ruling(finding("semantic_judge", "judge_skipped", f"{reason}, but the runner itself stalled"))

    audit = next((package for package in packages if package.turn == AUDIT), None)
    rulings = [(package, await rule(package)) for package in packages if package is not audit]
    deciding = [ruling for package, ruling in rulings if _decides(package, packages)]
    findings = (allow_for_drift(ruling.finding, attempt.facts_moved) for ruling in deciding)
    worst = min(findings, key=lambda found: WORST_FIRST.index(found.outcome), default=attempt.finding)
    if audit and attempt.audited:
        worst = _blaming_the_user((await rule(audit)).finding)
    elif audit and worst.outcome == "FAIL":
        audited = _blaming_the_user((await rule(audit)).finding)
        worst = audited if audited.blame == "simulator" else worst
    calls = [call for ruling in deciding for call in ruling.calls]
    return Judgement(
        attempt=attempt.number,
        series=series,
        at=time.time(),
        finding=replace(worst, reason=one_line(worst.reason, 500)),
        panel=panel_of(panel, packages),
        seconds=round(time.perf_counter() - started, 4),
        points=_points(calls),
        disagreed=_disagreed((package.rubric, ruling.first) for package, ruling in rulings),
        score=_score(calls),
    )


def _blaming_the_user(audited: Finding) -> Finding:
    """A FAIL of the audit means that every judge found the simulated user off its brief."""
    if audited.outcome != "FAIL":
        return audited
    why = audited.reason.partition(": ")[2]
    return finding("semantic_judge", "simulator_strayed", f"the simulated user left its brief: {why}")


def _score(calls: Sequence[JudgeCall]) -> float | None:
    """The mean of the judges' totals, or None unless every judge gave one."""
    totals = [call.total for call in calls if call.total is not None]
    return fmean(totals) if totals and len(totals) == len(calls) else None


def _points(calls: Sequence[JudgeCall]) -> dict[str, float]:
    """The mean points by metric. Empty unless every judge graded, since half a panel would look like a change."""
    if not all(call.verdict for call in calls):
        return {}
    given = defaultdict(list)
    for call in calls:
        for name, metric in call.metrics.items():
            given[name].append(POINTS[metric.grade])
    return {name: sum(points) / len(points) for name, points in given.items()}


def _disagreed(first_rounds: Iterable[tuple[str, Sequence[JudgeCall]]]) -> dict[str, dict[str, bool]]:
    """By rubric and metric, whether the two judges differed about any answer of the conversation."""
    found: dict[str, dict[str, bool]] = {}
    for rubric, calls in first_rounds:
        if len(calls) > 1:
            first, second = (call.metrics for call in calls)
            metrics = found.setdefault(rubric, {})
            for name in filter(second.__contains__, first):
                differ = first[name].grade != second[name].grade
                metrics[name] = differ or metrics.get(name, False)
    return found
