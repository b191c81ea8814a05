"""How outcomes, changes, stages and figures look. Each has a symbol or a word, so colour is never needed."""

import time
from collections.abc import Sequence

from tui_eval.dashboard.lines import Line, Span, joined, line
from tui_eval.model.result import STAGES, CaseRow, Stage, Standing
from tui_eval.model.run import Run
from tui_eval.presentation.cases import MARKS, remarks
from tui_eval.verdict.change import Change

_COLOURS = {
    "PASS": "pass",
    "FAIL": "fail",
    "WARN": "warn",
    "ERROR": "error",
    "JUDGE_ERROR": "judge_error",
    "SHIP": "pass",
    "BLOCK": "fail",
    "HOLD": "warn",
    "RUNNING": "accent",
    "STARTING": "accent",
    "HEALTHY": "pass",
    "DEGRADED": "warn",
    "FAILING": "fail",
    "DOWN": "fail",
    "STALE": "error",
    "TARGET DOWN": "fail",
}
GRADE_STYLES = {"GOOD": "pass", "PARTIAL": "warn", "BAD": "fail"}
_CHANGES: dict[Change | None, Span] = {
    "regressed": ("REGRESSED", "fail"),
    "fixed": ("fixed", "pass"),
    "still failing": ("still failing", "warn"),
    "new": ("new", "accent"),
    "no verdict": ("no verdict", "muted"),
}
_SKIPPED = ("-", "faint")
BLOCKS = " ▁▂▃▄▅▆▇█"


def colour(outcome: str | None) -> str:
    return _COLOURS[outcome] if outcome else "faint"


def symbol(outcome: str | None) -> Span:
    return (MARKS[outcome], _COLOURS[outcome]) if outcome else ("·", "faint")


def badge(outcome: str | None) -> Span:
    """For an outcome or a verdict."""
    weight = "" if outcome == "PASS" else " bold"
    return f"{symbol(outcome)[0]} {outcome or 'unfinished'}", colour(outcome) + weight


def pill(outcome: str) -> Span:
    return f" {badge(outcome)[0]} ", f"{colour(outcome)} solid"


def targets(run: Run) -> str:
    names = list(run.spec.targets.values())
    return f"{len(names)} targets" if len(names) > 1 else "".join(names)


def spinner() -> str:
    return "◐◓◑◒"[int(time.time() * 4) % 4]


def state_of(row: CaseRow, live: bool) -> Span:
    if row.progress and live:
        return f"{spinner()} running", "accent bold"
    if row.outcome:
        return badge(row.outcome)
    return "· queued" if live else "· not run", "faint"


def changed(change: Change | None) -> Span:
    return _CHANGES.get(change, ("", ""))


def remark_tags(standing: Standing | None) -> Line:
    return joined(((f"[{remark}]", "warn") for remark in remarks(standing)), " ")


def stage_marks(row: CaseRow, live: bool) -> list[Span]:
    """One a stage: done, at work, where it went wrong, skipped (-) or still to come."""
    marks: dict[Stage, Span] = {}
    rest = ("·", "faint")
    if row.progress and live:
        marks = dict.fromkeys(STAGES[: STAGES.index(row.progress.stage)], _SKIPPED)
        marks |= dict.fromkeys(row.progress.stages, ("●", "pass"))
        marks[row.progress.stage] = (spinner(), "accent bold")
    elif row.standing:
        found = row.standing.finding
        rest = _SKIPPED
        marks = dict.fromkeys(row.standing.stages, ("●", "pass"))
        if found.outcome != "PASS":
            marks[found.stage] = (symbol(found.outcome)[0], f"{colour(found.outcome)} bold")
    return [marks.get(stage, rest) for stage in STAGES]


def clock(at: float, pattern: str = "%H:%M:%S") -> str:
    return time.strftime(pattern, time.localtime(at))


def sparkline(values: Sequence[float]) -> str:
    # By square root, so that one timeout does not flatten the rest.
    top = max(values, default=0) or 1
    return "".join(BLOCKS[1 + round(7 * (value / top) ** 0.5)] for value in values)


def bar(parts: Sequence[tuple[float, str]], total: float, width: int) -> Line:
    """Each (amount, style) gets at least a cell, so that one failure among thousands shows."""
    sizes = [max(1, round(width * amount / total)) if amount and total else 0 for amount, _ in parts]
    if sizes and (sum(sizes) > width or 0 < total <= sum(amount for amount, _ in parts)):
        sizes[sizes.index(max(sizes))] += width - sum(sizes)
    filled = (("━" * size, style) for size, (_, style) in zip(sizes, parts, strict=True))
    return line(*filled, ("─" * (width - sum(sizes)), "frame"))
