"""Each gate with its figure, its threshold and the cases behind it; and the run's figures."""

from collections.abc import Callable, Mapping
from functools import partial

from tui_eval.analysis.measuring import measured
from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import cells, line, restyled, width_of
from tui_eval.dashboard.page import Page
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run, Summary
from tui_eval.presentation.figures import COLUMNS, groupings, rule_figures, rule_title, worst_groups
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Figures, RunFigures, run_figures

_MOST_GROUPS = 50


def read(store: Store, run: Run) -> Callable[[Page], None]:
    summary = runs.summary(store, run)
    named = {
        case: row
        for rule in summary.rules
        for case in rule.cases
        if (row := cases.find(store, run.key, case))
    }
    return partial(_fill, summary, named, run.spec.skipped, run_figures(measured(store, run.key)))


def _fill(
    summary: Summary,
    named: Mapping[str, CaseRow],
    skipped: Mapping[str, str],
    figures: RunFigures,
    page: Page,
) -> None:
    page.heading("Gates", "enter lists the cases behind one")
    for index, rule in enumerate(summary.rules):
        figure, threshold = rule_figures(rule)
        title = cells(
            (symbols.badge(rule.verdict), 7),
            ((rule_title(rule), "bold"), 22),
            (figure, -7),
            ((threshold, "muted"), 16),
        )
        whole = line(title, (f"  {rule.detail}", "muted"))
        fits = width_of(whole) + 2 <= page.width
        title = whole if fits else title
        opened = False
        if rule.cases:
            id = f"rule {rule.name} {rule.detail if rule.name == 'waiver' else ''}"
            opened = page.fold(id, "", title, rule.cases, opened=False)
        else:
            page.add("  ", title, value=rule.detail)
        if not fits:
            page.hanging(" " * 11, (rule.detail, "muted"), stop=False)
        if opened:
            for row in filter(None, map(named.get, rule.cases)):
                reason = row.standing.finding.reason if row.standing else ""
                about = cells((symbols.badge(row.outcome), 13), (row.info.id, 28))
                page.add(
                    "    ",
                    about,
                    (f"  {reason}", "muted"),
                    id=f"{index} {row.key}",
                    on_enter=("open case", row.key),
                )
    if skipped:
        page.heading("Skipped", "left out of the run")
    for case, reason in skipped.items():
        page.hanging(line((case, "bold"), "  "), reason)
    page.heading("Figures", "only what was measured")
    shown = [
        cells(((each.title, "muted"), 24), (value, 22))
        for each in COLUMNS
        if (value := each.read(figures.overall))
    ]
    across = max(1, page.width // 50)
    for start in range(0, len(shown), across):
        page.add(cells(*((figure, 48) for figure in shown[start : start + across])))
    for by, groups in groupings(figures).items():
        _table(page, by, groups)


def _table(page: Page, by: str, groups: Mapping[str, Figures]) -> None:
    worst_first = worst_groups(groups, _MOST_GROUPS)
    columns = [column for column in COLUMNS if any(column.read(group) for _, group in worst_first)]
    page.heading(
        f"By {by}", f"the worst {_MOST_GROUPS} of {len(groups):,}" if len(groups) > _MOST_GROUPS else ""
    )
    across = max(1, (page.width - 33) // 10)
    for start in range(0, len(columns), across):
        part = columns[start : start + across]
        page.add(
            restyled(cells(("", 26), ("CASES", -5), *((each.short, -8) for each in part)), "muted bold"),
            stop=False,
        )
        for name, group in worst_first:
            values = [(column.read(group) or "-").split()[0] for column in part]
            if set(values) != {"-"}:
                style = "" if group.pass_rate.value == 1 else "fail"
                page.add(
                    cells(((name, style), 26), (f"{group.cases:,}", -5), *((value, -8) for value in values))
                )
