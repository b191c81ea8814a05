"""One conversation with the target, a move at a time. Nothing is checked and nothing is stored."""

import secrets
import sys

from msgspec.structs import replace

from tui_eval.checks.scope import Scope
from tui_eval.engine.artifacts import ArtifactScorer
from tui_eval.engine.attempt import CaseAttempt, case_setup, idempotency_key
from tui_eval.engine.examination import Examination
from tui_eval.engine.facts import LiveFacts
from tui_eval.engine.running_turn import RunningTurn
from tui_eval.engine.supervision import Stages, Unwatched
from tui_eval.engine.users import Move
from tui_eval.model.exchanges import turns_of
from tui_eval.model.trace import LiveStep, Trace, Turn
from tui_eval.operations.chat.plan import ChatPlan
from tui_eval.scenario.checker import Checker
from tui_eval.targets.base import CaseContext, Conversation, TakesDecisions, Target
from tui_eval.traces.answers import settled


class AgentLine:
    """The connection to the agent. It keeps its evidence as an attempt does, and so masks it as one does."""

    def __init__(self, plan: ChatPlan) -> None:
        services = plan.services
        workspace = services.workspace
        target = services.targets["conversation"]
        assert isinstance(target, Target)
        self._plan = plan
        self._target = target
        self._conversation: Conversation | None = None
        self.setup = case_setup(services, target, workspace.today())
        self._exam = Examination(
            plan.scenario,
            Checker(plan.scenario, self.setup),
            LiveFacts(services.golden, self.setup, workspace.today, ()),
            Stages(Unwatched()),
            ArtifactScorer(plan.scenario, workspace),
        )
        self.masked = CaseAttempt(self._exam, None, services)

    @property
    def trace(self) -> Trace:
        """The finished turns, unmasked."""
        return self._exam.trace

    @property
    def takes_decisions(self) -> bool:
        return isinstance(self._conversation, TakesDecisions)

    async def read_catalog(self) -> None:
        """An MCP server may say which tools write, and which fields are SENSITIVE."""
        config, _ = await self._plan.services.config_for("conversation")
        self.setup.config = config.for_target(self._target.options.type)

    async def send(self, move: Move) -> None:
        exam = self._exam
        before = exam.trace.turns
        decision = move.decision.word if move.decision else None
        exam.running = RunningTurn(
            len(before), Turn(user=move.message, decision=decision, said_by=move.said_by)
        )
        conversation = self._conversation or await self._begin()
        if move.decision:
            assert isinstance(conversation, TakesDecisions)
            trace = await conversation.decide(move.decision)
        else:
            trace = await conversation.advance(move.message)
        new = [replace(turn, said_by=move.said_by) for turn in trace.turns[len(before) :]]
        if decision:
            new = [replace(turn, user=move.message, decision=decision) for turn in new]
        answer_tools = self._target.options.answer_tools
        await exam.take_trace(replace(trace, turns=(*before, *(settled(turn, answer_tools) for turn in new))))

    def capture(self, number: int) -> None:
        """Takes the values that a stored turn hands to later ones."""
        if part := self._plan.scenario.part(number):
            self._exam.checker.capture(part, Scope(turns_of(self.trace.turns, number)))

    async def _begin(self) -> Conversation:
        scenario = self._plan.scenario
        case = CaseContext(
            scenario,
            self.setup.names,
            scenario.timeout or self._target.options.timeout,
            idempotency_key(secrets.token_hex(8), scenario.id, None, 1),
            self._take_step,
            # Nobody knows which message writes, so none is sent twice.
            write_turns=range(sys.maxsize),
        )
        in_role = self._target.for_case(case)
        await in_role.login()
        await self.read_catalog()
        self._conversation = await in_role.begin(case)
        return self._conversation

    def _take_step(self, live: LiveStep) -> None:
        if self._exam.running:
            self._exam.running.take(live)
