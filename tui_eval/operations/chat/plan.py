"""Whom a chat is with, and which stored questions it begins with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tui_eval.checks.effects import has_write_call
from tui_eval.engine.services import Dependencies, Services
from tui_eval.engine.users import Move
from tui_eval.model.config import ToolEntry
from tui_eval.model.errors import UsageError
from tui_eval.model.exchanges import exchanges, turns_of
from tui_eval.model.result import Attempt
from tui_eval.model.trace import Turn
from tui_eval.operations.location import Location
from tui_eval.operations.record.asking import conversation_target
from tui_eval.operations.record.draft import moves_of
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import write_turns
from tui_eval.store import cases, runs
from tui_eval.suite.workspace import Workspace

_BLANK = {"id": "chat", "input": {"turns": [{"user": "What is typed stands in for this."}]}}


@dataclass(frozen=True)
class ChatRequest:
    """What a person asked for."""

    target: str | None = None
    case: str | None = None
    """The id of the stored case to go on from."""
    run: str = "latest"


@dataclass(frozen=True)
class StoredCase:
    """What a run knows of a case's questions."""

    turns: Sequence[Turn]
    wrote: bool
    """Whether any attempt did, including those whose trace is not in `turns`."""
    word_for_word: bool
    """Whether the questions come from the trace, so that each turn of it is a turn of the scenario."""


@dataclass(frozen=True)
class ChatPlan:
    """All that a chat needs before anything is sent."""

    services: Services
    target: str
    scenario: Scenario
    stored: StoredCase | None = None

    @property
    def sandbox(self) -> bool:
        return self.services.targets["conversation"].options.sandbox

    @property
    def caution(self) -> str:
        if self.sandbox:
            return "It is declared safe to write to."
        return "What the agent does here is real."

    def may_write(self, move: Move, number: int, catalog: Mapping[str, ToolEntry]) -> bool:
        """Whether a move in the turn with this number may write. Only a whole trace of reads shows otherwise."""
        stored = self.stored
        if stored is None or number - 1 in write_turns(self.scenario, catalog):
            return True
        if stored.wrote and _only_read(stored.turns, catalog):
            return True
        if stored.word_for_word:
            return not _only_read([stored.turns[number - 1]], catalog)
        if number > len(exchanges(stored.turns)):
            return True
        turns = turns_of(stored.turns, number)
        is_new_reply = move.said_by is not None and all(turn.user != move.message for turn in turns)
        return is_new_reply or not _only_read(turns, catalog)


def _only_read(turns: Sequence[Turn], catalog: Mapping[str, ToolEntry]) -> bool:
    if not all(turn.finished and turn.complete and turn.calls_observed for turn in turns):
        return False
    if any(turn.paused or turn.decision for turn in turns):
        return False
    return not any(has_write_call(turn, catalog) for turn in turns)


def plan_chat(location: Location, request: ChatRequest) -> ChatPlan:
    """Reads the workspace anew, and sends nothing."""
    workspace = location.workspace()
    if request.case is not None:
        return _going_on(location, workspace, request, request.case)
    name = conversation_target(workspace, request.target)
    services = Services(workspace, {"conversation": name}, Dependencies(kinds={"conversation"}))
    return ChatPlan(services, name, Scenario.model_validate(_BLANK))


def _going_on(location: Location, workspace: Workspace, request: ChatRequest, case: str) -> ChatPlan:
    with location.store() as store:
        run = runs.resolve(store, request.run)
        row = cases.find(store, run.key, case)
        if row is None:
            raise UsageError(f"Run {run.id} has no case {case}.", "`tui-eval report` lists its cases.")
        detail = cases.detail(store, row.key)
        with store.unmasked():
            text = cases.scenario_text(store, row.key)
    if row.info.kind not in ("conversation", "recording"):
        raise UsageError(f"Case {case} is not a conversation.", "Choose a case that has questions.")
    scenario = Scenario.model_validate_json(text)
    turns = detail.evidence.trace.turns if detail.evidence.trace else ()
    word_for_word = bool(scenario.input.user or scenario.input.recording)
    needs = Dependencies(paths=run.spec.paths)
    needs.add_attempt(scenario, text)
    # No check is run and no user is simulated, so their databases and models are not needed.
    needs = Dependencies(
        {"conversation"},
        policies=needs.policies,
        variables=needs.variables,
        sealed=needs.sealed,
        paths=needs.paths,
    )
    wanted = request.target or run.spec.targets.get("conversation")
    name = conversation_target(workspace, wanted, parameters=scenario.target_parameters)
    services = Services(workspace, {"conversation": name}, needs)
    scenario = services.unsealed.get(text, scenario)
    if word_for_word:
        scenario = _as_it_was_said(scenario, turns)
    wrote = any(event.wrote for event in detail.events if isinstance(event, Attempt))
    return ChatPlan(services, name, scenario, StoredCase(turns, wrote, word_for_word))


def _as_it_was_said(scenario: Scenario, turns: Sequence[Turn]) -> Scenario:
    """A simulated user's words, and a recording's, are only in the trace."""
    if not turns or not all(turn.user or turn.decision for turn in turns):
        raise UsageError(f"Case {scenario.id} has no stored questions.", "Start a chat without a case.")
    if any(MARK in turn.user for turn in turns):
        what = f"A question of case {scenario.id} was stored masked, so it cannot be sent again."
        raise UsageError(what, "Start a chat without a case, and type the question.")
    spoken = Scenario.model_validate({"id": scenario.id, "input": {"turns": moves_of(turns)}})
    return scenario.model_copy(update={"input": spoken.input})
