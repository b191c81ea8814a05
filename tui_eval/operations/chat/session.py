"""A chat: what a person may do next, and the thread in which the agent is waited for."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from tui_eval.engine.users import Move, ScriptedUser
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.exchanges import exchanges
from tui_eval.model.text import one_line
from tui_eval.model.trace import Trace
from tui_eval.operations.chat.line import AgentLine
from tui_eval.operations.chat.plan import ChatPlan
from tui_eval.operations.chat.saving import Saved, save_chat
from tui_eval.scenario.model import TurnSpec
from tui_eval.targets.base import Decision

_CLOSING_SECONDS = 2
"""An agent that blocks its thread for longer is left behind."""


class Chat:
    """One conversation by hand. The agent has a thread of its own, so that nothing it does holds up the caller.

    A move that is not possible now raises UsageError. Whatever is given out is masked.
    """

    def __init__(self, plan: ChatPlan) -> None:
        self.plan = plan
        self.ended: str | None = None
        """Why nothing more can be sent."""
        self.remark = ""
        """Why the stored questions were not all sent."""
        self._line = AgentLine(plan)
        self._script: ScriptedUser | None = None
        self._held: Move | None = None
        self._saved_turns = 0
        self._work: Future[None] | None = None
        self._closed = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="chat", daemon=True)
        self._thread.start()
        if plan.stored:
            self._script = ScriptedUser(plan.scenario.input.turns, self._line.setup.names)
            self._start(self._replay)

    @property
    def busy(self) -> bool:
        return self._work is not None and not self._work.done()

    @property
    def state(self) -> tuple[object, ...]:
        """It changes whenever there is more to show."""
        return self.busy, self._line.masked.state, self.ended, self._held

    @property
    def paused(self) -> bool:
        """Whether the agent waits for a decision that can be sent."""
        turns = self._line.trace.turns
        return bool(turns and turns[-1].paused and self._line.takes_decisions) and not (
            self.busy or self.ended
        )

    @property
    def held(self) -> str | None:
        """The stored message that may write, and waits for a person's consent."""
        if self._held is None or self.busy:
            return None
        return self._line.masked.masked_message(self._held.message)

    @property
    def unsaved(self) -> bool:
        return len(self._line.trace.turns) > self._saved_turns

    async def shown(self) -> Trace:
        """The conversation so far, with the steps of a running turn."""
        return await self._line.masked.so_far()

    def wait(self) -> None:
        """Returns when it is the person's turn."""
        if self._work:
            self._work.result()

    def say(self, message: str) -> None:
        self._require_turn()
        if self.paused:
            raise UsageError(
                "The agent waits for a decision, so the message was not sent.", "Approve or reject."
            )
        self._by_hand(Move(message, may_be_last=False))

    def decide(self, decision: Decision) -> None:
        self._require_turn()
        if not self.paused:
            raise UsageError(
                "No call is waiting for approval, or this target cannot be sent a decision.",
                "Type a message.",
            )
        turn = TurnSpec(approve=True) if decision.approved else TurnSpec(reject=decision.reason or True)
        self._by_hand(Move(turn.said, may_be_last=False, decision=decision))

    def send_held(self) -> None:
        """Consent is for this one message. A later one that may write is held in its turn."""
        self._require_turn()
        if self._held is None:
            raise UsageError("No stored message is held back.", "Type a message.")
        move = self._held
        self._held = None
        self._start(partial(self._replay, move))

    def drop_held(self) -> None:
        if self._held:
            self._stop_replay("you did not agree to one that may write")

    def interrupt(self) -> None:
        if self._work and self._work.cancel():
            self.ended = "Interrupted. The agent may have gone on working, and may have written."

    async def save(self, output: Path | None = None) -> Saved:
        if self.busy:
            raise UsageError("The agent is still working, so nothing was saved.", "Wait for its answer.")
        count = len(self._line.trace.turns)
        saved = await asyncio.to_thread(save_chat, self.plan, self._line.setup, await self.shown(), output)
        self._saved_turns = count
        return saved

    def close(self) -> None:
        """Waits a moment for the connections to close, because a new chat may need the same port."""
        if not self._closed.is_set():
            self._closed.set()
            self.interrupt()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(_CLOSING_SECONDS)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            with suppress(Exception):
                runner.run(self.plan.services.aclose())

    def _require_turn(self) -> None:
        if self.ended:
            raise UsageError("This conversation is over, so nothing was sent.", "Start a new one.")
        if self.busy:
            raise UsageError("The agent is still working, so nothing was sent.", "Wait, or interrupt it.")

    def _by_hand(self, move: Move) -> None:
        self.remark = ""
        self.drop_held()
        self._start(partial(self._line.send, move))

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = asyncio.run_coroutine_threadsafe(self._ending_on_failure(work), self._loop)

    async def _ending_on_failure(self, work: Callable[[], Awaitable[None]]) -> None:
        """After a failure nobody knows what the agent remembers, so the conversation cannot go on."""
        try:
            await work()
        except (FaultError, UsageError) as error:
            self.ended = f"The turn failed: {self._line.masked.masked_message(str(error))}"
        except Exception as error:  # A thread has nobody to raise to.
            self.ended = f"tui-eval failed: {self._line.masked.masked_message(repr(error))}"

    async def _replay(self, agreed: Move | None = None) -> None:
        line = self._line
        await line.read_catalog()
        while move := agreed or await self._next_stored():
            number = len(exchanges(line.trace.turns)) + (move.said_by is None)
            needs_consent = not (agreed or self.plan.sandbox)
            if needs_consent and self.plan.may_write(move, number, line.setup.config.tools):
                self._held = move
                return
            agreed = None
            await line.send(move)
            line.capture(number)

    async def _next_stored(self) -> Move | None:
        """None if there is no other, or the conversation has gone another way than the scenario's."""
        if self._script is None or self.ended:
            return None
        trace = self._line.trace
        try:
            move = await self._script.next_move(trace)
        except KeyError as missing:
            self._stop_replay(f"no value was captured for {one_line(str(missing))}")
            return None
        if move and trace.turns:
            last = trace.turns[-1]
            if not last.finished:
                self._stop_replay("the last turn did not finish")
            elif last.paused and not move.decision:
                self._stop_replay("the agent paused for approval")
            elif move.decision and not (last.paused and self._line.takes_decisions):
                self._stop_replay("there is no pause to decide")
        return move if self._script else None

    def _stop_replay(self, reason: str) -> None:
        self._script = None
        self._held = None
        self.remark = f"The remaining stored questions were not sent, because {reason}."
