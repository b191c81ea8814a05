"""What the chat screen shows: the conversation, and the lines above and below it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tui_eval.dashboard.lines import Line, clip, joined, line, wrap
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import answer, asked
from tui_eval.model.result import CheckResult
from tui_eval.model.substitution import as_text
from tui_eval.model.text import counted, one_line
from tui_eval.model.trace import Turn
from tui_eval.operations.chat.session import Chat

_MOST_STATUS_LINES = 5
_MOST_PENDING = 3


@dataclass
class ChatView:
    """A chat's masked turns, as the trace's rendering wants them. No check objects to any."""

    turns: Sequence[Turn] = ()
    running: bool = False
    objections: dict[int, dict[int | None, list[CheckResult]]] = field(default_factory=dict)

    def is_open(self, turn: Turn) -> bool:
        return self.running and turn is self.turns[-1] and turn.ending == "unfinished"

    def excerpts(self, turn: int) -> list[str]:
        return []

    def wrong_places(self, turn: int, index: int) -> list[str]:
        return []


def fill_messages(page: Page, view: ChatView) -> None:
    """The conversation as a user of the agent would see it."""
    for number, turn in enumerate(view.turns, 1):
        page.gap()
        asked(page, view, number)
        if turn.answer or not turn.paused:
            answer(page, view, number)
        for call in turn.pending:
            page.labelled("Approval", (f"It paused before {one_line(call.name, 60)}.", "warn"))


def title_line(chat: Chat | None, width: int) -> Line:
    """The target's name gives way to the warning."""
    brand = (" tui-eval ", "accent solid")
    if chat is None:
        return line(brand, "  ", ("chat", "bold"))
    plan = chat.plan
    name = (f"chat with {one_line(plan.target, max(width - 72, 10))}", "bold")
    if plan.sandbox:
        return clip(joined([brand, name, ("sandbox", "pass"), (plan.caution, "muted")], "  "), width)
    return clip(joined([brand, name, (" NOT A SANDBOX ", "fail solid"), (plan.caution, "fail")], " "), width)


def status_lines(chat: Chat | None, view: ChatView, notice: Line, width: int) -> list[Line]:
    """What the last key came to, and then what the chat waits for."""
    paragraphs = [notice, *_awaited(chat, view)] if chat else [notice]
    return [each for paragraph in paragraphs if paragraph for each in _wrapped(paragraph, width)]


def _wrapped(paragraph: Line, width: int) -> list[Line]:
    lines = wrap(paragraph, width)
    if len(lines) > _MOST_STATUS_LINES:
        return [*lines[: _MOST_STATUS_LINES - 1], line(("…", "muted"))]
    return lines


def _awaited(chat: Chat, view: ChatView) -> list[Line]:
    if chat.ended:
        return [line((chat.ended, "error bold"))]
    if view.running:
        return [line(("Waiting for the agent.", "muted"))]
    if held := chat.held:
        return [line(("The next stored message may write, and this is no sandbox: ", "warn bold"), held)]
    lines = [line((chat.remark, "warn"))]
    if chat.paused and view.turns:
        pending = view.turns[-1].pending
        for call in pending[:_MOST_PENDING]:
            arguments = "" if call.arguments is None else one_line(as_text(call.arguments), 120)
            lines.append(line(("Approve ", "warn bold"), (one_line(call.name, 60), "bold"), f" {arguments}?"))
        if more := len(pending[_MOST_PENDING:]):
            lines.append(
                line((f"The decision also covers {counted(more, 'more call')} in the trace.", "warn"))
            )
    return lines
