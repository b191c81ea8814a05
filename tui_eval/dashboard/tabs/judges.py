"""The judges side by side, metric by metric, and every round they have judged."""

from collections.abc import Sequence

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView, judge_warnings
from tui_eval.dashboard.lines import Line, beside, cells, clip, fit, joined, line, wrap
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import DIFFERS, exchange, nothing_yet, reviews
from tui_eval.model.causes import CAUSES
from tui_eval.model.grades import JudgeCall, MetricGrade, Package
from tui_eval.model.record import fingerprint
from tui_eval.model.result import Judgement
from tui_eval.model.simulation import AUDIT
from tui_eval.model.text import money, one_line
from tui_eval.presentation.numbers import took
from tui_eval.verdict.scoring import POINTS, split

Round = tuple[int, int]
"""The series, and the round within it."""
_BETWEEN = (" │ ", "frame")


def claims(case: CaseView) -> bool:
    found = case.finding
    return bool(found and found.outcome != "PASS" and found.stage in ("semantic_judge", "aggregation"))


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    package = _choose_answer(page, case)
    exchange(page, case, package.turn if package and package.turn != AUDIT else None)
    rounds = rounds_of(case, package.turn) if package else {}
    if package is None or not rounds:
        page.gap()
        page.note(_why_not_judged(case))
        reviews(page, case)
        return
    chosen: Round = page.settings.get("round", max(rounds))
    if chosen not in rounds:
        chosen = max(rounds)
    calls = last_words(case, rounds[chosen])
    for warning in judge_warnings(calls, case.trace):
        page.labelled("Warning", (warning, "warn"))
    if package.turn == AUDIT:
        page.labelled("Question", ("Did the simulated user keep to its brief?", "muted"))
    elif not package.required:
        page.labelled("Optional", ("These judges only diagnose; the checks decide the outcome.", "muted"))
    page.gap()
    if metric := _grades(page, calls):
        _evidence(page, calls, metric, package)
    _rounds(page, case, package, rounds, chosen)
    _raw_output(page, rounds[chosen])


def rounds_of(case: CaseView, turn: int | None) -> dict[Round, list[JudgeCall]]:
    rounds: dict[Round, list[JudgeCall]] = {}
    for call in case.judge_calls:
        if call.turn == turn:
            rounds.setdefault((call.series, call.round), []).append(call)
    return rounds


def last_words(case: CaseView, calls: Sequence[JudgeCall]) -> list[JudgeCall]:
    """Each judge's last reply, in the order of the config."""
    order = {title: at for at, title in enumerate(case.run.spec.judges)}
    return sorted(
        {call.judge: call for call in calls}.values(),
        key=lambda call: (order.get(call.title, len(order)), call.judge),
    )


def _why_not_judged(case: CaseView) -> str:
    if not case.detail.row.info.judged_answers:
        return "This scenario asks for no judge."
    if case.finding is None:
        return "Waiting for the judges."
    if not case.detail.evidence.packages:
        return "No judge was asked: judges run only once every check has passed."
    return f"No judge was asked: {case.finding.reason or 'the run left them out'}. r judges it now."


def _choose_answer(page: Page, case: CaseView) -> Package | None:
    """At first, the answer that fared worst."""
    # The judges are asked about a simulated user only after a failure.
    packages = [
        each for each in case.detail.evidence.packages if each.turn != AUDIT or rounds_of(case, AUDIT)
    ]
    if len(packages) < 2:
        return next(iter(packages), None)
    latest = [
        last_words(case, rounds[max(rounds)]) if (rounds := rounds_of(case, each.turn)) else []
        for each in packages
    ]
    scores = [
        min((-1 if call.total is None else call.total for call in calls), default=10) for calls in latest
    ]
    chosen = min(page.settings.get("answer", scores.index(min(scores))), len(packages) - 1)
    for index, (package, calls) in enumerate(zip(packages, latest, strict=True)):
        name = f"turn {package.turn}" if package.turn else "last answer"
        if package.turn == AUDIT:
            name = "the user"
        mark = ("● ", "accent") if index == chosen else ("○ ", "muted")
        lead = fit(("" if index else "Answers", "muted"), 11)
        page.add(
            lead,
            mark,
            fit(name, 13),
            joined(map(_verdict, calls), "   "),
            id=f"judged {index}",
            on_enter=("answer", index),
        )
    return packages[int(chosen)]


def _verdict(call: JudgeCall) -> Line:
    if call.verdict is None:
        return line(("~ no verdict", "judge_error bold"))
    return line(symbols.badge(call.verdict), (f" {call.total or 0:.1f}", symbols.colour(call.verdict)))


def _grade(grade: MetricGrade | None) -> Line:
    return fit((grade.grade, f"{symbols.GRADE_STYLES[grade.grade]} bold") if grade else ("-", "faint"), 8)


def _grades(page: Page, calls: Sequence[JudgeCall]) -> str | None:
    """Returns the metric that is selected: at first the weightiest of those graded lowest."""
    metrics = {name: grade for call in calls for name, grade in call.metrics.items()}
    first = min(max(map(len, metrics), default=8) + 3, page.width // 3)
    size = (page.width - first) // len(calls) - 3
    widths = [first, *[size] * len(calls)]
    heads = [
        [
            line((call.title, "bold")),
            joined([_verdict(call), (f"{call.model} · {took(call.seconds)}", "muted")], "  "),
        ]
        for call in calls
    ]
    verdicts = line(DIFFERS, " split") if split(calls) else ()
    page.extend(beside([[(), verdicts], *heads], widths, _BETWEEN), stop=False)
    page.add(("─┼─".join("─" * width for width in widths), "frame"), stop=False)
    if any(call.verdict is None for call in calls):
        errors = [wrap((one_line(call.error or "", 600), "judge_error"), size) for call in calls]
        page.extend(beside([[line("   error")], *errors], widths, _BETWEEN), start=True)

    def given(name: str) -> list[int]:
        return [POINTS[call.metrics[name].grade] for call in calls if name in call.metrics]

    lowest = min(metrics, key=lambda name: (min(given(name)), -metrics[name].weight), default=None)
    selected = page.settings.get("metric") if page.settings.get("metric") in metrics else lowest
    for name, metric in metrics.items():
        mark = DIFFERS if len(set(given(name))) > 1 else "  "
        columns = [[line(mark, " ", (name, "bold" if name == selected else ""))]]
        if not page.narrow:
            columns[0].append(line((f"   {_weight(metric)}", "faint")))
        columns += [_cell(call.metrics.get(name), size, reasons=not page.narrow) for call in calls]
        value = {
            call.title: f"{grade.grade}: {grade.reason}"
            for call in calls
            if (grade := call.metrics.get(name))
        }
        page.extend(
            beside(columns, widths, _BETWEEN),
            id=f"metric {name}",
            start=name == selected,
            on_arrival=("metric", name),
            on_enter=("evidence", not page.settings.get("evidence")),
            value=value,
        )
    return selected


def _weight(metric: MetricGrade) -> str:
    return f"weight {metric.weight:g}" + (", gate" if metric.gate else "")


def _cell(grade: MetricGrade | None, size: int, *, reasons: bool) -> list[Line]:
    if grade is None or not reasons:
        return [_grade(grade)]
    parts = wrap((one_line(grade.reason, 4 * size), "muted" if grade.grade == "GOOD" else ""), size - 8)
    return [line(" " * 8 if at else _grade(grade), part) for at, part in enumerate(parts)]


def _evidence(page: Page, calls: Sequence[JudgeCall], metric: str, package: Package) -> None:
    # Imported here because it brings pydantic, which would delay the first paint.
    from tui_eval.judging.package import resolve_reference

    graded = [(call, call.metrics[metric]) for call in calls if metric in call.metrics]
    page.heading(
        f"Evidence for {one_line(metric, 40)}",
        _weight(graded[0][1]) if page.narrow else "as the judges cite it",
    )
    for call, grade in graded:
        if page.narrow or len(grade.reason) > 150:
            page.text(f"reason {call.judge}", fit((call.title, "muted"), 23), grade.reason, stop=False)
    references = list(dict.fromkeys(reference for _, grade in graded for reference in grade.evidence_refs))
    if not references:
        page.note("Nothing is cited.")
    for reference in references[:50]:
        value = resolve_reference(reference, package.content)
        name = fit((reference, "accent"), 20)
        if value is None:
            page.add("  ", name, " ", ("no such evidence in the package", "fail"), stop=False)
            continue
        if isinstance(value, dict) and "field" in value:
            value = {value["field"]: value.get("value")}
        elif isinstance(value, dict) and "result" in value:
            value = {value.get("name"): value["result"]}
        page.tree(f"cited {reference}", name, value, depth=4 if page.settings.get("evidence") else 0)


def _rounds(
    page: Page, case: CaseView, package: Package, rounds: dict[Round, list[JudgeCall]], chosen: Round
) -> None:
    call = rounds[chosen][-1]
    frozen = f"frozen package {fingerprint(package.content)[:6]} · {call.rubric}"
    page.heading("Rounds", f"{frozen} · PASS needs {call.pass_score:.1f}; BAD on a gate is FAIL")
    rulings = {
        e.series: e.finding
        for e in case.detail.events
        if isinstance(e, Judgement) and e.attempt == call.attempt
    }
    for (series, number), calls in rounds.items():
        latest = last_words(case, calls)
        ruling = rulings.get(series)
        result = line(("split", "muted")) if split(latest) else ()
        if ruling and (series, number + 1) not in rounds:
            label = CAUSES[ruling.causes[0]].label if ruling.causes else ""
            result = joined([line("→ ", symbols.badge(ruling.outcome)), (label, "muted")], "  ")
        row = cells(
            (("●", "accent") if (series, number) == chosen else ("○", "muted"), 1),
            ((symbols.clock(calls[0].at), "muted"), 8),
            (_round_name(series, number), 12),
            *((_verdict(each), 12) for each in latest),
        )
        page.add(row, "  ", result, id=f"round {series}.{number}", on_enter=("round", (series, number)))
    if (progress := case.detail.row.progress) and case.run.live:
        page.add((f"{symbols.spinner()} {progress.note}", "accent"), stop=False)
    if not reviews(page, case):
        page.labelled("Review", ("none yet; v records one", "muted"), stop=False)


def _round_name(series: int, number: int) -> str:
    if number > 1:
        return "second round"
    return "first" if series == 1 else "re-judged"


def _raw_output(page: Page, calls: Sequence[JudgeCall]) -> None:
    page.heading("Raw output")
    for index, call in enumerate(calls):
        used = f"{call.usage.total_tokens:,} tokens · {money(call.usage.cost)} · " if call.usage else ""
        facts = f"  {used}{call.prompt_version} {call.prompt_hash[:8]}"
        title = line(
            clip(call.title, 40), ("  no valid grades" if call.cause else "", "judge_error"), (facts, "muted")
        )
        if page.fold(f"raw {index}", "", title, call.raw_output, opened=False):
            page.text(f"raw {index} text", "    ", call.raw_output or f"No reply: {call.error}")
            if call.sampling:
                page.tree(f"raw {index} sampling", ("sampling", "muted"), call.sampling, 2)
