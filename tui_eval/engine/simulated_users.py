"""Users who follow a brief in place of a script: one that a model plays, and one that repeats a stored attempt."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.engine.examination import Examination
from tui_eval.engine.stored import StoredAttempt
from tui_eval.engine.users import Move
from tui_eval.model.errors import FaultError
from tui_eval.model.simulation import Simulation
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Trace, Usage
from tui_eval.redaction import MASKED, Masker

if TYPE_CHECKING:
    from tui_eval.simulator.player import Simulator


class BriefedUser(ABC):
    """Talks until it is done or has used its turns. It keeps its record in the examination."""

    def __init__(self, exam: Examination) -> None:
        assert exam.scenario.input.user
        self._exam = exam
        self._spec = exam.scenario.input.user

    async def next_move(self, trace: Trace) -> Move | None:
        exam = self._exam
        exam.simulation = simulation = exam.simulation or self._begin()
        said = len(trace.turns)
        if said == self._spec.max_turns:
            exam.simulation = replace(simulation, ending="max_turns")
            return None
        message = await self._next_message(simulation, trace)
        if message is None:
            exam.simulation = replace(simulation, ending="done")
            return None
        title = f"turn {said + 1} of at most {self._spec.max_turns}"
        return Move(message, may_be_last=True, title=title, said_by="simulator")

    def will_reply(self, trace: Trace) -> bool:
        """It may. Its exchange has no checks of its own that would wait for the end."""
        return True

    @abstractmethod
    def _begin(self) -> Simulation: ...

    @abstractmethod
    async def _next_message(self, simulation: Simulation, trace: Trace) -> str | None: ...


class SimulatedUser(BriefedUser):
    """A model sees the brief and the answers, masked. The agent gets the real values in place of the masks."""

    def __init__(self, exam: Examination, simulator: "Simulator", masker: Callable[[], Masker]) -> None:
        """`masker` gives one that knows all the evidence so far."""
        super().__init__(exam)
        self._simulator = simulator
        self._masker = masker

    def _begin(self) -> Simulation:
        brief = substitute(self._spec.brief, self._exam.checker.setup.names)
        return Simulation(model=self._simulator.title, brief=brief)

    async def _next_message(self, simulation: Simulation, trace: Trace) -> str | None:
        if any(turn.answer is None and turn.owes_answer for turn in trace.turns):
            raise FaultError(
                "not_observable", "the target does not show the answer, which a simulated user needs"
            )
        masker = await self._exam.compute(self._masker)
        conversation = [{"user": turn.user, "agent": turn.answer or ""} for turn in trace.turns]
        with self._exam.stages.enter("setup", "waiting for the simulated user"):
            message = await self._simulator.next_message(
                masker.mask(simulation.brief), masker.mask(conversation), self._pay
            )
        if message is None:
            return None
        revealed = masker.reveal(message)
        if mask := MASKED.search(revealed):
            raise FaultError(
                "simulator_invalid", f"the simulated user tried to give {mask[0]}, which is never sent"
            )
        return revealed

    def _pay(self, usage: Usage) -> None:
        self._exam.simulator_usage.append(usage)


class ReplayedUser(BriefedUser):
    """Says what a simulated user said in a stored attempt. No model is asked."""

    def __init__(self, exam: Examination, stored: StoredAttempt) -> None:
        super().__init__(exam)
        self._stored = stored

    def _begin(self) -> Simulation:
        if self._stored.evidence.simulation is None:
            raise self._stored.lacks("simulated user")
        return replace(self._stored.evidence.simulation, ending=None)

    async def _next_message(self, simulation: Simulation, trace: Trace) -> str | None:
        said = len(trace.turns)
        if said < len(self._stored.turns):
            return self._stored.turns[said].user
        first = self._stored.evidence.simulation
        if first and first.ending:
            return None
        raise self._stored.lacks(f"turn {said + 1}")
