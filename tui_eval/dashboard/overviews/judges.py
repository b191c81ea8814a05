"""How often the two judges disagree, by rubric and metric."""

from collections.abc import Callable, Mapping
from functools import partial

from tui_eval.analysis.disagreement import RUNS_BACK, disagreement
from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import cells
from tui_eval.dashboard.page import Page
from tui_eval.model.run import Run
from tui_eval.presentation.judges import NO_PAIRED_GRADES, disagreement_cells
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Rate


def read(store: Store, run: Run) -> Callable[[Page], None]:
    return partial(_fill, disagreement(store))


def _fill(rates: Mapping[tuple[str, str], Rate], page: Page) -> None:
    page.heading("Where the judges' first grades differ", f"over the last {RUNS_BACK} runs")
    for (rubric, metric), rate in rates.items():
        share, counts = disagreement_cells(rate)
        figures = (share, -6), ((counts, "muted"), -14)
        bar = symbols.bar([(rate.count, "warn")], rate.of, min(30, max(page.width - 76, 0)))
        page.add(cells(((rubric, "muted"), 22), (metric, 24), *figures), "  ", bar if not page.narrow else "")
    page.gap()
    page.note("A metric near the top needs sharper rubric text." if rates else NO_PAIRED_GRADES)
