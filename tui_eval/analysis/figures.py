"""A stored run's figures, and how they are put in words."""

from collections.abc import Callable
from typing import NamedTuple

from tui_eval.model.run import Rule
from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Figures, Measured, Rate, RunFigures
from tui_eval.verdict.outcome import trials


def measured(store: Store, run: int) -> list[Measured]:
    histories = cases.histories(store, run)
    return [Measured(row, trials(histories[row.key])) for row in cases.rows(store, run)]


class Column(NamedTuple):
    title: str
    short: str
    read: Callable[[Figures], str | None]
    """None where nothing was measured."""


def _rate(rate: Rate) -> str | None:
    return None if rate.value is None else f"{rate.value:.1%} ({rate.count:,}/{rate.of:,})"


def _number(value: float | None, unit: str = "") -> str | None:
    return None if value is None else f"{round(value, 3 if unit else 2):,g}{unit}"


def _pass_k(figures: Figures) -> str | None:
    most = max(figures.pass_k, default=0)
    return f"{figures.pass_k[most]:.1%} (k={most})" if most else None


COLUMNS = (
    Column("Pass rate", "PASS", lambda each: _rate(each.pass_rate)),
    Column("Tool-choice accuracy", "TOOL", lambda each: _rate(each.tool_choice_accuracy)),
    Column("Argument failure rate", "BAD ARGS", lambda each: _rate(each.argument_failure_rate)),
    Column("Unexpected side effects", "EFFECTS", lambda each: f"{each.side_effects:,}"),
    Column("Mean steps", "STEPS", lambda each: _number(each.mean_steps)),
    Column("p95 latency", "P95", lambda each: _number(each.p95_seconds, "s")),
    Column("p50 latency", "P50", lambda each: _number(each.p50_seconds, "s")),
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


def rule_figures(rule: Rule) -> tuple[str, str]:
    """Its figure and its threshold."""
    if rule.figure is None or rule.threshold is None:
        return "", ""
    if rule.unit == "rate":
        return f"{rule.figure:.1%}", f"at least {rule.threshold:.1%}"
    unit = "s" if rule.unit == "seconds" else ""
    return _number(rule.figure, unit) or "", f"at most {_number(rule.threshold, unit)}"
