"""One case, a tab at a time."""

from collections.abc import Callable, Sequence
from typing import Any

from textual import events
from textual.app import ComposeResult

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.heading import heading
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, Piece, Setting, joined, line, spread, width_of
from tui_eval.dashboard.live_follower import LiveFollower
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.screens.case_keys import CaseKeysScreen
from tui_eval.dashboard.screens.paged import PagedScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.tabs import TRACE, Tab, opening_tab, tabs_of
from tui_eval.dashboard.tabs.timing import SHOW_STEP
from tui_eval.dashboard.tabs.trace import step_id, turn_id
from tui_eval.dashboard.widgets import Lines
from tui_eval.model.result import CaseRow
from tui_eval.presentation.cases import STAGE_NAMES
from tui_eval.store import cases


class CaseScreen(CaseKeysScreen, PagedScreen):
    """The screen of an open case, with a bar of tabs above its page."""

    KEYS_TITLE = "An open case"
    BINDINGS = [
        key("1", "tab(0)", "Tab", "Pick a tab", shown_as="1…"),
        *(key(str(index + 1), f"tab({index})", "Tab") for index in range(1, 7)),
        key("right_square_bracket", "cycle(1)", "Next tab", "Next tab"),
        key("left_square_bracket", "cycle(-1)", "Previous tab", "Previous tab"),
        key("a", "attempt", "Attempt", "Show the next attempt, when there are several"),
        key("m", "raw", "Raw text", "Show answers as they were written, or as Markdown"),
    ]

    def __init__(
        self,
        session: Session,
        position: int,
        on_move: Callable[[int], None] = lambda position: None,
        tab: str | None = None,
    ) -> None:
        super().__init__(session)
        self._on_move = on_move
        self._tab_bar = Lines(lambda width: [self._tabs_line(width)], "tabs")
        self._open(position)
        self.tab: Tab = next((each for each in self.tabs if each.title == tab), self.tab)

    def _open(self, position: int) -> None:
        self._position = position
        self._attempt: int | None = None
        self._follower = LiveFollower()
        self._load()
        self._settings: dict[str, dict[str, Any]] = {}
        self.tab = opening_tab(self.case)

    def _load(self) -> None:
        view = self.view
        row = view.rows[self._position]
        self._loaded = row, view.baseline, view.run.live
        detail = cases.detail(view.store, row.key, self._attempt)
        self._follower.forget_if_over(view.run, detail)
        running = self._attempt is None and self._follower.latest is not None
        if running:
            detail = self._follower.shown_in(detail)
        self.case = CaseView(view.store, view.run, detail, view.baseline, running)

    def _follow(self) -> None:
        """Asks the runner for news of the case, one question at a time."""
        view = self.view
        follower = self._follower
        row = view.rows[self._position]
        if follower.asking or self._attempt or not (row.progress and view.run.live):
            return

        async def ask() -> None:
            news = await follower.catch_up(view.store, view.run, row)
            follower.asking = False
            if news and follower is self._follower and view is self.view:
                self._show_news()

        follower.asking = True
        self.run_worker(ask)  # type: ignore[arg-type]

    def _show_news(self) -> None:
        """The page follows the agent, unless the reader has moved up from its end."""
        pane = self.pane
        at_end = pane.follows_its_end
        self._load()
        self.rebuild()
        if at_end and self.case.running and self.tab is TRACE:
            pane.move_to(len(pane.rows))

    @property
    def tabs(self) -> list[Tab]:
        return tabs_of(self.case)

    @property
    def position(self) -> int:
        return self._position

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings.setdefault(self.tab.title, {})

    def body(self) -> ComposeResult:
        yield self._tab_bar
        yield self.pane

    def crumbs(self) -> Sequence[str]:
        return [self.case.detail.row.info.id]

    def banner_lines(self, width: int) -> list[Line]:
        lines = heading(self.case, self.view.verdict, width)
        return [(), *lines, ()] if self.has_class("tall") and not self.zoomed else lines

    def footer_actions(self) -> Sequence[str]:
        attempt = ["attempt"] if len(self.case.attempts) > 1 else []
        return [
            "back",
            "tab(0)",
            "problem(1)",
            "rejudge",
            "review",
            *attempt,
            "activate",
            *(["section(1)", "fold_all", "raw"] if self.tab is TRACE else []),
            "edit",
            "rerun",
            "promote",
            "search",
            "copy",
        ]

    def fill(self, page: Page) -> None:
        self.tab.fill(page, self.case)

    def update(self) -> None:
        view = self.view
        row, baseline, live = self._loaded
        if row is not view.rows[self._position] or baseline is not view.baseline or live != view.run.live:
            was_empty = self.case.detail.attempt is None
            self._load()
            self.rebuild(restart=was_empty and not self.case.running)
        else:
            self.pane.reload()
        self._follow()
        self._tab_bar.reload()
        self._show_place()

    def on_mount(self) -> None:
        self.watch(self.pane, "scroll_y", self._show_place, init=False)

    def on_pane_moved(self) -> None:
        self._show_place()

    def _show_place(self) -> None:
        self.pane.titles(self._path(), self._subtitle())

    def _path(self) -> Line:
        """Of the row under the cursor, or of the top row once the cursor is scrolled out of sight."""
        pane = self.pane
        index = pane.cursor if pane.top <= pane.cursor < pane.top + pane.room else pane.top
        path = self.rows[index].path if index < len(self.rows) else ()
        names: list[str] = []
        for name in path:
            if names and name.startswith("["):
                names[-1] += name
            else:
                names.append(name)
        # What is deep inside a call is in its result, unless the path says otherwise.
        if names[2:3] == ["result"] and len(names) > 3:
            del names[2]
        return joined(((name, "bold") for name in names or [self.tab.title]), (" › ", "muted"))

    def _subtitle(self) -> Line:
        case = self.case
        problems = self.view.problems
        parts: list[Piece] = []
        if self.pane.search:
            parts.append((f"/{self.pane.search}  n next match", "warn"))
        if self.raw:
            parts.append(("raw text", "warn"))
        if case.running and case.attempts:
            parts.append(("a new attempt is running; a shows the earlier ones", "muted"))
        if case.detail.attempt and len(case.attempts) > 1:
            note = f"attempt {case.detail.attempt.number} of {len(case.attempts)}"
            parts.append(
                (f"{note}, which decides", "muted")
                if case.in_force
                else (f"{note}, not the one that decides", "warn")
            )
        if self._position in problems:
            parts.append((f"problem {problems.index(self._position) + 1:,} of {len(problems):,}", "muted"))
        return joined(parts, "   ")

    def _tab_labels(self) -> list[Line]:
        return [
            line((f" {number} {tab.title} ", "accent solid"))
            if tab is self.tab
            else line((f" {number} ", "accent"), (f"{tab.title} ", "muted"))
            for number, tab in enumerate(self.tabs, 1)
        ]

    def _tabs_line(self, width: int) -> Line:
        row = self.case.detail.row
        marks = symbols.stage_marks(row, self.view.run.live)
        if self.narrow:
            return spread(joined(self._tab_labels(), " "), joined(marks, " "), width)
        names = (
            line(mark, (f" {name}", "muted")) for mark, name in zip(marks, STAGE_NAMES.values(), strict=True)
        )
        labels = joined(self._tab_labels(), " ")
        stages = joined(names, "  ")
        return spread(
            labels, stages if width_of(labels) + width_of(stages) + 2 <= width else joined(marks, " "), width
        )

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._tab_bar:
            edge = 1
            for index, label in enumerate(self._tab_labels()):
                end = edge + width_of(label) + 1
                if edge <= event.screen_x < end:
                    self.action_tab(index)
                edge = end

    def action_tab(self, index: int) -> None:
        if index < len(self.tabs):
            self.tab = self.tabs[index]
            self.rebuild(restart=True)
            self.redraw()

    def action_cycle(self, step: int) -> None:
        self.action_tab((self.tabs.index(self.tab) + step) % len(self.tabs))

    def action_attempt(self) -> None:
        numbers = [attempt.number for attempt in self.case.attempts]
        shown = self.case.detail.attempt
        if numbers and self.case.running:
            self.apply(("attempt", numbers[0]))
        elif shown is None or len(numbers) < 2:
            self.say("This case has no other attempt. R runs it again.", "warning")
        else:
            self.apply(("attempt", numbers[(numbers.index(shown.number) + 1) % len(numbers)]))

    def apply(self, setting: Setting) -> None:
        if setting[0] == "attempt" and isinstance(setting[1], int):
            self._attempt = setting[1]
            self._settings = {}
            self._load()
            self.rebuild()
            self.redraw()
        elif setting[0] == SHOW_STEP and isinstance(setting[1], tuple):
            self._show_step(*setting[1])
        else:
            super().apply(setting)

    def _show_step(self, turn: int, position: int) -> None:
        """Opens the trace at a step. A reply without text has no row, so what came of it stands in."""
        self.tab = TRACE
        self.settings[turn_id(turn)] = True
        self.settings[step_id(turn, position)] = True
        self.rebuild(restart=True)
        places = {row.id: index for index, row in enumerate(self.rows)}
        step = step_id(turn, position)
        wanted = [
            step,
            f"{step} thinking",
            f"{step} narration",
            step_id(turn, position + 1),
            f"answer {turn}",
        ]
        self.pane.go(next((places[id] for id in wanted if id in places), places[turn_id(turn)]))
        self.redraw()

    def action_raw(self) -> None:
        self.raw = not self.raw
        self.rebuild()
        self.redraw()

    def go_to(self, position: int) -> None:
        self._open(position)
        self._on_move(position)
        self.rebuild(restart=True)
        self.redraw()

    def action_problem(self, step: int) -> None:
        if not self.pane.search:
            super().action_problem(step)
        elif not self.pane.find(step):
            self.say(f"Nothing here matches {self.pane.search}.", "warning")

    def case_to_export(self) -> CaseRow:
        return self.case.detail.row
