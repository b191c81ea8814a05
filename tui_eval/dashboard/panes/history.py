"""Runs in a list, and their pass rate and cost as charts."""

from collections.abc import Sequence
from typing import NamedTuple

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, Row, beside, cells, joined, line, restyled
from tui_eval.model.result import OUTCOMES
from tui_eval.model.run import Cost, Run, Summary
from tui_eval.model.text import money, percent
from tui_eval.presentation.runs import verdict_so_far


class Entry(NamedTuple):
    """A run in the history, with its summary and its cost."""

    run: Run
    summary: Summary
    cost: Cost


def _pass_rate(summary: Summary) -> float | None:
    """Among the cases that have finished, because an unfinished one has not failed."""
    finished = sum(summary.counts.values())
    return summary.counts["PASS"] / finished if finished else None


def _pass_rate_in_words(summary: Summary) -> str:
    rate = _pass_rate(summary)
    return "-" if rate is None else percent(rate, 0)


def _widths(width: int) -> list[int]:
    """Run, role, started, target, version, verdict, bar, pass rate, cost, remarks."""
    if width < 94:
        return [10, 8, 12, 0, 7, 9, 0, -4, 0, width - 62]
    if width <= 110:
        return [10, 8, 12, 11, 7, 9, 0, -4, -8, width - 85]
    return [10, 8, 12, 11, 7, 9, 12, -4, -8, width - 99]


def header(width: int) -> Line:
    names = ("RUN", "", "STARTED", "TARGET", "VERSION", "VERDICT", "", "PASS", "COST", "CASES")
    return restyled(cells(*zip(names, _widths(width), strict=True)), "muted bold")


def run_row(entry: Entry, role: str, width: int) -> Row:
    run, summary, cost = entry
    parts = [(summary.counts[outcome], symbols.colour(outcome)) for outcome in OUTCOMES]
    scope = (
        (f"{run.spec.case_count:,} of {run.spec.suite_count:,}", "warn")
        if run.spec.scope
        else (f"{run.spec.case_count:,}", "muted")
    )
    state = "" if run.state == "finished" else run.state
    columns: list[Piece] = [
        (run.id, "bold" if role else ""),
        (role, "accent"),
        (symbols.clock(run.created_at, "%b %d %H:%M"), "muted"),
        symbols.targets(run),
        run.version or "",
        symbols.badge(verdict_so_far(run, summary)),
        symbols.bar(parts, run.spec.case_count, 12),
        _pass_rate_in_words(summary),
        (str(cost), "muted"),
        joined([scope, (state, "warn"), (run.spec.origin.label, "muted")], " "),
    ]
    return Row(cells(*zip(columns, _widths(width), strict=True)), value=run.id)


def trends(entries: Sequence[Entry], chosen: Run, width: int, height: int) -> list[Row]:
    """`entries` are oldest first."""
    half = (width - 3) // 2
    step = max(2, min(6, (half - 9) // len(entries)))
    at = next(index for index, entry in enumerate(entries) if entry.run.key == chosen.key)
    room = max(1, (half - 9) // step)
    first = max(0, min(at - room // 2, len(entries) - room))
    entries = entries[first : first + room]
    at = at - first
    verdicts = [verdict_so_far(entry.run, entry.summary) for entry in entries]
    rates = [
        (_pass_rate(entry.summary) or 0, symbols.colour(verdict))
        for entry, verdict in zip(entries, verdicts, strict=True)
    ]
    costs = [(entry.cost.known, "accent") for entry in entries]
    top = max(cost for cost, _ in costs)
    marks = line(
        " " * 9,
        *((symbols.symbol(each)[0].center(step - 1) + " ", symbols.colour(each)) for each in verdicts),
    )
    pointer = line(" " * (9 + at * step), ("↑".center(step - 1), "bold"))
    tall = max(1, height - 3)
    summary = entries[at].summary
    unfinished = f"  {summary.unfinished:,} unfinished, not counted" if summary.unfinished else ""
    left = [
        line(("Pass rate  ", "muted"), (_pass_rate_in_words(summary), "bold"), (unfinished, "muted")),
        *_chart(rates, 1, "100%", step, tall),
        marks,
        pointer,
    ]
    right = [
        line(("Cost  ", "muted"), (str(entries[at].cost), "bold")),
        *_chart(costs, top, money(top), step, tall),
        marks,
        pointer,
    ]
    return [Row(each) for each in beside([left, right], [half, half], "   ")]


def _chart(
    values: Sequence[tuple[float, str]], top: float, top_label: str, step: int, height: int
) -> list[Line]:
    labels = {0: "0", height - 1: top_label}
    lines = []
    for level in reversed(range(height)):
        label = labels.get(level, "")
        eighths = ((round(8 * height * value / (top or 1)) - 8 * level, style) for value, style in values)
        bars = ((symbols.BLOCKS[max(0, min(8, part))] * (step - 1) + " ", style) for part, style in eighths)
        lines.append(line((f"{label:>7} ", "muted"), ("│", "frame"), *bars))
    return lines
