"""A release's steps, with the output of the one that is selected."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from tui_eval.dashboard import keys, symbols
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, Piece, Row, cells, joined, line, spread
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.themed_app import ThemedApp
from tui_eval.dashboard.widgets import Lines, Pane
from tui_eval.model.release import StepResult
from tui_eval.model.text import one_line
from tui_eval.presentation.numbers import took

if TYPE_CHECKING:
    from tui_eval.operations.release.pipeline import ReleaseRunner

TICK_SECONDS = 0.2
_LOOKS = {"passed": "PASS", "failed": "FAIL", "held": "HOLD", "interrupted": "ERROR"}


class ReleaseDashboard(ThemedApp[str]):
    """The application for a release. It ends with the id of a run to open, or with None when the user is done."""

    CSS = "#steps { height: auto; max-height: 45%; } #output { height: 1fr; }"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        key("enter", "open", "Open its run", "Open an accept step's run; q there comes back"),
        key("tab", "switch", "Steps or output", "Go to the other pane"),
        key("q,ctrl+c", "leave", "Quit", "Quit; asks first if that stops a step"),
    ]

    def __init__(self, pipeline: "ReleaseRunner", working: Callable[[], bool]) -> None:
        super().__init__()
        self._pipeline = pipeline
        self._working = working
        self._steps = Pane(self._step_rows, "steps", cursor_when_blurred=True)
        self._output = Pane(self._output_rows, "output")
        self._lines = [
            Lines(self._title, "title"),
            Lines(self._banner, "banner"),
            Lines(self._footer, "footer"),
        ]

    def compose(self) -> ComposeResult:
        yield from (*self._lines[:2], self._steps, self._output, self._lines[2])

    def on_mount(self) -> None:
        self._steps.on_new_size = self._output.on_new_size = self.redraw
        self._steps.focus()
        self.set_interval(TICK_SECONDS, self.redraw)

    @property
    def _results(self) -> list[StepResult]:
        release = self._pipeline.release
        return [*release.steps, *filter(None, [release.rollback])]

    @property
    def _selected(self) -> StepResult:
        return self._results[self._steps.cursor]

    def redraw(self) -> None:
        if not self._steps.touched:
            begun = [at for at, step in enumerate(self._pipeline.release.steps) if step.state != "waiting"]
            self._steps.cursor = max(begun, default=0)
        cursor = self._steps.cursor
        self._steps.styles.height = len(self._results) + 2
        self._steps.reload()
        self._steps.move_to(cursor)
        self._steps.titles(("Steps", "bold"))
        self._output.reload()
        if not self._output.has_focus:
            self._output.move_to(len(self._output.rows) - 1)
        self._output.titles((self._selected.name, "bold"))
        for lines in self._lines:
            lines.reload()

    def on_pane_moved(self) -> None:
        self.redraw()

    def _title(self, width: int) -> list[Line]:
        release = self._pipeline.release
        parts: list[Piece] = [
            (" tui-eval ", "accent solid"),
            line(("release ", "muted"), (release.version or release.id, "bold")),
        ]
        return [
            spread(
                joined([*parts, (release.file, "muted")], "  "),
                ("● LIVE", "accent bold") if self._working() else "ended",
                width,
            )
        ]

    def _banner(self, width: int) -> list[Line]:
        release = self._pipeline.release
        step = self._pipeline.release.at
        if step and step.state in ("waiting", "running") and self._working():
            return [(), line(symbols.pill("RUNNING"), "  ", (step.name, "bold")), ()]
        waiting = step and step.state == "held" and self._working()
        advice = "Enter opens its run: review, re-judge or re-run there, and the release goes on by itself."
        page = Page(width)
        page.hanging(line(symbols.pill(release.verdict), "  "), (one_line(release.headline, 200), "bold"))
        page.hanging("", (advice if waiting else "", "warn"))
        return [(), *(row.line for row in page.rows)]

    def _footer(self, width: int) -> list[Line]:
        actions = ["switch", "leave"]
        if self._selected.run_id:
            actions.insert(0, "open")
        return [keys.footer(self.BINDINGS, actions)]

    def _step_rows(self, width: int) -> list[Row]:
        rows = []
        for step in self._results:
            mark, style = (
                (symbols.spinner(), "accent")
                if step.state == "running"
                else symbols.symbol(_LOOKS.get(step.state))
            )
            seconds = (
                step.seconds
                if step.seconds is not None or not step.started_at
                else time.time() - step.started_at
            )
            time_taken = "" if seconds is None else took(seconds)
            state = "not run" if step.state == "waiting" and not self._working() else step.state
            columns = (
                ((f"{mark} {state}", style), 13),
                (step.name, 22),
                ((step.kind, "muted"), 6),
                (time_taken, -6),
            )
            rows.append(Row(cells(*columns, ((step.detail, "muted"), max(width - 55, 0)))))
        return rows

    def _output_rows(self, width: int) -> list[Row]:
        step = self._selected
        page = Page(width)
        for text in tuple(self._pipeline.output) if step.started_at and step.seconds is None else step.output:
            page.hanging("", text)
        if step.detail:
            page.hanging("", (step.detail, "bold"))
        return page.rows

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1 or action not in ("open", "switch")

    def action_switch(self) -> None:
        (self._steps if self._output.has_focus else self._output).focus()

    def action_open(self) -> None:
        if self._selected.run_id:
            self.exit(self._selected.run_id)

    async def action_leave(self) -> None:
        from tui_eval.dashboard.dialogs import Confirm

        if not self._working() or len(self.screen_stack) > 1:
            self.exit()
            return
        question = Confirm(
            "Stop the release?",
            ["The step under way is stopped. `tui-eval release` goes on from it."],
            "Stop",
        )
        await self.push_screen(question, lambda agreed: self.exit() if agreed else None)
