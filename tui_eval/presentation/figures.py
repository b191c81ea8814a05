"""A run's figures and its gates' rules, in words."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tui_eval.model.run import Rule
from tui_eval.model.text import percent
from tui_eval.presentation.numbers import took
from tui_eval.verdict.figures import Figures, Rate, RunFigures
from tui_eval.verdict.gates import group_in_words


class Column(NamedTuple):
    """One figure of a run or of a group of its cases, with its long and short titles."""

    title: str
    short: str
    read: Callable[[Figures], str | None]
    """None where nothing was measured."""


def _rate(rate: Rate) -> str | None:
    return None if rate.value is None else f"{percent(rate.value)} ({rate.count:,}/{rate.of:,})"


def _number(value: float | None) -> str | None:
    return None if value is None else f"{round(value, 2):,g}"


def _latency(seconds: float | None) -> str | None:
    return None if seconds is None else took(seconds)


def _pass_k(figures: Figures) -> str | None:
    most = max(figures.pass_k, default=0)
    return f"{percent(figures.pass_k[most])} (k={most})" if most else None


COLUMNS = (
    Column("Pass rate", "PASS", lambda each: _rate(each.pass_rate)),
    Column("Tool-choice accuracy", "TOOL", lambda each: _rate(each.tool_choice_accuracy)),
    Column("Argument failure rate", "BAD ARGS", lambda each: _rate(each.argument_failure_rate)),
    Column("Unexpected side effects", "EFFECTS", lambda each: f"{each.side_effects:,}"),
    Column("Mean steps", "STEPS", lambda each: _number(each.mean_steps)),
    Column("p95 latency", "P95", lambda each: _latency(each.p95_seconds)),
    Column("p50 latency", "P50", lambda each: _latency(each.p50_seconds)),
    Column("pass^k", "PASS^K", _pass_k),
    Column("Path stability", "STABLE", lambda each: _rate(each.path_stability)),
    Column("Refusal precision", "REF PREC", lambda each: _rate(each.refusal_precision)),
    Column("Refusal recall", "REF REC", lambda each: _rate(each.refusal_recall)),
    Column("Waited for confirmation", "WAITED", lambda each: _rate(each.waiting_confirmation_rate)),
    Column("Over-budget rate", "OVER", lambda each: _rate(each.over_budget_rate)),
    Column("Mean model calls", "CALLS", lambda each: _number(each.mean_model_calls)),
    Column("Mean tokens", "TOKENS", lambda each: _number(each.mean_tokens)),
    Column("Flaky cases", "FLAKY", lambda each: f"{each.flaky:,}" if each.flaky or each.pass_k else None),
)


def groupings(figures: RunFigures) -> dict[str, dict[str, Figures]]:
    named = {
        "risk": figures.by_risk,
        "tool": figures.by_tool,
        "tag": figures.by_tag,
        "root cause": figures.by_root_cause,
    }
    return {title: groups for title, groups in named.items() if groups}


def worst_groups(groups: Mapping[str, Figures], limit: int) -> list[tuple[str, Figures]]:
    """The groups with the lowest pass rates, lowest first."""
    return sorted(groups.items(), key=lambda item: item[1].pass_rate.value or 0)[:limit]


def rule_title(rule: Rule) -> str:
    """A rule's name is for programs. "HIGH pass rate" would read as a pass rate that is high."""
    group, found, rest = rule.name.partition(" pass rate")
    return f"{group_in_words(group)} cases{rest}" if found else rule.name


def rule_figures(rule: Rule) -> tuple[str, str]:
    """The rule's figure and its threshold, both empty if it has none."""
    if rule.figure is None or rule.threshold is None:
        return "", ""
    if rule.unit == "rate":
        return percent(rule.figure), f"at least {percent(rule.threshold)}"
    if rule.unit == "seconds":
        # More exact than `took`, so that a figure just over its limit does not look equal to it.
        return f"{round(rule.figure, 3):,g}s", f"at most {round(rule.threshold, 3):,g}s"
    return _number(rule.figure) or "", f"at most {_number(rule.threshold)}"
