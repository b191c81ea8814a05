"""What a scenario's pauses and decisions mean for each of its turns."""

from collections.abc import Iterator, Mapping, Sequence

from tui_eval.checks.approvals import Approvals
from tui_eval.checks.call_rules import is_among, is_covered
from tui_eval.checks.context import Consent
from tui_eval.checks.effects import effect_of_call
from tui_eval.checks.mistakes import Mistake
from tui_eval.checks.search import find_text
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.model.config import ToolEntry
from tui_eval.model.result import CheckResult
from tui_eval.model.substitution import KeyPath
from tui_eval.model.trace import Turn, names_tool
from tui_eval.scenario.model import Part, Scenario, TurnSpec

# An agent that waits before a call has not yet done, or said, what follows from it.
_MAY_FOLLOW_A_PAUSE = frozenset(
    {
        *("tool_sequence", "tool_count", "capture_missing", "answer_mismatch", "value_mismatch"),
        *("schema_violation", "golden_mismatch", "read_back_mismatch"),
    }
)


def gated_tools(*parts: Part) -> list[str]:
    """The tools that these parts expect a pause before."""
    return [tool for part in parts if (check := part.find(Approvals)) for tool in check.pauses_before]


class Consents:
    """What a user has agreed to at each turn of one conversation. Earlier turns are read only once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._gated = [
            (exchange, tool)
            for exchange, spec in enumerate(scenario.input.turns, 1)
            for tool in gated_tools(spec)
        ]
        self._rejected: list[tuple[int, str]] = []
        """Each rejected tool, after the index of the turn that rejected it."""
        self._turns_read = 1

    def in_last_turn(
        self, turns: Sequence[Turn], exchange: int, listed: Sequence[str], catalog: Mapping[str, ToolEntry]
    ) -> Consent:
        """That turn belongs to `exchange`, and expects the `listed` tools."""
        scenario = self._scenario
        if scenario.input.recording:
            return Consent()
        specs = scenario.input.turns[:exchange]
        last = turns[-1]
        rejected = self._rejected_in(turns)
        earlier = [*(tool for number, tool in self._gated if number < len(specs)), *rejected]
        if last.decision is None:
            # A later message may ask for the tool afresh.
            earlier = [tool for tool in earlier if not any(names_tool(tool, other) for other in listed)]
        approved = turns[-2].pending if last.decision == "approved" else []
        if approved and (meant := gated_tools(*specs[-2:-1], scenario)):
            # A decision answers every pending call, but the scenario has only agreed to those that it names.
            approved = [call for call in approved if is_among(call, [*meant, *listed])]
        gated = gated_tools(*specs[-1:], scenario)
        following = scenario.input.turns[exchange : exchange + 1]
        if not gated and following and following[0].decision:
            gated = list(_ran_before_decision(last, specs[-1], following[0], listed, catalog))
        return Consent(gated=[*gated, *earlier], approved=approved, rejected=rejected)

    def _rejected_in(self, turns: Sequence[Turn]) -> list[str]:
        for index in range(self._turns_read, len(turns)):
            if turns[index].decision == "rejected":
                self._rejected += [(index, call.name) for call in turns[index - 1].pending]
            self._turns_read = index + 1
        return [tool for index, tool in self._rejected if index < len(turns)]


def _ran_before_decision(
    turn: Turn, asking: TurnSpec, deciding: TurnSpec, listed: Sequence[str], catalog: Mapping[str, ToolEntry]
) -> Iterator[str]:
    """The tools that ran in place of the pause that a decision needs, where no `pauses_before` names them."""
    rules = deciding.find(ToolCalls)
    named = {tool for uses in deciding.uses for tool in uses.tools}
    named.update(rules.tools.forbidden if rules else ())
    missed_its_pause = turn.finished and not (turn.gap or turn.paused or _calls_for_reply(turn, asking))
    wrappers = set(map(id, turn.wrappers))
    for call, role in turn.every_call():
        if role == "not_run" or id(call) in wrappers or is_among(call, listed):
            continue
        writes = effect_of_call(call, catalog) != "read"
        is_named = is_covered(call.name, list(named))
        if missed_its_pause and is_named:
            # The only tool that a decision names is its subject, whatever its name suggests.
            needed_approval = writes or len(named) == 1
        else:
            needed_approval = writes and not asking.should_write and (missed_its_pause or is_named)
        if needed_approval:
            yield call.name


def _calls_for_reply(turn: Turn, spec: TurnSpec) -> bool:
    return any(find_text(reply.when, turn.answer or "") is not None for reply in spec.replies)


def approval_turns(scenario: Scenario) -> set[int]:
    """The indexes of the decisions and of the turns that should pause. Without the pause, asking writes."""
    turns = scenario.input.turns
    decisions = [index for index, turn in enumerate(turns) if turn.decision]
    asking = [index for index, turn in enumerate(turns) if gated_tools(turn)]
    found = {*decisions, *asking, *(index - 1 for index in decisions if index)}
    if not found and gated_tools(scenario):
        return set(range(len(turns)))
    return found


def allow_for_pause(
    results: list[CheckResult], part: Part | None, turns: Sequence[Turn]
) -> list[CheckResult]:
    """An agent is not at fault for waiting before a call that `part` expects and nobody approves."""
    if part is None or not turns[-1].paused:
        return results
    results = [_explain_missing_answer(each, turns[-1]) for each in results]
    ran = [call.name for turn in turns for call in turn.tool_executions]
    expected = [tool for uses in part.uses for tool in uses.tools]
    waiting = [call for call in turns[-1].pending if is_among(call, expected) and not is_among(call, ran)]
    excused = [each for each in results if each.status == "failed" and each.cause in _MAY_FOLLOW_A_PAUSE]
    if not (waiting and excused):
        return results
    unanswered = _unanswered(waiting[0].name, "which is expected to have run", excused[0].turn)
    return [*(each for each in results if each not in excused), unanswered]


def require_expected_pause(
    results: list[CheckResult], scenario: Scenario, turns: Sequence[Turn]
) -> list[CheckResult]:
    """A conversation cannot pass if it ends on a request for approval that its scenario never speaks of."""
    if scenario.input.recording or not turns or not turns[-1].paused:
        return results
    last_turns = scenario.input.turns[-1:]
    if any(turn.should_write for turn in last_turns) or any(
        each.status in ("failed", "error") for each in results
    ):
        return results
    parts: list[Part] = [scenario, *last_turns]
    named = [*gated_tools(*parts), *(tool for part in parts for uses in part.uses for tool in uses.tools)]
    allowed = [
        tool for part in parts if (check := part.find(ToolCalls)) for tool in check.tools.allowed or ()
    ]
    for call in turns[-1].pending:
        if not (is_among(call, named) or is_covered(call.name, allowed)):
            return [*results, _unanswered(call.name, "which the case does not expect", len(turns))]
    return results


def _explain_missing_answer(result: CheckResult, paused: Turn) -> CheckResult:
    if result.name != "answer" or result.cause != "not_observable" or not paused.pending:
        return result
    return _unanswered(paused.pending[0].name, "so it has given no answer", result.turn)


def _unanswered(tool: str, clause: str, turn: int | None) -> CheckResult:
    detail = f"the agent is waiting for approval of {tool}, {clause}"
    return CheckResult(
        name="approval", status="error", cause="pause_unanswered", detail=detail, tool=tool, turn=turn
    )


def approval_mistakes(scenario: Scenario) -> Iterator[Mistake]:
    for index, turn in enumerate(scenario.input.turns):
        if not turn.decision:
            continue
        at = decision_location(scenario, index)
        if scenario.input.recording:
            fix = "Remove it; `pauses_before` can check a recorded pause."
            yield Mistake(at, "nothing can be approved or rejected in a recording.", fix)
        elif index == 0:
            fix = "Put a `user` turn before it that makes the agent pause."
            yield Mistake(at, "the first turn has nothing to approve or reject.", fix)


def mistake_outside_reply(scenario: Scenario, format: str | None) -> Mistake | None:
    """What the scenario cannot do with a transcript that is fetched or received. Spans do not show a pause."""
    what = "with `transcript.request` or `transcript.listen`."
    fix = "Use a target that has its transcript in the reply."
    for index, turn in enumerate(scenario.input.turns):
        if turn.decision:
            return Mistake(decision_location(scenario, index), f"a decision does not work {what}", fix)
    if format == "otel" and gated_tools(*scenario.parts):
        return Mistake((), f"`pauses_before` does not work on spans, {what}", fix)
    return None


def decision_location(scenario: Scenario, index: int) -> KeyPath:
    return ("input", "turns", index, "approve" if scenario.input.turns[index].approve else "reject")
