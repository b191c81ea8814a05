"""A conversation between a user and the agent, checked turn by turn."""

from collections.abc import Collection

from tui_eval.engine.examination import Examination
from tui_eval.engine.supervision import Supervisor
from tui_eval.engine.users import Move, ScriptedUser, User
from tui_eval.model.errors import FaultError
from tui_eval.model.result import Finding
from tui_eval.scenario.writes import write_turns
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target

_ENDINGS = {
    "aborted": "was aborted",
    "provider_error": "ended in a provider error",
    "unfinished": "never finished",
}


async def converse(
    exam: Examination, target: Target, case: CaseContext, supervisor: Supervisor
) -> Finding | None:
    """Returns what went wrong, if anything did."""
    scenario = exam.scenario
    writes = write_turns(scenario, exam.checker.setup.config.tools)
    if scenario.input.recording:
        with exam.stages.enter("agent_runtime"):
            conversation = await target.begin(case)
    else:
        conversation = await target.begin(case)
    exam.held_back = bool(writes) and not target.options.sandbox
    if exam.held_back and 0 in writes:
        fix = "declare the tool `effect: read`, or the target `sandbox: true`"
        raise FaultError("write_held_back", f"the first turn writes, so it was held back; {fix}")
    dialogue = Dialogue(exam, conversation, supervisor, writes, case.timeout)
    return await dialogue.hold(_user_for(case, conversation))


def _user_for(case: CaseContext, conversation: Conversation) -> User:
    """A recording has its own questions, and a direct call needs none."""
    if isinstance(conversation, Replay):
        return ScriptedUser([""] * len(conversation.trace.turns), case.names)
    return ScriptedUser([turn.user for turn in case.scenario.input.turns] or [""], case.names)


class Dialogue:
    """Passes a user's messages to the agent. A turn's checks run before the next one is sent."""

    def __init__(
        self,
        exam: Examination,
        conversation: Conversation,
        supervisor: Supervisor,
        writes: Collection[int],
        timeout: float,
    ) -> None:
        self._exam = exam
        self._conversation = conversation
        self._supervisor = supervisor
        self._writes = writes
        self._timeout = timeout

    async def hold(self, user: User) -> Finding | None:
        exam = self._exam
        index = 0
        while move := await user.next_move(exam.trace):
            if exam.held_back and index in self._writes:
                with exam.stages.enter("deterministic_assertion"):
                    return exam.record(exam.checker.after_holding_back(exam.trace))
            # The scenario's facts may need what earlier turns captured.
            if move.may_be_last:
                await exam.take_facts(None)
            await exam.take_facts(index + 1)
            await self._send(move, index)
            if found := await self._check_turn(index):
                return found
            index += 1
        await exam.read_back(None)
        with exam.stages.enter("deterministic_assertion"):
            scoring = await exam.scorer.score(exam.trace)
            return exam.record(exam.checker.after_conversation(exam.trace, exam.snapshots_of(None), scoring))

    async def _send(self, move: Move, index: int) -> None:
        exam = self._exam
        # Once a write is out, the case is taken to its end.
        if not exam.wrote:
            self._supervisor.checkpoint()
        which = f"{move.title}, " if move.title else ""
        with exam.stages.enter("agent_runtime", f"waiting for agent ({which}limit {self._timeout:g}s)"):
            if index in self._writes:
                await self._supervisor.before_write()
                exam.wrote = True
            exam.trace = await self._conversation.advance(move.message)

    async def _check_turn(self, index: int) -> Finding | None:
        exam = self._exam
        turn = exam.trace.turns[index]
        if not turn.finished:
            if harm := exam.record(exam.checker.after_turn(exam.trace, index)):
                return harm
            said = f": {turn.error}" if turn.error else ""
            raise FaultError("turn_unfinished", f"turn {index + 1} {_ENDINGS[turn.ending]}{said}")
        await exam.read_back(index + 1)
        with exam.stages.enter("deterministic_assertion"):
            return exam.record(exam.checker.after_turn(exam.trace, index, exam.snapshots_of(index + 1)))
