"""What the run's dashboard and the release's share: their look, and leaving when the terminal goes."""

import asyncio
import os
import signal
import threading
from collections.abc import Sequence
from typing import TypeVar

from textual.app import App
from textual.filter import LineFilter

from tui_eval.dashboard import theme

T = TypeVar("T")
told_to_go = threading.Event()
"""Set by SIGTERM or a hang-up, after which no other dashboard should open."""


class ThemedApp(App[T], inherit_bindings=False):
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
        light = os.environ.get("TUI_EVAL_THEME") == "light"
        self.theme = theme.NO_COLOUR if self.no_color else theme.LIGHT if light else theme.DARK

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def on_mount(self) -> None:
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
        told_to_go.set()
        self.exit()
