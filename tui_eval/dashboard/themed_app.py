"""What the run's dashboard and the release's share: their look, and leaving when the terminal goes."""

import asyncio
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter

from tui_eval.dashboard import theme
from tui_eval.dashboard.typing_order import TypingScreen

T = TypeVar("T")
told_to_go = threading.Event()
"""Set by SIGTERM or a hang-up, after which no other dashboard should open."""


class _TerminalFile(io.FileIO):
    """The terminal as a file whose writes never fail.

    After a hang-up every write would fail, and Textual would wait for ever on the thread that died of it.
    """

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


class ThemedApp(App[T], inherit_bindings=False):
    """A Textual application in our themes, which ends cleanly on SIGTERM or a hang-up."""

    TITLE = "tui-eval"
    CSS_PATH = "dashboard.tcss"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        self._ascii = [theme.AsciiFilter()] if os.environ.get("TUI_EVAL_ASCII") else []
        # Without `ansi_color`, Textual turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        for each in theme.THEMES:
            self.register_theme(each)
        if self.no_color:
            self.theme = theme.NO_COLOUR
        elif os.environ.get("TUI_EVAL_THEME") == "light":
            self.theme = theme.LIGHT
        else:
            self.theme = theme.DARK

    def on_this_terminal(self) -> T | None:
        output = io.TextIOWrapper(io.BufferedWriter(_TerminalFile(2, "w", closefd=False)), "utf-8", "replace")
        original = sys.__stderr__
        sys.__stderr__ = output  # type: ignore[misc]
        try:
            return self.run()
        finally:
            sys.__stderr__ = original  # type: ignore[misc]

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste | events.MouseDown) and not event.is_forwarded:
            self.clear_notifications()  # They are about the action before this one.
            if isinstance(self.screen, TypingScreen) and not isinstance(event, events.MouseDown):
                await self.screen.before_input(event)
        await super().on_event(event)

    def on_mount(self) -> None:
        if (
            not self.is_headless
            and os.name == "posix"
            and threading.current_thread() is threading.main_thread()
        ):
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal)

    def _on_signal(self) -> None:
        # There is still a run to wind down, and its last words must not fail.
        for descriptor in (0, 1, 2):
            if not os.isatty(descriptor) and os.fstat(descriptor).st_rdev:
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        told_to_go.set()
        self.exit()
