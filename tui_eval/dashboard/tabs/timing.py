"""A waterfall of the model's replies and the tools' calls, with their durations and tokens."""

from functools import partial

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.lines import Line, Piece, cells, line, restyled
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import nothing_yet
from tui_eval.dashboard.tabs.trace import turn_id
from tui_eval.model.trace import Usage
from tui_eval.presentation.numbers import took
from tui_eval.presentation.waterfall import TimedStep, TimedTurn, slowest_in_words, slowest_step

SHOW_STEP = "show step"
"""The setting that asks for a step in the trace. Its value is the step's turn and position."""
_TIME = 6
_TOKENS = 15


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    turns = case.waterfall
    if not turns:
        page.note("No transcript came back, so there are no steps to time.")
        return
    if words := slowest_in_words(turns):
        page.labelled("Slowest", (words, "bold"))
    elif all(step.seconds is None for turn in turns for step in turn.steps):
        page.note("This target does not report when its steps began and ended, so they have no bars.")
    slowest = slowest_step(turns)
    page.gap()
    page.add(restyled(_columns(page, "STEP", "TIME", "TOKENS IN → OUT", ""), "muted bold"), stop=False)
    for turn in turns:
        facts = [took(turn.seconds) if turn.seconds else "", _tokens(turn.usage, " tokens")]
        if not page.heading(f"Turn {turn.number}", " · ".join(filter(None, facts)), id=turn_id(turn.number)):
            continue
        for position, step in enumerate(turn.steps):
            page.later(
                partial(_row, page, turn, step, slowest=step is slowest),
                id=f"time {turn.number}.{position}",
                on_enter=(SHOW_STEP, (turn.number, position)),
                start=step is slowest,
            )


def _name_width(page: Page) -> int:
    return min(44, page.width // 3)


def _columns(page: Page, name: Piece, time: Piece, tokens: Piece, bar: Piece) -> Line:
    return line(cells((name, _name_width(page)), (time, -_TIME), (tokens, -_TOKENS)), "  ", bar)


def _tokens(usage: Usage | None, unit: str = "") -> str:
    return f"{usage.input_tokens:,} → {usage.output_tokens:,}{unit}" if usage else ""


def _row(page: Page, turn: TimedTurn, step: TimedStep, *, slowest: bool) -> Line:
    colour = "accent" if step.kind == "model" else "judge_error"
    if step.failed:
        colour = "fail"
    indent = "  " * ((step.kind == "tool") + step.nested)
    name = line(
        indent, ("✗ " if step.failed else "", colour), (step.name, colour), " ", (step.agent or "", "muted")
    )
    time = ("-", "faint")
    if step.seconds is not None:
        time = (took(step.seconds), "warn bold" if slowest else "")
    width = max(1, page.width - _name_width(page) - _TIME - _TOKENS - 6)
    return _columns(page, name, time, (_tokens(step.usage), "muted"), _bar(turn.bar(step), colour, width))


def _bar(shares: tuple[float, float] | None, colour: str, width: int) -> Line:
    if shares is None:
        return ()
    left = min(round(shares[0] * width), width - 1)
    size = max(1, round(sum(shares) * width) - left)
    return line(("·" * left, "frame"), ("▇" * size, colour), ("·" * (width - left - size), "frame"))
