"""Chooses who plays the user in a conversation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_eval.engine.examination import Examination
from tui_eval.engine.simulated_users import ReplayedUser, SimulatedUser
from tui_eval.engine.stored import StoredAttempt
from tui_eval.engine.users import ScriptedUser, User
from tui_eval.redaction import Masker
from tui_eval.scenario.model import TurnSpec
from tui_eval.targets.base import Conversation, Replay

if TYPE_CHECKING:
    from tui_eval.simulator.player import Simulator


@dataclass(frozen=True)
class Casting:
    """The users that one attempt can have. A recheck has a `stored` attempt and no `simulator`."""

    simulator: "Simulator | None" = None
    stored: StoredAttempt | None = None

    def user_for(self, exam: Examination, conversation: Conversation, masker: Callable[[], Masker]) -> User:
        """A recording has its own questions, and a direct call needs none."""
        given = exam.scenario.input
        names = exam.checker.setup.names
        if isinstance(conversation, Replay):
            return ScriptedUser([TurnSpec()] * len(conversation.trace.turns), names)
        if given.user is None:
            return ScriptedUser(given.turns or [TurnSpec()], names, self.stored.turns if self.stored else ())
        if self.stored:
            return ReplayedUser(exam, self.stored)
        assert self.simulator, "a run with a simulated user does not start without a simulator"
        return SimulatedUser(exam, self.simulator, masker)
