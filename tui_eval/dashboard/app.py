"""The application: it tails the store, and hands each change to the screen on top."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import Screen

from tui_eval.dashboard import theme
from tui_eval.dashboard.actions import Actions
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.screens.run import RunScreen
from tui_eval.model.run import Run
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.work import Child
from tui_eval.store import runs

TICK_SECONDS = 0.2


class Dashboard(App[None], inherit_bindings=False):
    TITLE = "tui-eval"
    CSS_PATH = "dashboard.tcss"
    ALLOW_SELECT = False
    BINDINGS = [key("ctrl+c", "leave", "Quit"), key("ctrl+p", "command_palette", "Commands")]

    def __init__(self, location: Location, run: Run, children: list[Child], *, follow: bool) -> None:
        self._ascii = [theme.AsciiFilter()] if os.environ.get("TUI_EVAL_ASCII") else []
        # Without `ansi_color`, Textual turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.location, self.children_started, self._follow = location, children, follow
        self.store = location.store()
        self.view = RunView(self.store, run)
        self.actions = Actions(self)
        self.newer: Run | None = None
        """A run that started while the dashboard was open, and is on offer."""
        self._newest_key = run.key if follow else runs.recent(self.store, 1)[0].key
        self._data_version = 0
        self._leaving: Screen[Any] | None = None
        self.animation_level = "none"
        for each in theme.THEMES:
            self.register_theme(each)
        light = os.environ.get("TUI_EVAL_THEME") == "light"
        self.theme = theme.NO_COLOUR if self.no_color else theme.LIGHT if light else theme.DARK

    def close(self) -> None:
        self.actions.close()
        self.store.close()

    def get_default_screen(self) -> RunScreen:
        self.run_screen = RunScreen()
        return self.run_screen

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def on_mount(self) -> None:
        self.set_interval(TICK_SECONDS, self.tick)
        if (
            not self.is_headless
            and os.name == "posix"
            and threading.current_thread() is threading.main_thread()
        ):
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal)

    def _on_signal(self) -> None:
        # A terminal that has hung up fails every write, and there is still a run to wind down.
        for descriptor in (0, 1, 2):
            if not os.isatty(descriptor) and os.fstat(descriptor).st_rdev:
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        self.exit()

    def tick(self) -> None:
        changed = self.view.poll()
        self.actions.report_failures()
        if (version := self.store.data_version) != self._data_version:
            self._data_version = version
            changed |= self._look_for_newer_run()
        if self.newer and self._follow and self._free_to_follow():
            self.open_run(self.newer)
        elif changed or self.view.run.live:
            self.redraw()

    def redraw(self) -> None:
        """The screen in sight, which may be under a dialog."""
        for screen in reversed(self.screen_stack):
            if isinstance(screen, BaseScreen):
                screen.redraw()
                return

    def _look_for_newer_run(self) -> bool:
        newest = runs.recent(self.store, 1)[0]
        if newest.key <= self._newest_key:
            return False
        self._newest_key, self.newer = newest.key, newest
        return True

    def _free_to_follow(self) -> bool:
        return self.screen is self.run_screen and not self.run_screen.busy and not self.working

    @property
    def working(self) -> bool:
        return any(child.running for child in self.children_started)

    def open_run(self, run: Run) -> None:
        """Choosing an older run means staying on it."""
        if run.key == self._newest_key:
            self.newer = None
        else:
            self._follow = False
        while len(self.screen_stack) > 1:
            self.pop_screen()
        if run.key != self.view.run.key:
            self.view = RunView(self.store, run)
            if not self.is_headless:
                gc.freeze()
            self.run_screen.start_over()

    def say(self, message: str, severity: SeverityLevel = "information", seconds: float = 0) -> None:
        """One message at a time, so that they never pile up over the screen."""
        self.clear_notifications()
        timeout = seconds or {"information": 3, "warning": 6, "error": 20}[severity]
        self.notify(one_line(message, 400), severity=severity, timeout=timeout, markup=False)

    async def action_leave(self) -> None:
        from tui_eval.dashboard.dialogs import Confirm

        if not self.working or self.screen is self._leaving:
            self.exit()
            return
        facts = [
            "Quitting stops the work that this dashboard started. Results are kept, and `tui-eval resume` finishes it."
        ]
        self._leaving = question = Confirm("Quit while cases are running?", facts, "Quit")
        await self.push_screen(question, lambda agreed: self.exit() if agreed else None)

    def action_switch_theme(self) -> None:
        if self.no_color:
            self.say("There is one theme while NO_COLOR is set.", "warning")
            return
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK
        self.redraw()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            for binding in (each for _, bindings in screen.key_sections() for each in bindings):
                if "(" not in binding.action or binding.action.startswith(("problem", "report")):
                    run = partial(self.run_action, binding.action, screen)
                    yield SystemCommand(
                        binding.description, f"{binding.tooltip} ({binding.key_display})", run
                    )
