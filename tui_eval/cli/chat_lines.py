"""A chat without a screen: it reads lines from standard input, and prints plain ones."""

import asyncio
import sys
from collections.abc import Iterator
from pathlib import Path

from tui_eval.cli.console import say
from tui_eval.model.errors import UsageError
from tui_eval.model.substitution import as_text
from tui_eval.model.text import one_line, printable
from tui_eval.model.trace import ModelReply, Turn
from tui_eval.operations.chat.plan import ChatPlan, ChatRequest, plan_chat
from tui_eval.operations.chat.session import Chat
from tui_eval.operations.location import Location
from tui_eval.presentation.cases import ending_in_words
from tui_eval.targets.base import Decision

_COMMANDS = "/approve, /reject [REASON], /send, /save [FILE], /new and /quit"
_LABEL = 10


class ChatLines:
    """Carries out each line of the input in turn."""

    def __init__(self, location: Location, plan: ChatPlan) -> None:
        self._location = location
        self._all_went_well = True
        self._open(plan)

    def read_to_the_end(self) -> bool:
        """Returns whether every turn finished and every line could be carried out."""
        try:
            self._report()
            for raw in sys.stdin.buffer:
                text = raw.decode("utf-8-sig", "replace").strip()
                if text == "/quit":
                    break
                if text:
                    self._try(text)
        finally:
            self._chat.close()
        return self._all_went_well and self._chat.held is None

    def _open(self, plan: ChatPlan) -> None:
        self._kind = "sandbox" if plan.sandbox else "NOT A SANDBOX"
        say(printable(f"Talking to {plan.target} ({self._kind}). {plan.caution}"))
        say(f"Each line is a message. The commands are {_COMMANDS}.")
        self._chat = Chat(plan)
        self._printed = 0

    def _try(self, text: str) -> None:
        try:
            self._carry_out(text)
        except UsageError as error:
            self._all_went_well = False
            say(printable(str(error)), error=True)

    def _carry_out(self, text: str) -> None:
        chat = self._chat
        if text.startswith("//") or not text.startswith("/"):
            chat.say(text.removeprefix("/"))
            self._report()
            return
        match text.split(maxsplit=1):
            case ["/approve"]:
                chat.decide(Decision(approved=True))
            case ["/reject", *reason]:
                chat.decide(Decision(approved=False, reason="".join(reason)))
            case ["/send"]:
                chat.send_held()
            case ["/new"]:
                plan = plan_chat(self._location, ChatRequest(chat.plan.target))
                chat.close()
                self._open(plan)
            case ["/save", *file]:
                saved = asyncio.run(chat.save(Path(file[0]) if file else None))
                say(printable("\n    ".join(saved.sentences)))
                return
            case _:
                fix = f"The commands are {_COMMANDS}. Write // to begin a message with a slash."
                raise UsageError("That line begins with a slash, but is not a command.", fix)
        self._report()

    def _report(self) -> None:
        """A turn is printed once it is over, when all that is SENSITIVE in it is known."""
        chat = self._chat
        chat.wait()
        turns = asyncio.run(chat.shown()).turns
        for number, turn in enumerate(turns[self._printed :], self._printed + 1):
            say(printable(f"\nTurn {number} with {chat.plan.target} ({self._kind})"))
            for label, text in _said_in(turn):
                # The bar keeps an agent's line from passing for ours.
                say(f"{label:<{_LABEL}}| " + f"\n{'':<{_LABEL}}| ".join(printable(text).splitlines()))
            if not turn.finished and not chat.ended:
                say(printable(one_line(f"! {ending_in_words(turn.ending)} {turn.error or ''}", 400)))
            self._all_went_well &= turn.finished
        self._printed = len(turns)
        if chat.remark:
            say(chat.remark)
        if chat.ended:
            self._all_went_well = False
            say(printable(f"! {chat.ended}\n/new starts another conversation."))
        elif chat.held:
            say(printable(f"Held back, because it may write and this is no sandbox: {chat.held}"))
            say("/send sends it. A message of your own drops the remaining stored questions.")
        elif chat.paused:
            say("The agent waits for /approve or /reject [REASON].")


def _said_in(turn: Turn) -> Iterator[tuple[str, str]]:
    yield "User", turn.user
    for step in turn.timeline():
        if isinstance(step, ModelReply):
            if step.narration:
                yield "Says", step.narration
            continue
        call = step.call
        arguments = "" if call.arguments is None else as_text(call.arguments)
        result = "" if call.result is None else f": {one_line(as_text(call.result), 300)}"
        yield "Tool", f"{call.name} {arguments} -> {call.status}{result}"
    if turn.answer:
        yield "Answer", turn.answer
