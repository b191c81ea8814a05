"""This case against the baseline, and over the last runs."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.json_text import brief, pairs
from tui_eval.dashboard.lines import Line, Piece, Span, cells, fit, joined, line, restyled
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.dashboard.tabs.common import DIFFERS, nothing_yet
from tui_eval.dashboard.tabs.judges import last_words, rounds_of
from tui_eval.dashboard.tabs.summary import versions
from tui_eval.model.record import Json
from tui_eval.model.simulation import AUDIT
from tui_eval.model.text import counted, money, one_line
from tui_eval.model.trace import ToolExecution
from tui_eval.model.values import same_value
from tui_eval.presentation.numbers import took
from tui_eval.presentation.waterfall import seconds_by_step
from tui_eval.presentation.word_changes import MOST_CHARACTERS, start_of_comparison, word_changes
from tui_eval.verdict.change import change

_MOST_CALLS = 200
_MOST_CHANGES = 8
_MOST_TIMINGS = 12
_NOTICEABLE_SECONDS = 0.1
_NOTICEABLE_RATIO = 1.5


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    if case.baseline is None:
        page.note("There is no baseline. b picks one from the history.")
    elif case.before is None or case.before.detail.attempt is None:
        page.note(f"This case did not run in the {case.baseline.title}.")
    else:
        _overview(page, case, case.before, case.baseline.title)
        _answers(page, case, case.before)
        _calls(page, case, case.before)
        _timings(page, case, case.before)
        _facts(page, case, case.before)
        _grades(page, case, case.before)
    _past(page, case)


def _compare(page: Page, label: str, before: Piece, after: Piece, differs: bool | None = None) -> None:
    size = (page.width - 30) // 2
    differs = line(before) != line(after) if differs is None else differs
    row = cells(
        ((label, "muted"), 22),
        (before or ("-", "faint"), size),
        (DIFFERS if differs else "", 2),
        (after or ("-", "faint"), size),
    )
    page.add(row)


def _overview(page: Page, now: CaseView, then: CaseView, title: str) -> None:
    _compare(page, "", (title, "bold"), (f"this run {now.run.id}", "bold"), False)
    page.rows[-1] = page.rows[-1]._replace(stop=False)
    was, is_now = (each.finding.outcome if each.finding else None for each in (then, now))
    moved = symbols.changed(change(was, is_now))
    _compare(page, "Outcome", symbols.badge(was), joined([symbols.badge(is_now), moved], "  "), was != is_now)
    for (name, before), after in zip(versions(then).items(), versions(now).values(), strict=True):
        if before and after and before != after:
            _compare(page, name, before, after)
    figures = [_figures(each) for each in (then, now)]
    for name in figures[0]:
        _compare(page, name, figures[0][name], figures[1][name], False)
    if then.detail.scenario != now.detail.scenario:
        page.add(("! The scenario was edited between these runs.", "warn"))
    if _fact_values(then) != _fact_values(now) and _fact_values(then) and _fact_values(now):
        page.add(("! The golden facts differ, so a different answer need not be a regression.", "warn"))


def _figures(case: CaseView) -> dict[str, str]:
    attempt = case.detail.attempt
    seconds = case.agent_seconds
    usage = attempt.usage if attempt else None
    return {
        "Agent time": took(seconds) if seconds else "",
        "Agent cost": f"{money(usage.cost)}, {usage.total_tokens:,} tokens" if usage else "",
        "Judge cost": money(case.detail.row.judge_cost) if case.detail.judge_calls else "",
    }


def word_diff(before: str, after: str) -> tuple[Line, Line]:
    """Both texts, with the words that only one has marked."""
    left: list[Span] = []
    right: list[Span] = []
    for stretch in word_changes(before, after):
        left.append((stretch.before, "pass solid" if stretch.changed else "muted"))
        right.append((stretch.after, "fail solid" if stretch.changed else ""))
    return line(*left), line(*right)


def _answers(page: Page, now: CaseView, then: CaseView) -> None:
    turns = list(zip_longest(then.turns, now.turns))
    for number, pair in enumerate(turns, 1):
        before, after = ((turn.answer or "") if turn else "" for turn in pair)
        page.heading(
            "Answer" if len(turns) == 1 else f"Answer {number}", "the same" if before == after else ""
        )
        if before == after:
            page.said(f"answer {number}", "Both", after, "muted")
            continue
        skipped = start_of_comparison(before, after)
        marked = word_diff(*(text[skipped : skipped + MOST_CHARACTERS] for text in (before, after)))
        for label, text, words in zip(("- Before", "+ Now"), (before, after), marked, strict=True):
            cut = (
                ("… cut here; the trace has the rest", "warn")
                if len(text) > skipped + MOST_CHARACTERS
                else ""
            )
            page.labelled(
                label, line("…" if skipped else "", words or ("none", "muted italic"), cut), value=text
            )


def _calls(page: Page, now: CaseView, then: CaseView) -> None:
    old, new = ([call for turn in each.turns for call in turn.tool_executions] for each in (then, now))
    if not old and not new:
        return
    page.heading("Calls", f"the first {_MOST_CALLS}" if max(len(old), len(new)) > _MOST_CALLS else "")
    names = ([call.name for call in calls[:_MOST_CALLS]] for calls in (old, new))
    for tag, a, b, c, d in SequenceMatcher(None, *names, autojunk=False).get_opcodes():  # type: ignore[call-overload]
        if tag == "equal":
            for before, after in zip(old[a:b], new[c:d], strict=True):
                _call(page, before, after)
            continue
        for sign, style, calls in (("- Before", "pass", old[a:b]), ("+ Now", "fail", new[c:d])):
            for call in calls:
                page.add(
                    fit((sign, style), LABEL),
                    (call.name, f"{style} bold"),
                    (f"  {pairs(call.arguments)}", "muted"),
                )


def _call(page: Page, before: ToolExecution, after: ToolExecution) -> None:
    sides = [
        {"status": call.status, "arguments": call.arguments, "result": call.result}
        for call in (before, after)
    ]
    changes = [each for _, each in zip(range(_MOST_CHANGES + 1), _changes("", *sides), strict=False)]
    page.add(
        fit(("Changed", "warn") if changes else ("Same", "muted"), LABEL),
        (after.name, "bold" if changes else "muted"),
    )
    for path, old, new in changes[:_MOST_CHANGES]:
        body = line((one_line(path, 60), "accent"), "  ", (old, "pass"), (" → ", "muted"), (new, "fail bold"))
        page.hanging(" " * (LABEL + 2), body)
    if len(changes) > _MOST_CHANGES:
        page.add(" " * (LABEL + 2), ("… and more", "warn"), stop=False)


def _changes(path: str, old: Json, new: Json) -> Iterator[tuple[str, str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{path}.{name}" if path else name
            if name in old and name in new:
                yield from _changes(inner, old[name], new[name])
            else:
                yield inner, *(brief(side[name], 80) if name in side else "absent" for side in (old, new))  # type: ignore[misc]
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield path, counted(len(old), "item"), counted(len(new), "item")
        # Plain equality is quick, and spares a long list that is unchanged the walk.
        for index, pair in enumerate(zip(old, new, strict=False) if len(old) < 100 or old != new else ()):
            yield from _changes(f"{path}[{index}]", *pair)
        for index in range(min(len(old), len(new)), max(len(old), len(new))):
            before, after = (brief(side[index], 80) if index < len(side) else "absent" for side in (old, new))
            yield f"{path}[{index}]", before, after
    elif not same_value(old, new):
        yield path, brief(old, 80), brief(new, 80)


def _timings(page: Page, now: CaseView, then: CaseView) -> None:
    old = seconds_by_step(then.waterfall)
    new = seconds_by_step(now.waterfall)
    if max([*old.values(), *new.values()], default=0) < _NOTICEABLE_SECONDS:
        return
    page.heading("Timings", "totals, with the greatest change first")
    steps = sorted(old | new, key=lambda step: -abs(new.get(step, 0) - old.get(step, 0)))
    for step in steps[:_MOST_TIMINGS]:
        before = took(old[step]) if step in old else ""
        after = line(took(new[step]) if step in new else "")
        moved = _slower_or_faster(old[step], new[step]) if step in old and step in new else ()
        _compare(page, step[1], before, joined([after, moved], "  "), bool(moved))
    if len(steps) > _MOST_TIMINGS:
        page.note(f"… and {len(steps) - _MOST_TIMINGS:,} that changed less")


def _slower_or_faster(before: float, after: float) -> Line:
    """Empty for a change that is small enough to be noise."""
    gap = abs(after - before)
    if gap < _NOTICEABLE_SECONDS or max(before, after) < _NOTICEABLE_RATIO * min(before, after):
        return ()
    return line((f"{took(gap)} slower", "fail") if after > before else (f"{took(gap)} faster", "pass"))


def _fact_values(case: CaseView) -> dict[str, list[Json]]:
    values: dict[str, list[Json]] = {}
    for snapshot in case.detail.evidence.snapshots:
        for fact in () if snapshot.read_back else snapshot.facts:
            values.setdefault(fact.field, []).append(fact.value)
    return values


def _facts(page: Page, now: CaseView, then: CaseView) -> None:
    old = _fact_values(then)
    new = _fact_values(now)
    if old or new:
        page.heading("Golden facts", "the same" if old == new else "")
    for field in old | new:
        if old.get(field) != new.get(field):
            before, after = (
                brief(side[field])[1:].removesuffix("]") if field in side else "" for side in (old, new)
            )
            _compare(page, field, before, after, True)


def _grades(page: Page, now: CaseView, then: CaseView) -> None:
    old = _grades_of(then)
    new = _grades_of(now)
    if old or new:
        judges = (now if new else then).run.spec.judges
        page.heading("Grades", ", ".join(judges) if new else "not judged in this run")
    for name in old | new if new else ():
        _compare(page, name, old.get(name, ()), new.get(name, ()), None if old else False)


def _grades_of(case: CaseView) -> dict[str, Line]:
    grades: dict[str, list[Span]] = {}
    for package in case.detail.evidence.packages:
        rounds = rounds_of(case, package.turn)
        for call in last_words(case, rounds[max(rounds)]) if rounds else ():
            for name, grade in call.metrics.items():
                label = f"turn {package.turn} {name}" if package.turn and package.turn != AUDIT else name
                grades.setdefault(label, []).append((f"{grade.grade:<8}", symbols.GRADE_STYLES[grade.grade]))
    return {name: line(*spans) for name, spans in grades.items()}


def _past(page: Page, case: CaseView) -> None:
    strip: Sequence[Span] = [symbols.symbol(row.outcome) for _, row in reversed(case.past)]
    page.heading("Last runs", joined(strip, " "))
    for run, row in case.past:
        start = cells(
            (run.id, 10), (symbols.clock(run.created_at, "%b %d %H:%M"), 12), (run.version or "", 10)
        )
        reason = row.standing.finding.reason if row.standing else ""
        if run is case.run:
            reason = "this run"
        page.add(restyled(start, "muted"), "  ", fit(symbols.badge(row.outcome), 15), reason)
