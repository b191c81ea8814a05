"""The judging stage: an attempt's frozen packages to one judgement."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.model.causes import finding
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import fingerprint
from tui_eval.model.result import WORST_FIRST, Attempt, Judgement
from tui_eval.model.text import one_line
from tui_eval.verdict.blame import allow_for_drift
from tui_eval.verdict.scoring import POINTS

if TYPE_CHECKING:
    from tui_eval.judging.panel import Panel


def not_judged(attempt: int, series: int, cause: str, reason: str) -> Judgement:
    found = replace(finding("semantic_judge", cause, reason), outcome="JUDGE_ERROR")
    return Judgement(attempt=attempt, series=series, at=time.time(), finding=found, panel="")


def panel_of(panel: "Panel", packages: Sequence[Package]) -> str:
    deciding = [package for package in packages if package.required] or packages
    return fingerprint([panel.fingerprint(package.rubric) for package in deciding])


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
        with suppress(TimeoutError):
            async with asyncio.timeout(package.timeout):
                return await panel.rule(package, keep, paid)
        return Ruling(
            finding("semantic_judge", "judge_unavailable", f"no grades within {package.timeout:g}s")
        )

    rulings = [(package, await rule(package)) for package in packages]
    deciding = [item for item in rulings if item[0].required] or rulings
    findings = (allow_for_drift(ruling.finding, attempt.facts_moved) for _, ruling in deciding)
    worst = min(findings, key=lambda found: WORST_FIRST.index(found.outcome))
    totals = [call.total for _, ruling in deciding for call in ruling.calls]
    return Judgement(
        attempt=attempt.number,
        series=series,
        at=time.time(),
        finding=replace(worst, reason=one_line(worst.reason, 500)),
        panel=panel_of(panel, packages),
        seconds=round(time.perf_counter() - started, 4),
        points=_points([call for _, ruling in deciding for call in ruling.calls]),
        disagreed=_disagreed((package.rubric, ruling.first) for package, ruling in rulings),
        score=fmean(total or 0 for total in totals) if totals and None not in totals else None,
    )


def _points(calls: Sequence[JudgeCall]) -> dict[str, float]:
    """Empty unless every judge graded, since half a panel would look like a change in the grades."""
    given = defaultdict(list)
    for call in calls if all(call.verdict for call in calls) else ():
        for name, metric in call.metrics.items():
            given[name].append(POINTS[metric.grade])
    return {name: sum(points) / len(points) for name, points in given.items()}


def _disagreed(first_rounds: Iterable[tuple[str, Sequence[JudgeCall]]]) -> dict[str, dict[str, bool]]:
    """By rubric and metric, about any answer of the conversation."""
    found: dict[str, dict[str, bool]] = {}
    for rubric, calls in first_rounds:
        if len(calls) > 1:
            (first, second) = (call.metrics for call in calls)
            metrics = found.setdefault(rubric, {})
            for name in filter(second.__contains__, first):
                metrics[name] = metrics.get(name) or first[name].grade != second[name].grade
    return found
