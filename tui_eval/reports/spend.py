"""What runs cost, as plain tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tui_eval.model.run import Run, Spend
from tui_eval.model.text import money
from tui_eval.presentation.cost import total_spent
from tui_eval.reports.plain import table
from tui_eval.store import cases, runs
from tui_eval.store.database import Store

AGENT = "(the agent)"


def grouped(items: Sequence[Spend], key: Callable[[Spend], str]) -> dict[str, list[Spend]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def render(store: Store, run: Run | None, limit: int | None) -> Iterator[str]:
    items = runs.spend(store, run.key if run else None)
    views = {"JUDGE": grouped(items, lambda item: item.judge or AGENT)}
    if run is None:
        days = grouped(sorted(items, key=lambda item: item.day, reverse=True), lambda item: item.day)
        views = {"RUN": grouped(items, lambda item: item.run_id), **views, "DAY (UTC)": days}
    for title, groups in views.items():
        rows = [_row(name, group) for name, group in list(groups.items())[:limit]]
        yield from table([title, "CALLS", "TOKENS IN", "TOKENS OUT", "COST"], rows)
        yield from _more(len(groups) - len(rows))
    if run:
        priced = sorted(
            ((row.judge_cost, row.info.id) for row in cases.rows(store, run.key) if row.judge_cost),
            reverse=True,
        )
        yield from table(["CASE", "JUDGES"], [[case_id, money(cost)] for cost, case_id in priced[:limit]])
        yield from _more(len(priced) - len(priced[:limit]))
    yield f"Total: {total_spent(items)}"


def _row(name: str, items: Sequence[Spend]) -> list[str]:
    sums = (
        sum(getattr(item, field) for item in items) for field in ("calls", "input_tokens", "output_tokens")
    )
    return [name, *(f"{amount:,}" for amount in sums), total_spent(items)]


def _more(hidden: int) -> list[str]:
    return [f"... and {hidden:,} more; --limit 0 shows all", ""] if hidden else [""]
