"""What was spent, by judge, by run and by case."""

from collections.abc import Callable, Sequence
from functools import partial

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Piece, cells, line, restyled
from tui_eval.dashboard.page import Page
from tui_eval.model.run import Run, Spend
from tui_eval.model.text import money
from tui_eval.store import history, runs
from tui_eval.store.database import Store

_MOST_RUNS = 8
_MOST_CASES = 100


def read(store: Store, run: Run) -> Callable[[Page], None]:
    spends = [(each, runs.spend(store, each.key)) for each in runs.recent(store, _MOST_RUNS)]
    return partial(
        _fill, run, runs.spend(store, run.key), spends, history.costliest_cases(store, run.key, _MOST_CASES)
    )


def _row(page: Page, name: Piece, figures: Sequence[str], bar: Piece = "", **behaviour: object) -> None:
    page.add(cells((name, 30), *((figure, -10) for figure in figures)), "  ", bar, **behaviour)


def _header(page: Page, *figures: str) -> None:
    _row(page, "", figures, stop=False)
    page.rows[-1] = page.rows[-1]._replace(line=restyled(page.rows[-1].line, "muted bold"))


def _amount(known: float | None, unpriced: int = 0) -> str:
    if unpriced:
        return f"{money(known)}+?" if known else "unknown"
    return "-" if known is None else money(known)


def _total(items: Sequence[Spend]) -> str:
    return _amount(sum(item.cost for item in items) if items else None, sum(item.unpriced for item in items))


def _fill(
    run: Run,
    own: list[Spend],
    spends: list[tuple[Run, list[Spend]]],
    dearest: list[history.CaseCost],
    page: Page,
) -> None:
    def bar(judges: float, agent: float, top: float) -> Piece:
        size = min(40, page.width - 68)
        return symbols.bar([(judges, "accent"), (agent, "judge_error")], top, size) if size > 4 else ""

    def parts(items: Sequence[Spend]) -> tuple[float, float]:
        return sum(item.cost for item in items if item.judge), sum(
            item.cost for item in items if not item.judge
        )

    limit = f" of at most {money(run.spec.max_cost)}" if run.spec.max_cost is not None else ""
    page.heading("By judge", f"{_total(own)}{limit} in this run")
    _header(page, "CALLS", "TOKENS", "COST")
    for judge in sorted({item.judge for item in own}, key=lambda name: (name is None, name)):
        items = [item for item in own if item.judge == judge]
        calls = sum(item.calls for item in items)
        tokens = sum(item.input_tokens + item.output_tokens for item in items)
        _row(
            page,
            judge or "the agent",
            [f"{calls:,}", f"{tokens:,}", _total(items)],
            bar(*parts(items), sum(parts(own))),
        )
    if any(item.unpriced for item in own):
        page.note("Some calls have no price, so their cost is unknown (+?). Add `price` to each judge.")

    page.heading("By run", "newest first; enter opens one")
    _header(page, "JUDGES", "AGENT", "TOTAL")
    top = max(sum(parts(items)) for _, items in spends)
    for each, items in spends:
        name = line(
            (each.id, "bold" if each.key == run.key else ""),
            (f"  {symbols.clock(each.created_at, '%b %d %H:%M')}", "muted"),
        )
        figures = [
            _total([item for item in items if item.judge]),
            _total([item for item in items if not item.judge]),
            _total(items),
        ]
        _row(
            page, name, figures, bar(*parts(items), top), id=f"run {each.id}", on_enter=("open run", each.id)
        )

    part = f"the dearest {len(dearest)}" if len(dearest) < run.spec.case_count else "dearest first"
    page.heading("By case", f"{part}; enter opens one")
    _header(page, "JUDGES", "AGENT", "TOTAL")
    top = max(((case.judges or 0) + (case.agent or 0) for case in dearest), default=0)
    for case in dearest:
        judges = case.judges or 0
        agent = case.agent or 0
        figures = [
            _amount(case.judges, case.unpriced),
            _amount(case.agent),
            _amount(judges + agent or None, case.unpriced),
        ]
        _row(
            page,
            case.id,
            figures,
            bar(judges, agent, top),
            id=f"case {case.key}",
            on_enter=("open case", case.key),
        )
