"""A run's cases, with the banner above and the root causes and a preview below."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from tui_eval.dashboard import symbols
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, Row, joined, line
from tui_eval.dashboard.panes import banner, cases
from tui_eval.dashboard.sampling import sample_for_review
from tui_eval.dashboard.screens.case_keys import CaseKeysScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import LazyRows, Pane
from tui_eval.model.result import CaseRow, Outcome
from tui_eval.model.text import counted
from tui_eval.reports.plain import result_line

_FILTER_AT_ONCE_UP_TO = 5_000


class RunScreen(CaseKeysScreen):
    """The first screen: the list of a run's cases."""

    KEYS_TITLE = "The list of cases"
    SEARCH_HINT = "Filter: words, !word, is:fail, blame:tool, cause:leak, regressed"
    BINDINGS = [
        key(
            "enter",
            "open",
            "Open",
            "Open the case on the tab that explains it; on a root cause, list its cases",
        ),
        key("f", "problems_only", "Problems only", "Show only the problems, or everything"),
        key("o", "order", "Order", "List the worst problems first, or every case in file order"),
        key("slash", "filter", "Filter", "Filter by id, question, tag, outcome, blame or reason"),
        key("space", "mark", "Mark", "Mark the case, or unmark it"),
        key("a", "mark_all", "Mark all", "Mark every case shown, or none"),
        key("s", "sample", "Sample", "Mark a seeded sample of judged passes, to review"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.cases = Pane(
            self._case_rows, "cases", lambda width: cases.header(self.view, width), cursor_when_blurred=True
        )
        self.causes = Pane(lambda width: cases.root_causes(self.view, width), "causes")
        self.preview = Pane(self._preview_rows, "preview")
        self._listed: Sequence[int] = ()
        """The positions that the list last showed, which its cursor counts in."""
        self._drawn_cases = cases.CaseRows()
        self._previewed: int | None = None
        self._frontier = 0
        self._filtering: Timer | None = None

    def panes(self) -> Sequence[Pane]:
        return self.cases, self.causes, self.preview

    def body(self) -> ComposeResult:
        yield self.cases
        yield Horizontal(self.causes, self.preview, id="details")

    def banner_lines(self, width: int) -> list[Line]:
        if self.zoomed:
            return super().banner_lines(width)
        return [*banner.banner(self.view, width), *banner.skipped(self.view.run, width)]

    def footer_actions(self) -> Sequence[str]:
        first = ["open", "problem(1)"]
        if self.view.run.state in ("running", "paused", "stopped", "died"):
            first.append("pause")
        else:
            first.append("app.new_run")
        if self.view.marked:
            return ["open", "rejudge", "review", "rerun", "mark", "back"]
        return [
            *first,
            "filter",
            "order",
            "rejudge",
            "review",
            "problems_only",
            "app.overview(0)",
            "app.overview(1)",
            "app.history",
            "copy",
        ]

    @property
    def busy(self) -> bool:
        """Whether the reader would lose something if another run took this one's place."""
        return self.searching or bool(self.view.marked)

    @property
    def position(self) -> int | None:
        return self._listed[self.cases.cursor] if self.cases.cursor < len(self._listed) else None

    def chosen(self) -> list[int]:
        return sorted(self.view.marked) or super().chosen()

    def hold_still(self) -> None:
        self.cases.go(self.cases.cursor)

    def start_over(self) -> None:
        self._listed = ()
        self._frontier = 0
        self.cases.touched = False
        self.cases.rows = []
        self.cases.move_to(0)
        self.redraw()

    def _case_rows(self, width: int) -> LazyRows:
        return LazyRows(self._listed, self._drawn_cases.for_reload(self.view, width))

    def _preview_rows(self, width: int) -> list[Row]:
        return cases.preview(
            self.view, self.position, width, short=self.narrow and self.zoomed is not self.preview
        )

    def update(self) -> None:
        view = self.view
        pane = self.cases
        held = self.position
        self._listed = view.shown[:]
        if not pane.touched and view.worst is not None:
            held = view.worst
        elif not pane.touched and self._follows_the_work:
            held = self._under_way()
        index = 0 if held is None else min(view.index_of(held), max(len(self._listed) - 1, 0))
        moved = index - pane.cursor
        pane.cursor = index
        if pane.touched and moved:
            pane.shift(moved)
        else:
            pane.reload()
        if not pane.touched and pane.size.height:
            pane.reveal(self._under_way() if self._follows_the_work else pane.cursor)
        self.causes.reload()
        count = len(view.ranking.causes)
        self.causes.titles(joined([("Root causes", "bold"), (str(count or ""), "muted")], "  "))
        self._show_selection()

    @property
    def _follows_the_work(self) -> bool:
        """Until the reader moves, the list shows the cases under way, unless problems lead it."""
        view = self.view
        if view.query or view.problems_only or (view.worst_first and view.problems):
            return False
        return bool(view.run.live and view.summary.unfinished)

    def _under_way(self) -> int:
        """The position of a running case, or else of the first that waits."""
        view = self.view
        while self._frontier < len(view.rows) - 1 and view.rows[self._frontier].standing:
            self._frontier += 1
        near = range(self._frontier, min(self._frontier + 200, len(view.rows)))
        return max((position for position in near if view.rows[position].progress), default=self._frontier)

    def _show_selection(self) -> None:
        view = self.view
        position = self.position
        self.preview.reload(restart=position != self._previewed)
        self._previewed = position
        if position is None:
            self.preview.titles("")
        else:
            row = view.rows[position]
            self.preview.titles(line((row.info.id, "bold"), "  ", symbols.state_of(row, view.run.live)))
        self.cases.titles(self._list_title(), self._list_subtitle())

    def _list_title(self) -> Line:
        view = self.view
        count = (
            f"{len(self._listed):,} of {len(view.rows):,}"
            if len(self._listed) < len(view.rows)
            else f"{len(view.rows):,}"
        )
        notes = []
        if view.problems_only:
            notes.append("problems only")
        if view.query:
            notes.append(f"/{view.query}")
        if view.marked:
            notes.append(f"{len(view.marked):,} marked")
        order = "worst first" if view.worst_first else "in file order"
        return joined(
            [("Cases", "bold"), (count, "muted"), *((note, "warn") for note in notes), (order, "muted")], "  "
        )

    def _list_subtitle(self) -> Line:
        """Counts the problems out of sight, since the list does not scroll to them."""
        pane = self.cases
        problems = self.view.problems
        place = self.view.place
        out_of_sight = []
        if self._listed and not self.view.query:
            first, last = (
                self._listed[min(at, len(self._listed) - 1)] for at in (pane.top, pane.top + pane.room - 1)
            )
            out_of_sight = [
                ("↑", bisect_left(problems, place(first), key=place)),
                ("↓", len(problems) - bisect_right(problems, place(last), key=place)),
            ]
        counts = ((f"{arrow} {counted(count, 'problem')}", "fail") for arrow, count in out_of_sight if count)
        return joined([*counts, "" if self.narrow else cases.legend()], "   ")

    def on_pane_moved(self) -> None:
        self._show_selection()

    async def on_pane_opened(self) -> None:
        await self.action_open()

    def go_to(self, position: int) -> None:
        if not self.view.is_shown(position):
            self.view.narrow("", False)
        self.cases.touched = True
        self.update()
        self.cases.go(self.view.index_of(position))

    async def action_open(self) -> None:
        from tui_eval.dashboard.screens.case import CaseScreen

        if self.focused is self.causes:
            if self.causes.current and (cause := self.causes.current.id):
                self.focus_main_pane()
                self._narrow(f"cause:{cause}", False)
        elif self.position is not None:
            self.hold_still()
            await self.app.push_screen(CaseScreen(self.session, self.position, self.go_to))

    def _narrow(self, query: str, problems_only: bool) -> None:
        if (query.strip(), problems_only) != (self.view.query, self.view.problems_only):
            self.view.narrow(query, problems_only)
        self.redraw()
        self.cases.reveal(self.cases.cursor)
        self._show_selection()

    def outcome_clicked(self, outcome: Outcome) -> None:
        query = f"is:{outcome.lower()}"
        self._narrow("" if self.view.query == query else query, False)

    def action_problems_only(self) -> None:
        self._narrow(self.view.query, not self.view.problems_only)

    def action_order(self) -> None:
        self.view.switch_order()
        self._narrow(self.view.query, self.view.problems_only)

    def action_filter(self) -> None:
        self.open_search(self.view.query)

    def search_changed(self, text: str) -> None:
        """A long list is filtered once the typing pauses."""
        if self._filtering:
            self._filtering.stop()
        if len(self.view.rows) <= _FILTER_AT_ONCE_UP_TO:
            self._apply_filter()
        else:
            self._filtering = self.set_timer(0.3, self._apply_filter)

    def search_done(self) -> None:
        self._apply_filter()

    def _apply_filter(self) -> None:
        if self._filtering:
            self._filtering.stop()
        self._narrow(self.search_text, self.view.problems_only)

    def go_back(self) -> None:
        if self.view.query or self.view.problems_only:
            self._narrow("", False)
        else:
            self.view.marked.clear()
            self.redraw()

    def action_mark(self) -> None:
        if self.position is not None:
            self.view.marked ^= {self.position}
            self.cases.go(self.cases.cursor + 1)
            self.redraw()

    def action_mark_all(self) -> None:
        shown = set(self._listed)
        self.view.marked = self.view.marked - shown if shown <= self.view.marked else self.view.marked | shown
        self.redraw()

    def action_sample(self) -> None:
        if not (sample := sample_for_review(self.view.run, self.view.rows)):
            self.say("No case that the judges passed is left to review.", "warning")
            return
        self.view.marked = set(sample)
        self.go_to(sample[0])
        self.redraw()
        self.say(f"Marked {counted(len(sample), 'case')} that the judges passed. v reviews each in turn.")

    def text_to_copy(self) -> str:
        if self.focused is not self.cases:
            return super().text_to_copy()
        return "\n".join(self._as_plain_line(self.view.rows[position]) for position in self.chosen())

    def _as_plain_line(self, row: CaseRow) -> str:
        if row.standing is None:
            return row.info.id
        return result_line(row.info.id, row.standing, self.view.change(row)) or row.info.id
