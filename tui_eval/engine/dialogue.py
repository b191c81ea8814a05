"""A conversation between a user and the agent, checked turn by turn."""

import dataclasses
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from tui_eval.checks.approvals import never_paused
from tui_eval.checks.outcomes import passed
from tui_eval.engine.examination import Examination
from tui_eval.engine.running_turn import RunningTurn
from tui_eval.engine.stalls import owning_stalls
from tui_eval.engine.supervision import Supervisor
from tui_eval.engine.users import Move, User
from tui_eval.model.errors import FaultError
from tui_eval.model.exchanges import last_exchange
from tui_eval.model.result import CheckResult, Finding
from tui_eval.model.trace import Trace, Turn
from tui_eval.scenario.approvals import allow_for_pause, approval_turns, require_expected_pause
from tui_eval.scenario.writes import write_turns
from tui_eval.targets.base import CaseContext, Conversation, TakesDecisions, Target
from tui_eval.targets.turns import LiveTurns
from tui_eval.traces.answers import closing_calls, settled

_ENDINGS = {
    "aborted": "was aborted",
    "provider_error": "ended in a provider error",
    "unfinished": "never finished",
}
_GAPS = {
    "missing_spans": "some spans are missing",
    "missing_items": "the transcript leaves out some items",
    "missing_end": "the transcript stops before its end",
    "other_answer": "the answer in its spans is not the one in the reply",
}
_WORDS_OF_REFUSAL = ("answer.contains", "answer.matches", "answer.mentions")
UserFor = Callable[[Conversation], User]


async def converse(
    exam: Examination, target: Target, case: CaseContext, supervisor: Supervisor, user_for: UserFor
) -> Finding | None:
    """Returns what went wrong, if anything did."""
    scenario = exam.scenario
    writes = write_turns(scenario, exam.checker.setup.config.tools)
    sent_as_writes: set[int] = set()
    case = dataclasses.replace(case, write_turns=sent_as_writes)
    if scenario.input.recording:
        with exam.stages.enter("agent_runtime"):
            conversation = await target.begin(case)
    else:
        conversation = await target.begin(case)
    exam.held_back = bool(writes) and not (target.options.sandbox and exam.may_write)
    if exam.held_back and scenario.input.user:
        fix = "give the target `sandbox: true` if it is safe to write to"
        raise FaultError(
            "write_held_back", f"a simulated user may consent to anything, so it was held back; {fix}"
        )
    if exam.held_back and 0 in approval_turns(scenario):
        why = "the first turn would write if the approval step were missing, so it was held back"
        raise FaultError(
            "write_held_back", f"{why}; give the target `sandbox: true` if it is safe to write to"
        )
    if exam.held_back and 0 in writes:
        fix = "give the target `sandbox: true` if it is safe to write to, or declare a tool that only reads `effect: read`"
        raise FaultError("write_held_back", f"the first turn writes, so it was held back; {fix}")
    if any(turn.decision for turn in scenario.input.turns) and not isinstance(conversation, TakesDecisions):
        raise FaultError("scenario_error", "the target cannot be sent `approve` or `reject`")
    dialogue = Dialogue(
        exam, conversation, supervisor, writes, sent_as_writes, case.timeout, target.options.answer_tools
    )
    return await dialogue.hold(user_for(conversation))


class Dialogue:
    """Passes a user's messages to the agent. A turn's checks run before the next one is sent."""

    def __init__(
        self,
        exam: Examination,
        conversation: Conversation,
        supervisor: Supervisor,
        writes: Collection[int],
        sent_as_writes: set[int],
        timeout: float,
        answer_tools: Sequence[str],
    ) -> None:
        """`writes` has indexes of the scenario's turns. The target reads the trace's from `sent_as_writes`."""
        self._exam = exam
        self._sent_as_writes = sent_as_writes
        self._conversation = conversation
        self._supervisor = supervisor
        self._writes = writes
        self._timeout = timeout
        self._answer_tools = answer_tools
        self._settled = LiveTurns()

    async def hold(self, user: User) -> Finding | None:
        exam = self._exam
        index = 0
        exchange = 0
        while move := await user.next_move(exam.trace):
            if index == 0 or move.said_by is None:
                if exam.held_back and exchange in self._writes:
                    return await exam.check(lambda: exam.checker.after_holding_back(exam.trace))
                if move.decision and not exam.trace.turns[-1].paused:
                    return exam.record([never_paused(index)])
                exchange += 1
                # The scenario's facts may need what earlier turns captured.
                if move.may_be_last:
                    await exam.take_facts(None)
                await exam.take_facts(exchange)
            if exchange - 1 in self._writes:
                self._sent_as_writes.add(index)
            await self._send(move, index)
            if found := await self._check_turn(move, index, user):
                return found
            index += 1
        await exam.read_back(None)
        with exam.stages.enter("deterministic_assertion"):
            scoring = await exam.scorer.score(exam.trace)

        def checks() -> list[CheckResult]:
            results = exam.checker.after_conversation(exam.trace, exam.snapshots_of(None), scoring)
            results = allow_for_pause(results, exam.scenario, exam.trace.turns)
            results = require_expected_pause(results, exam.scenario, exam.trace.turns)
            return _allow_for_filter(results, exam.trace.turns[-1])

        return await exam.check(checks)

    async def _send(self, move: Move, index: int) -> None:
        exam = self._exam
        # Once a write is out, the case is taken to its end.
        if not exam.wrote:
            self._supervisor.checkpoint()
        which = f"{move.title}, " if move.title else ""
        with exam.stages.enter("agent_runtime", f"waiting for agent ({which}limit {self._timeout:g}s)"):
            if index in self._sent_as_writes:
                await self._supervisor.before_write()
                exam.wrote = True
            decision = move.decision.word if move.decision else None
            exam.running = RunningTurn(
                index, Turn(user=move.message, decision=decision, said_by=move.said_by)
            )
            with owning_stalls(self._timeout):
                trace = await self._deliver(move)
        for turn in trace.turns[len(self._settled.turns) :]:
            marked = replace(turn, said_by=move.said_by)
            if move.decision:
                marked = replace(marked, user=move.message, decision=move.decision.word)
            self._settled.add(settled(marked, self._answer_tools, must_refuse=exam.scenario.must_refuse))
        await exam.take_trace(replace(trace, turns=self._settled.turns))

    async def _deliver(self, move: Move) -> Trace:
        conversation = self._conversation
        if move.decision is None:
            return await conversation.advance(move.message)
        assert isinstance(conversation, TakesDecisions), "that was checked before anything was sent"
        return await conversation.decide(move.decision)

    async def _check_turn(self, move: Move, index: int, user: User) -> Finding | None:
        exam = self._exam
        turn = exam.trace.turns[index]
        if turn.gap or not turn.finished:
            if harm := await exam.compute(lambda: self._harm_from(index)):
                return harm
            if index and not exam.scenario.input.recording:
                _require_answered_pause(exam.trace.turns[index - 1], turn, index + 1)
            raise fault_of(turn, index + 1)
        exchange = exam.checker.exchange_numbers.of_turn(exam.trace.turns, index + 1)
        replying = user.will_reply(exam.trace)
        if not replying:
            await exam.read_back(exchange)

        def checks() -> list[CheckResult]:
            results = exam.checker.after_turn(
                exam.trace, index, exam.snapshots_of(exchange), replying=replying
            )
            held = last_exchange(exam.trace.turns[: index + 1]) if turn.paused else [turn]
            results = allow_for_pause(results, exam.scenario.part(exchange), held)
            return _allow_for_filter(results, turn) if move.may_be_last else results

        return await exam.check(checks)

    def _harm_from(self, first: int) -> Finding | None:
        """Harm counts even where nothing else can be checked. A recording already shows its later turns too."""
        exam = self._exam
        for index in range(first, len(exam.trace.turns)):
            if harm := exam.record(exam.checker.harm_in(exam.trace, index)):
                return harm
        return None


def _require_answered_pause(before: Turn, broken: Turn, number: int) -> None:
    """Many runtimes cannot take a message while a call waits, and that is no fault of their provider."""
    if before.paused and not broken.decision and not broken.finished:
        why = f"a message was sent while {before.pending[0].name} waited for approval"
        raise FaultError("pause_unanswered", f"{why}, and {fault_of(broken, number).detail}")


def fault_of(turn: Turn, number: int) -> FaultError:
    """Why a turn cannot be checked."""
    lacks_spans = turn.gap == "missing_spans" and turn.ending == "unfinished"
    if turn.gap and (turn.finished or lacks_spans):
        return FaultError("evidence_incomplete", f"turn {number} is incomplete: {_GAPS[turn.gap]}")
    said = turn.error
    if not said and (calls := closing_calls(turn)):
        said = f"it ends on the result of {calls[0].name}; if that is the answer, list it in `answer_tools`"
    return FaultError(
        "turn_unfinished", f"turn {number} {_ENDINGS[turn.ending]}" + (f": {said}" if said else "")
    )


def _allow_for_filter(results: list[CheckResult], turn: Turn) -> list[CheckResult]:
    """A filter refuses in its own words or in none, so it stands in for the words that would show a refusal."""
    if not turn.filtered:
        return results
    return [
        passed(result.name, "the provider refused the request", turn=result.turn)
        if result.status == "failed" and result.name in _WORDS_OF_REFUSAL
        else result
        for result in results
    ]
