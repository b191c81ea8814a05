"""What was spent, by judge, by run and by case."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, cells, line, restyled
from tui_eval.dashboard.page import Page
from tui_eval.model.run import Run, Spend
from tui_eval.model.text import money
from tui_eval.presentation.cost import amount_spent, total_spent
from tui_eval.store import history, runs
from tui_eval.store.database import Store

_MOST_RUNS = 8
_MOST_CASES = 100
_PARTS = ("JUDGES", "AGENT", "SIMULATOR", "TOTAL")


def read(store: Store, run: Run) -> Callable[[Page], None]:
    spends = [(each, runs.spend(store, each.key)) for each in runs.recent(store, _MOST_RUNS)]
    return partial(
        _fill, run, runs.spend(store, run.key), spends, history.costliest_cases(store, run.key, _MOST_CASES)
    )


class _Item(NamedTuple):
    """A row of a cost table. Its bar shows the known cost of the judges and of the agent."""

    name: Piece
    figures: Sequence[str]
    judges: float
    agent: float
    behaviour: dict[str, Any]


def _fill(
    run: Run,
    own: list[Spend],
    spends: list[tuple[Run, list[Spend]]],
    dearest: list[history.CaseCost],
    page: Page,
) -> None:
    limit = f" of at most {money(run.spec.max_cost)}" if run.spec.max_cost is not None else ""
    page.heading("By judge", f"{total_spent(own)}{limit} in this run")
    judges = sorted({item.judge for item in own}, key=lambda name: (name is None, name))
    _table(page, ("CALLS", "TOKENS", "COST"), [_judge_item(judge, own) for judge in judges], _known(own))
    if any(item.unpriced and item.party == "judges" for item in own):
        page.note("Some calls have no price, so their cost is unknown. Add `price` to each judge.")
    if any(item.unpriced and item.party == "simulator" for item in own):
        page.note("The simulated user has no price, so its cost is unknown. Add `price` to the simulator.")

    page.heading("By run", "newest first; enter opens one")
    _parts_table(page, [_run_item(each, items, is_open=each.key == run.key) for each, items in spends])

    part = f"the dearest {len(dearest)}" if len(dearest) < run.spec.case_count else "dearest first"
    page.heading("By case", f"{part}; enter opens one")
    _parts_table(page, [_case_item(case) for case in dearest])


def _parts_table(page: Page, items: Sequence[_Item]) -> None:
    """The simulator has a column only if some row has something in it."""
    column = _PARTS.index("SIMULATOR")

    def without_it(cells: Sequence[str]) -> Sequence[str]:
        return [*cells[:column], *cells[column + 1 :]]

    if any(item.figures[column] != "-" for item in items):
        _table(page, _PARTS, items)
    else:
        _table(page, without_it(_PARTS), [item._replace(figures=without_it(item.figures)) for item in items])


def _known(items: Sequence[Spend]) -> float:
    return sum(item.cost for item in items)


def _judge_item(judge: str | None, spent: Sequence[Spend]) -> _Item:
    items = [item for item in spent if item.judge == judge]
    calls = sum(item.calls for item in items)
    tokens = sum(item.input_tokens + item.output_tokens for item in items)
    figures = [f"{calls:,}", f"{tokens:,}", total_spent(items)]
    if judge is None:
        return _Item("the agent", figures, 0, _known(items), {})
    return _Item(judge, figures, _known(items), 0, {})


def _run_item(run: Run, spent: Sequence[Spend], *, is_open: bool) -> _Item:
    judges = [item for item in spent if item.party == "judges"]
    agent = [item for item in spent if item.party == "agent"]
    simulator = [item for item in spent if item.party == "simulator"]
    started = symbols.clock(run.created_at, "%b %d %H:%M")
    name = line((run.id, "bold" if is_open else ""), (f"  {started}", "muted"))
    figures = [total_spent(items) if items else "-" for items in (judges, agent, simulator, spent)]
    behaviour = {"id": f"run {run.id}", "on_enter": ("open run", run.id)}
    return _Item(name, figures, _known(judges), _known(agent), behaviour)


def _case_item(case: history.CaseCost) -> _Item:
    judges = case.judges or 0
    agent = case.agent or 0
    figures = [
        amount_spent(case.judges, case.unpriced),
        amount_spent(case.agent),
        amount_spent(case.simulator),
        amount_spent(judges + agent + (case.simulator or 0) or None, case.unpriced),
    ]
    behaviour = {"id": f"case {case.key}", "on_enter": ("open case", case.key)}
    return _Item(case.id, figures, judges, agent, behaviour)


def _table(page: Page, titles: Sequence[str], items: Sequence[_Item], full_bar: float | None = None) -> None:
    """A full bar stands for the dearest item, unless `full_bar` names another amount."""
    if full_bar is None:
        full_bar = max((item.judges + item.agent for item in items), default=0)
    columns = zip(titles, *(item.figures for item in items), strict=True)
    widths = [max(10, *map(len, column)) for column in columns]
    room = page.width - sum(width + 2 for width in widths)
    name_width = max(10, min(30, room))
    bar_width = min(40, room - name_width - 2)

    def row(name: Piece, figures: Sequence[str]) -> Line:
        aligned = ((figure, -width) for figure, width in zip(figures, widths, strict=True))
        return cells((name, name_width), *aligned)

    page.add(restyled(row("", titles), "muted bold"), stop=False)
    for item in items:
        text = row(item.name, item.figures)
        if bar_width > 4:
            parts = [(item.judges, "accent"), (item.agent, "judge_error")]
            text = line(text, "  ", symbols.bar(parts, full_bar, bar_width))
        page.add(text, **item.behaviour)
