"""This run against the one that it is compared with. A case leads to its Diff tab."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Piece, cells, line, restyled
from tui_eval.dashboard.page import Page
from tui_eval.model.result import CaseRow, Outcome
from tui_eval.model.run import Run
from tui_eval.model.text import counted
from tui_eval.store import cases, history, runs
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.analysis.comparison import Comparison

_STYLES = {"better": "pass bold", "worse": "fail bold"}
_MOST_LISTED = 200


def read(store: Store, run: Run) -> Callable[[Page], None]:
    from tui_eval.analysis.comparison import compare

    if (base := runs.by_id(store, run.spec.baseline)) is None:
        return lambda page: page.note("There is no run to compare with. b picks one from the history.")
    rows = {row.info.id: row for row in cases.rows(store, run.key)}
    compared = compare(store, base, run)
    common = compared if compared.comparable else compare(store, base, run, common=True)
    return partial(_fill, run, compared, common, history.outcomes(store, base.key), rows)


def _fill(
    run: Run,
    strict: "Comparison",
    common: "Comparison",
    before: Mapping[str, Outcome | None],
    rows: Mapping[str, CaseRow],
    page: Page,
) -> None:
    from tui_eval.reports.comparing import stated

    compared = common if page.settings.get("common") else strict
    page.hanging("", (compared.sentence, _STYLES.get(compared.conclusion, "bold")), value=compared.sentence)
    if not compared.comparable and not page.settings.get("common"):
        page.add(
            ("enter gives statistics over the cases that are identical in both", "accent"),
            on_enter=("common", True),
        )
    if change := run.spec.prompt_change:
        page.labelled("Tried", line(change.constraint, (f"  because: {change.why}", "muted")))
    page.heading(
        "What differs",
        f"{compared.base} → {compared.candidate}"
        + ("" if compared.differences else "; nothing that is known"),
    )
    for each in compared.differences:
        page.add(
            cells(((each.field, "muted"), 30)),
            "  ",
            stated(each.base),
            (" → ", "muted"),
            stated(each.candidate),
        )
    if compared.metrics:
        _metrics(page, compared)
    for title, ids in compared.lists.items():
        page.heading(
            title.capitalize(),
            f"{len(ids):,}" + (f"; the first {_MOST_LISTED}" if len(ids) > _MOST_LISTED else ""),
        )
        for case in ids[:_MOST_LISTED]:
            row = rows.get(case)
            was: Piece = symbols.badge(before[case]) if case in before else ""
            page.add(
                cells(
                    (case, 28),
                    (was, 13),
                    (("→", "muted"), 1),
                    (symbols.badge(row.outcome) if row else "", 13),
                ),
                (f"  {row.standing.finding.reason}" if row and row.standing else "", "muted"),
                id=f"case {case}",
                on_enter=("open diff", row.key) if row else None,
            )


def _metrics(page: Page, compared: "Comparison") -> None:
    from tui_eval.reports.comparing import DELTA_HEADER, delta_row

    widths = (20, 0, -8, 0, -8, -20, 0, 11) if page.narrow else (24, -6, -8, -9, -8, -20, -9, 11)
    page.heading("Paired by case", f"{counted(compared.paired, 'case')}, {compared.left_out:,} left out")
    page.add(restyled(cells(*zip(DELTA_HEADER, widths, strict=True)), "muted bold"), stop=False)
    still = [
        name for name, each in compared.metrics.items() if not each.up + each.down and name != "pass_rate"
    ]
    for name, each in (item for item in compared.metrics.items() if item[0] not in still):
        page.add(
            restyled(
                cells(*zip(delta_row(name, each), widths, strict=True)), _STYLES.get(each.conclusion, "")
            ),
            stop=False,
        )

    if still:
        page.note(f"No change in {', '.join(still)}.")
