"""The chat screen. Every printable key is text, so each command is a control key."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from tui_eval.dashboard.chat.view import ChatView, fill_messages, status_lines, title_line
from tui_eval.dashboard.dialogs import Confirm
from tui_eval.dashboard.keys import hints, key
from tui_eval.dashboard.lines import Line, Row, line, width_of
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.screens.base import NARROW_BELOW
from tui_eval.dashboard.tabs.trace import fill_turns
from tui_eval.dashboard.text_box import TextBox
from tui_eval.dashboard.typing_order import TypingScreen
from tui_eval.dashboard.widgets import Lines, Pane
from tui_eval.model.errors import UsageError
from tui_eval.model.text import one_line
from tui_eval.operations.chat.plan import ChatPlan, ChatRequest, plan_chat
from tui_eval.operations.chat.session import Chat
from tui_eval.operations.location import Location
from tui_eval.targets.base import Decision

_TICK_SECONDS = 0.1


class ChatScreen(TypingScreen[None]):
    """A box to type in, under the conversation and its live trace."""

    AUTO_FOCUS = "TextBox"
    BINDINGS = [
        key("enter", "enter", "Send", "Send the message; in the trace, unfold or fold"),
        key("ctrl+j", "new_line", "New line", "Begin a new line of the message"),
        key(
            "ctrl+y", "agree", "Approve", "Approve the paused calls, or send a stored message that may write"
        ),
        key("ctrl+n", "refuse", "Reject", "Reject them, with what is typed as the reason, or do not send it"),
        key("ctrl+s", "save", "Save", "Save the conversation as a scenario"),
        key("ctrl+o", "start_over", "New", "Start a new conversation"),
        key("tab", "switch", "Trace", "Go to the trace, or back to the message"),
        key("pageup", "page(-1)", "Scroll", "Scroll the conversation and the trace", shown_as="pgup pgdn"),
        key("pagedown", "page(1)", "Scroll"),
        key("escape,ctrl+c", "escape", "Leave", "Interrupt the agent, or else leave the chat"),
    ]
    DEFAULT_CSS = """
    ChatScreen #panes { height: 1fr; }
    ChatScreen #messages { width: 2fr; }
    ChatScreen #trace { width: 3fr; }
    ChatScreen.narrow #messages { display: none; }
    ChatScreen #typing { height: auto; padding: 0 1; border: round $border-blurred; }
    ChatScreen #typing:focus-within { border: round $border; }
    """

    def __init__(self, location: Location, request: ChatRequest, plan: ChatPlan | None = None) -> None:
        super().__init__()
        self._location = location
        self._request = request
        self._first_plan = plan
        self._chat: Chat | None = None
        self._opening = False
        self._view = ChatView()
        self._drawn: tuple[object, ...] = ()
        self._notice: Line = ()
        self._folds: dict[str, Any] = {}
        self._box = TextBox()
        self._messages = Pane(partial(self._rows, fill_messages), "messages")
        self._messages.can_focus = False
        self._trace = Pane(partial(self._rows, fill_turns), "trace")
        self._lines = [
            Lines(lambda width: [title_line(self._chat, width)], "title"),
            Lines(lambda width: status_lines(self._chat, self._offering, self._notice, width), "status"),
            Lines(lambda width: [self._footer(width)], "footer"),
        ]

    def compose(self) -> ComposeResult:
        yield self._lines[0]
        yield Horizontal(self._messages, self._trace, id="panes")
        yield self._lines[1]
        yield Horizontal(self._box, id="typing")
        yield self._lines[2]

    def on_mount(self) -> None:
        self._box.placeholder = "Type a message"
        self.set_focus(self._box)
        for pane in (self._messages, self._trace):
            pane.on_new_size = self._fill_panes
        self.on_resize()
        self._open(self._request, self._first_plan)
        self.run_worker(self._follow())

    async def on_unmount(self) -> None:
        if self._chat:
            await asyncio.to_thread(self._chat.close)

    def on_resize(self) -> None:
        self.set_class(self.app.size.width < NARROW_BELOW, "narrow")
        self._redraw()

    def _open(self, request: ChatRequest, plan: ChatPlan | None = None) -> None:
        """A workspace's mistakes are shown here. If the screen closed, typed text would become commands."""

        async def open_chat() -> None:
            with self._explaining():
                ready = plan or await asyncio.to_thread(plan_chat, self._location, request)
                if self._chat:
                    await asyncio.to_thread(self._chat.close)
                self._chat = Chat(ready)
                self._view = ChatView()
                self._drawn = ()
                self._folds = {}
                self._trace.touched = self._messages.touched = False
            self._opening = False

        self._opening = True
        self._notice = line(("Reading the workspace…", "muted"))
        self._redraw()
        self.run_worker(open_chat())

    async def _follow(self) -> None:
        while True:
            chat = self._chat
            if chat and (state := chat.state) != self._drawn:
                running = chat.busy
                trace = await chat.shown()
                if chat is self._chat:
                    self._drawn = state
                    self._view = ChatView(trace.turns, running)
                    self._fill_panes()
                    self._redraw()
            await asyncio.sleep(_TICK_SECONDS)

    def _rows(self, fill: Callable[[Page, ChatView], None], width: int) -> list[Row]:
        page = Page(width, self._folds)
        fill(page, self._view)
        return page.rows

    def _fill_panes(self) -> None:
        """A pane follows the agent, unless the reader has moved up from its end."""
        for pane, title in ((self._messages, "Conversation"), (self._trace, "Trace")):
            at_end = pane.follows_its_end
            pane.reload()
            pane.titles((title, "bold"))
            if at_end:
                pane.move_to(len(pane.rows))

    def _redraw(self) -> None:
        for lines in self._lines:
            lines.reload()

    @property
    def _offering(self) -> ChatView:
        """No decision is offered before the turn that asks for it is on the screen, since it would be refused."""
        chat = self._chat
        if chat and chat.state != self._drawn and (chat.paused or chat.held):
            return ChatView(self._view.turns, running=True)
        return self._view

    def _footer(self, width: int) -> Line:
        chat = self._chat
        enter = ("enter", "Unfold" if self._trace.has_focus else "Send")
        switch = ("tab", "Type" if self._trace.has_focus else "Trace")
        others = [("ctrl+s", "Save"), ("ctrl+o", "New"), switch, ("pgup", "Scroll"), ("ctrl+j", "New line")]
        if chat is None:
            pairs = [("esc", "Leave"), ("ctrl+o", "Try again")]
        elif self._offering.running:
            pairs = [("esc", "Interrupt"), switch]
        elif chat.ended:
            pairs = [("ctrl+o", "New conversation"), ("ctrl+s", "Save"), ("esc", "Leave"), switch]
        elif chat.held:
            pairs = [("ctrl+y", "Send it"), ("ctrl+n", "Do not send it"), ("esc", "Leave"), *others]
        elif chat.paused:
            pairs = [
                ("ctrl+y", "Approve"),
                ("ctrl+n", "Reject, with any typed reason"),
                ("esc", "Leave"),
                *others,
            ]
        else:
            pairs = [enter, ("esc", "Leave"), *others]
        while len(pairs) > 1 and width_of(hints(pairs)) > width:
            pairs.pop()
        return hints(pairs)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Shows why something could not be done, until the next thing is tried."""
        try:
            yield
            self._notice = ()
        except UsageError as error:
            self._notice = line((one_line(str(error), 600), "warn bold"))
        self._redraw()

    def _ready(self) -> Chat:
        if self._chat is None or self._opening:
            raise UsageError("No conversation is open yet, so nothing was sent.")
        return self._chat

    def _seen(self) -> Chat:
        """A key that was pressed early must not agree to something that is not on the screen yet."""
        chat = self._ready()
        if chat.state != self._drawn:
            raise UsageError("The agent was still working, so nothing was sent.")
        return chat

    def _sent(self) -> None:
        self._trace.touched = self._messages.touched = False

    def action_enter(self) -> None:
        if self.focused is self._trace:
            self.on_pane_opened()
        elif text := self._box.text.strip():
            with self._explaining():
                self._ready().say(text)
                self._box.clear()
                self._sent()

    def on_pane_opened(self) -> None:
        row = self._trace.current
        if row and row.on_enter:
            name, value = row.on_enter
            self._folds[name] = value
            self._trace.touched = True
            self._trace.reload()
            self._messages.reload()

    def action_new_line(self) -> None:
        self._box.insert("\n")

    def action_agree(self) -> None:
        with self._explaining():
            chat = self._seen()
            if chat.held:
                chat.send_held()
            else:
                chat.decide(Decision(approved=True))
            self._sent()

    def action_refuse(self) -> None:
        with self._explaining():
            chat = self._seen()
            if chat.held:
                chat.drop_held()
            else:
                chat.decide(Decision(approved=False, reason=self._box.text.strip()))
                self._box.clear()
                self._sent()

    def action_save(self) -> None:
        self.run_worker(self._save())

    async def _save(self) -> None:
        saved = None
        with self._explaining():
            saved = await self._ready().save()
        if saved:
            first, *warnings = saved.sentences
            self._notice = line((first, "pass"), *((f" {each}", "warn") for each in warnings))
            self._redraw()

    async def action_start_over(self) -> None:
        if not self._opening:
            request = ChatRequest(self._chat.plan.target) if self._chat else self._request
            await self._unless_it_loses_work("Start a new conversation", partial(self._open, request))

    async def action_escape(self) -> None:
        if self._chat and self._chat.busy:
            self._chat.interrupt()
        elif self.focused is self._trace:
            self.action_switch()
        else:
            await self._unless_it_loses_work("Leave", lambda: self.dismiss(None))

    async def _unless_it_loses_work(self, verb: str, act: Callable[[], object]) -> None:
        def answered(agreed: bool | None) -> None:
            if agreed:
                act()

        if self._chat and (self._chat.unsaved or self._chat.busy):
            consequence = (
                "This conversation is not stored anywhere. Say no, and ctrl+s saves it as a scenario."
            )
            await self.app.push_screen(Confirm(f"{verb} without saving?", [consequence], verb), answered)
        else:
            act()

    def action_switch(self) -> None:
        self.set_focus(self._box if self.focused is self._trace else self._trace)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._redraw()

    def action_page(self, step: int) -> None:
        for pane in (self._messages, self._trace):
            pane.action_page(step)
