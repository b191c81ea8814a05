"""Gets the attention of somebody who is looking at another window."""

from typing import Any

from textual.app import App

from tui_eval.model.text import one_line

_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"


class Alarm:
    """The terminal's title, which shows a state, and its bell, which rings when that state changes."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._title: str | None = None
        self._state: str | None = None

    def show(self, state: str, subject: str) -> None:
        """RUNNING is no news, so a new run that ends as the last one did stays silent."""
        self._set_title(one_line(f"{state} - {subject} - tui-eval"))
        if self._state is None:
            self._state = state
        elif state not in (self._state, "RUNNING"):
            self._state = state
            self._app.bell()

    def forget(self) -> None:
        """For when the reader picks something else to look at, whose state is then no news."""
        self._state = None

    def restore_title(self) -> None:
        if self._title is not None:
            self._write(_RESTORE_TITLE)

    def _set_title(self, title: str) -> None:
        if self._title is None:
            self._write(_SAVE_TITLE)
        if title != self._title:
            self._title = title
            self._write(f"\x1b]2;{title}\x07")

    def _write(self, sequence: str) -> None:
        # Textual has no public way to send a sequence, and any other would cut into its own output.
        if driver := self._app._driver:
            driver.write(sequence)
