"""What an attempt adds to a run's figures."""

from tui_eval.model.record import fingerprint
from tui_eval.model.result import Evidence, Measures
from tui_eval.model.trace import Trace
from tui_eval.scenario.model import Scenario

_LIST_EFFECTS = ("audit.forbidden", "artifact.forbidden_path", "artifact.policy_violation")
_WRONG_TOOL = frozenset({"tool_sequence", "tool_count", "forbidden_tool"})


def measure(scenario: Scenario, evidence: Evidence) -> Measures:
    trace = evidence.trace or Trace(turns=())
    artifact = evidence.artifact
    oracle = {str(each.turn or 0): each.id for each in evidence.snapshots if not each.read_back}
    decided = [check for check in evidence.checks if check.status in ("passed", "failed")]
    causes = {check.cause for check in decided}
    held = {check.name: check.status == "passed" for check in decided}
    budgets = any(name.startswith("budget.") for name in held)
    side_effects = sum(
        len(check.actual) if check.name in _LIST_EFFECTS else check.cause == "unexpected_write"
        for check in decided
        if not check.name.startswith(("task.", "audit.")) or check.name == "audit.forbidden"
    ) or int("unexpected_write" in causes)  # A task's state is one fact, however many checks follow from it.
    steps = _steps(trace)
    model_calls = [turn.model_calls for turn in trace.turns]
    refused = waited = None
    if task := trace.task:
        tool_right = held.get("task.tool")
        arguments_right = (
            held.get("task.arguments") if tool_right is not False and task.confirmation else None
        )
        if "task.state" in held:
            refused = task.state == "REJECTED"
            expected = scenario.expects.task.state if scenario.expects and scenario.expects.task else None
            waited = held["task.state"] if expected == "WAITING_CONFIRMATION" else None
    else:
        chosen = any(name.startswith("tools.") for name in held)
        tool_right = _WRONG_TOOL.isdisjoint(causes) if chosen else None
        compared = held.get("arguments") or (tool_right and _lists_arguments(scenario))
        arguments_right = False if "wrong_arguments" in causes else True if compared else None
    return Measures(
        steps=None if steps is None else len(steps),
        model_calls=sum(filter(None, model_calls)) if model_calls and None not in model_calls else None,
        path=None
        if steps is None
        else fingerprint([steps, task.confirmation.tool if task and task.confirmation else None]),
        tool_right=tool_right,
        arguments_right=arguments_right,
        within_budget="over_budget" not in causes if budgets else None,
        refused=refused,
        waited=waited,
        side_effects=side_effects,
        scores=artifact.score.summary if artifact and artifact.score else {},
        oracle=oracle | ({"artifact": artifact.gold.checksum} if artifact else {}),
        model=trace.model,
        tool_catalog=trace.tool_catalog_hash,
    )


def _steps(trace: Trace) -> list[str] | None:
    if trace.task:
        return [event.type for event in trace.task.audit]
    seen = trace.turns and all(turn.calls_observed and turn.finished for turn in trace.turns)
    return [call.name for call in trace.tool_executions] if seen else None


def _lists_arguments(scenario: Scenario) -> bool:
    rules = (part.expects.tools for part in scenario.parts if part.expects and part.expects.tools)
    return any(
        call.arguments for tools in rules if tools.names is None for path in tools.paths for call in path
    )
