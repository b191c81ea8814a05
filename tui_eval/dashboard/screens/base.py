"""What every screen has: the title bar, the banner, a search box, the footer and the keys that go with them."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widgets import Input

from tui_eval.dashboard import keys, messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, plain, span_at, spread, width_of
from tui_eval.dashboard.overviews import OVERVIEWS
from tui_eval.dashboard.panes import banner
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import Lines, Pane, SearchBox
from tui_eval.model.result import CaseRow, Outcome
from tui_eval.model.run import Run
from tui_eval.model.text import counted, printable
from tui_eval.store import runs

NARROW_BELOW = 100
_MOST_COPIED = 70_000
"""Terminals drop longer OSC 52 messages."""


class BaseScreen(Screen[None], inherit_bindings=False):
    """The frame of every screen about a run. A subclass supplies the panes inside it."""

    KEYS_TITLE: ClassVar[str] = "Everywhere"
    SEARCH_HINT: ClassVar[str] = "Search"
    AUTO_FOCUS = ""
    BINDINGS = [
        key("escape", "back", "Back", "Clear the search, filter or marks; then go back"),
        key("y,c", "copy", "Copy", "Copy the case, or the value under the cursor"),
        key("e", "export", "Export", "Export the run as HTML, Markdown, JUnit or JSON, or the open case"),
        key("b,h", "app.history", "History", "History: open a run, or pick the baseline"),
        key("B", "switch_baseline", "Baseline or previous", "Compare with the baseline or the previous run"),
        *(key(each.key, f"app.overview({at})", each.title, each.help) for at, each in enumerate(OVERVIEWS)),
        key("p", "pause", "Pause or resume", "Pause the run, or resume a paused or stopped one"),
        key("x", "cancel", "Cancel run", "Cancel the run, after asking"),
        key("S", "app.new_run", "New run", "Start a new run with the same target and filters"),
        key("T", "app.chat", "Chat", "Talk to the agent by hand"),
        key("L", "app.latest", "Latest run", "Go to the latest run"),
        key("tab", "next_pane", "Next pane", "Go to the next pane"),
        key("plus", "zoom", "Zoom", "Give the pane the whole screen, or give it back"),
        key("t", "app.switch_theme", "Theme", "Switch between dark and light"),
        key("question_mark", "help", "Help", "Show the keys of this screen"),
        key("ctrl+p", "app.command_palette()", "Commands", "Find a command by name"),
        key("q", "app.leave", "Quit", "Quit; asks first if that stops a run", shown_as="q ctrl+c"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.zoomed: Pane | None = None
        self._search = SearchBox(self.SEARCH_HINT, self.close_search)
        self._lines = [
            Lines(lambda width: [banner.title_bar(self.view, self.crumbs(), width)], "title"),
            Lines(self._banner, "banner"),
            Lines(lambda width: [self.footer_line(width)], "footer"),
        ]

    @property
    def view(self) -> RunView:
        return self.session.view

    @property
    def narrow(self) -> bool:
        return self.app.size.width < NARROW_BELOW

    @property
    def searching(self) -> bool:
        return self.has_class("searching")

    @property
    def search_text(self) -> str:
        return self._search.value

    def say(self, text: str, severity: SeverityLevel = "information") -> None:
        self.post_message(messages.Notice(text, severity))

    def panes(self) -> Sequence[Pane]:
        """The main one first."""
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield from self.panes()

    def crumbs(self) -> Sequence[str]:
        return ()

    def footer_actions(self) -> Sequence[str]:
        """The most useful first. Those that do not fit are left to the help."""
        return ("back",)

    def banner_lines(self, width: int) -> list[Line]:
        lines = banner.short_banner(self.view, width)
        return lines if self.narrow or self.zoomed else [(), *lines, ()]

    def update(self) -> None:
        """Brings the panes up to date. It is called often, so it must be quick when little has changed."""
        raise NotImplementedError

    def search_changed(self, text: str) -> None:
        """As the user types in the search box."""

    def search_done(self) -> None:
        """When the search box closes."""

    def compose(self) -> ComposeResult:
        yield from self._lines[:2]
        yield from self.body()
        yield self._search
        yield self._lines[2]

    def on_mount(self) -> None:
        for pane in self.panes():
            pane.on_new_size = self.redraw
        self.set_focus(self.panes()[0])
        self.on_resize()

    def on_resize(self) -> None:
        self.set_class(self.narrow, "narrow")
        self.set_class(self.app.size.height >= 40 and not self.narrow, "tall")
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self._lines[0].is_attached:
            self.update()
            for lines in self._lines:
                lines.reload()

    def _banner(self, width: int) -> list[Line]:
        return [*self.banner_lines(width), *banner.notices(self.session, width)]

    def footer_line(self, width: int) -> Line:
        if self.searching:
            return keys.hints([("enter", "Keep"), ("esc", "Clear")])
        return self._footer(tuple(self.footer_actions()), width)

    @classmethod
    @lru_cache(maxsize=32)
    def _footer(cls, wanted: tuple[str, ...], width: int) -> Line:
        bindings = [each for _, section in cls.key_sections() for each in section]
        always = keys.footer(bindings, ["help", "app.leave"])
        actions = list(wanted)
        while actions and width_of(keys.footer(bindings, actions)) + width_of(always) + 3 > width:
            actions.pop()
        return spread(keys.footer(bindings, actions), always, width)

    def on_click(self, event: events.Click) -> None:
        if not isinstance(event.widget, Lines) or (offset := event.get_content_offset(event.widget)) is None:
            return
        spans = event.widget.line_at(offset.y)
        if (index := span_at(spans, offset.x)) is None:
            return
        if name := keys.hinted(spans, index):
            self.app.simulate_key(name)
        elif event.widget.id == "banner" and (outcome := banner.counted_outcome(spans[index])):
            self.outcome_clicked(outcome)

    def outcome_clicked(self, outcome: Outcome) -> None:
        """When the reader clicks a count in the banner."""

    @classmethod
    def key_sections(cls) -> list[tuple[str, list[Binding]]]:
        """From this screen's own keys to those that work everywhere."""
        owners = (each for each in cls.__mro__ if "KEYS_TITLE" in vars(each))
        return [(vars(each)["KEYS_TITLE"], keys.documented(vars(each)["BINDINGS"])) for each in owners]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.searching or action == "back"

    def open_search(self, text: str) -> None:
        self._search.value = text
        self._search.cursor_position = len(text)
        self.add_class("searching")
        self.set_focus(self._search)
        self.redraw()

    def close_search(self) -> None:
        self.remove_class("searching")
        self.set_focus(self.zoomed or self.panes()[0])
        self.search_done()
        self.redraw()

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.searching:
            self.search_changed(event.value)

    def on_input_blurred(self) -> None:
        if self.searching and self.focused is not self._search and self.app.app_focus:
            self.close_search()

    def action_back(self) -> None:
        if self.searching:
            self._search.value = ""
            self.close_search()
        elif self.zoomed:
            self.action_zoom()
        else:
            self.go_back()

    def go_back(self) -> None:
        self.app.pop_screen()

    def action_next_pane(self) -> None:
        panes = [pane for pane in self.panes() if pane.can_focus]
        current = self.zoomed or self.focused
        following = panes[(panes.index(current) + 1) % len(panes)] if current in panes else panes[0]
        # A narrow screen has room for one pane at a time.
        self._zoom(following if (self.zoomed or self.narrow) and following is not panes[0] else None)
        self.set_focus(following)
        self.redraw()

    def action_zoom(self) -> None:
        self._zoom(self.focused if isinstance(self.focused, Pane) and not self.zoomed else None)
        if self.narrow and not self.zoomed:
            self.set_focus(self.panes()[0])
        self.redraw()

    def focus_main_pane(self) -> None:
        self._zoom(None)
        self.set_focus(self.panes()[0])

    def _zoom(self, pane: Pane | None) -> None:
        self.zoomed = pane
        for each in self.panes():
            self.set_class(each is pane, f"zoom-{each.id}")

    def text_to_copy(self) -> str:
        row = self.focused.current if isinstance(self.focused, Pane) else None
        if row is None:
            return ""
        if row.value is None:
            return plain(row.line).strip()
        if isinstance(row.value, str):
            return row.value
        return json.dumps(row.value, ensure_ascii=False, indent=2)

    def action_copy(self) -> None:
        from tui_eval.dashboard.clipboard import copy_natively

        whole = self.text_to_copy()
        if not (text := printable(whole[:_MOST_COPIED])):
            self.say("There is nothing to copy here.", "warning")
            return
        self.app.copy_to_clipboard(text)
        if not self.app.is_headless:
            self.run_worker(lambda: copy_natively(text), thread=True)
        sent = (
            counted(len(text), "character")
            if len(whole) <= _MOST_COPIED
            else f"the first {_MOST_COPIED:,} characters"
        )
        self.say(f"Sent {sent} to the clipboard. e exports to a file.")

    def case_to_export(self) -> CaseRow | None:
        """None stands for the whole run."""
        return None

    async def action_export(self) -> None:
        from tui_eval.dashboard.export_dialog import AskExport

        run = self.view.run
        row = self.case_to_export()
        if row:
            name = f"tui-eval-{run.id}-{row.info.id[:80]}"
        else:
            name = f"tui-eval-{run.id}"

        def send(path: str | None) -> None:
            if path:
                self.post_message(messages.Export(run, row, path))

        suggestion = re.sub(r"[^\w-]+", "-", name) + ".json"
        await self.app.push_screen(AskExport(suggestion, has_case=row is not None), send)

    def action_pause(self) -> None:
        self.post_message(messages.PauseOrResume(self.view.run))

    def action_cancel(self) -> None:
        self.post_message(messages.CancelRun(self.view.run))

    def action_switch_baseline(self) -> None:
        view = self.view
        spec = self.view.run.spec
        showing = view.baseline.run.id if view.baseline else None
        wanted = spec.previous if showing == spec.baseline else spec.baseline
        if wanted == showing or (other := runs.by_id(view.store, wanted)) is None:
            why = "The previous run is the baseline." if showing else "There is no earlier run like this one."
            self.say(f"{why} b picks any other.", "warning")
            return
        self.compare_with(other, "baseline" if wanted == spec.baseline else "previous")
        self.redraw()

    def compare_with(self, other: Run, role: str) -> None:
        self.view.compare_with(other, role)
        if baseline := self.view.baseline:
            self.say(f"Comparing with the {baseline.title}.")

    async def action_help(self) -> None:
        from tui_eval.dashboard.dialogs import Help
        from tui_eval.dashboard.panes.legend import legend

        await self.app.push_screen(
            Help([*self.key_sections(), ("Moving", keys.documented(Pane.BINDINGS))], legend)
        )
