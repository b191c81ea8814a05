"""Drives the real dashboard by keys, without a terminal, from plain synchronous code."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack

from textual.events import Key, MouseDown, MouseUp, Paste
from textual.keys import _character_to_key, key_to_character

from tui_eval.dashboard.app import Dashboard
from tui_eval.dashboard.monitor_app import MonitorDashboard
from tui_eval.presentation.runs import last_full_run
from tui_eval.store import monitors, runs


class Driver:
    """The dashboard runs only during these calls, so its screen holds still between them."""

    def __init__(self, location, run=None, size=(120, 32), children=(), monitor=False):
        with location.store() as store:
            if monitor:
                key = monitors.recent(store)[0].key
                self.app = MonitorDashboard(location, monitors.latest_run(store, key), [], key)
            else:
                shown = runs.resolve(store, run) if run else last_full_run(store)
                self.app = Dashboard(location, shown, list(children), follow=run in (None, "latest"))
        self._runner, self._stack = asyncio.Runner(loop_factory=asyncio.new_event_loop), AsyncExitStack()
        started = self.app.run_test(size=size, notifications=True)
        streams = sys.stdout, sys.stderr
        self._pilot = self._runner.run(self._stack.enter_async_context(started))
        # Textual takes these over, and commands are run while the dashboard is open.
        sys.stdout, sys.stderr = streams
        self._settle()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """Raises what crashed the dashboard, if anything did."""
        try:
            self._runner.run(self._stack.aclose())
        finally:
            self._runner.close()
            self.app.close()
            for child in self.app.children_started:
                child.stop()
                child.wait()

    def _settle(self, seconds=0):
        """Until every message is handled and painted. The pilot would guess that from the CPU's load."""

        async def settle():
            await self._pilot.pause(seconds)
            quiet = 0
            while quiet < 2 and self.app.is_running:
                await self._pilot.pause(0)
                quiet = 0 if self._has_work() else quiet + 1

        self._runner.run(settle())

    def _has_work(self):
        """Textual has no public way to tell. Threads and child processes are left to `shows`."""
        screen = self.app.screen
        widgets = screen.walk_children(with_self=True)
        return (
            any(node.message_queue_size for node in (self.app, *widgets))
            or any(each._layout_required or not each.is_mounted for each in widgets)
            or bool(screen._dirty_widgets or screen._callbacks)
        )

    def press(self, *keys):
        """One at a time. A key is a character, or has Textual's name."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self._send(Key(name, key_to_character(name)))
        return self

    def _send(self, *events):
        self._inside(lambda: list(map(self.app.post_message, events)))
        self._settle()
        return self

    def type(self, text):
        """Into the text box that has the focus, all at once."""
        return self._send(Paste(text))

    def type_ahead(self, text):
        """As keys that all arrive before the first is handled."""
        names = {"\r": "enter", "\b": "backspace", " ": "space"}
        return self._send(*(Key(names.get(each, each), each) for each in text))

    def click(self, text):
        """On the last line that holds it."""
        y, found = [(y, each) for y, each in enumerate(self.text.splitlines()) if text in each][-1]
        place = (None, found.index(text), y, 0, 0, 1, False, False, False)
        return self._send(MouseDown(*place), MouseUp(*place))

    def resize(self, width, height):
        self._runner.run(self._pilot.resize_terminal(width, height))
        self._settle()
        return self

    def wait_until(self, condition, what="the condition"):
        """The limit only keeps a broken test from hanging."""
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"{what} never came:\n{self.text}"
            assert self.app.is_running, "the dashboard has ended"
            self._settle(0.02)
        return self

    def shows(self, *texts):
        """Waits until the screen holds all these at once. Runs of spaces count as one."""

        def all_there():
            squeezed = " ".join(self.text.split())
            return all(text in squeezed for text in texts)

        return self.wait_until(all_there, texts)

    def _inside(self, look):
        async def run():
            return look()

        return self._runner.run(run())

    @property
    def lines(self):
        """As painted, with any dialog or message on top. Textual has no public way to read them."""
        return self._inside(lambda: self.app.screen._compositor.render_strips())

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.lines)

    @property
    def svg(self):
        return self._inside(self.app.export_screenshot)

    def line(self, *words):
        """The first line that holds all these, with its spaces squeezed."""
        found = [each for each in self.text.splitlines() if all(word in each for word in words)]
        assert found, f"no line holds {words}:\n{self.text}"
        return " ".join(found[0].split())

    @property
    def selected(self):
        """The row under the cursor."""
        return self.line("│> " if "│> " in self.text else "┃> ")

    def style_of(self, text):
        return next(segment.style for strip in self.lines for segment in strip if text in segment.text)

    def open_case(self, case_id):
        """From the list of cases, by way of the filter."""
        return self.press("slash", "ctrl+u").type(case_id).press("enter", "enter")
