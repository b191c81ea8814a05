"""What an attempt adds to a run's figures."""

from typing import Any

from tui_eval.checks.base import Contribution
from tui_eval.model.record import fingerprint
from tui_eval.model.result import Evidence, Measures
from tui_eval.model.trace import Trace
from tui_eval.scenario.checker import checks_for
from tui_eval.scenario.messages import has_masked_question
from tui_eval.scenario.model import Scenario


def measure(scenario: Scenario, evidence: Evidence) -> Measures:
    trace = evidence.trace or Trace(turns=())
    asked = [check for part in scenario.parts for check in part.checks]
    distinct = {check.measuring_key(): check for check in checks_for(scenario.kind, asked)}
    contributions = [check.measure(evidence) for check in distinct.values()]
    steps = _steps(trace)
    prepared = trace.task.confirmation.tool if trace.task and trace.task.confirmation else None
    return Measures(
        steps=None if steps is None else len(steps),
        path=None if steps is None else fingerprint([steps, prepared]),
        model_calls=_model_calls(trace),
        exposures=sum(result.is_exposure for result in evidence.checks),
        unasked_writes=tuple(each.tool or "" for each in evidence.checks if each.cause == "unexpected_write"),
        oracle=_oracle(evidence),
        model=trace.model,
        tool_catalog=trace.tool_catalog_hash,
        masked_question=has_masked_question(trace.turns, evidence.simulation),
        **_combined(contributions),
    )


def _combined(contributions: list[Contribution]) -> dict[str, Any]:
    """Counts add up, and something is right only if every check that says anything finds it so."""
    combined: dict[str, Any] = {}
    for contribution in contributions:
        for name, value in contribution.items():
            if isinstance(value, bool):
                combined[name] = combined.get(name, True) and value
            elif isinstance(value, int):
                combined[name] = combined.get(name, 0) + value
            elif value is not None:
                combined[name] = value
    return combined


def _steps(trace: Trace) -> list[str] | None:
    if trace.task:
        return [event.type for event in trace.task.audit]
    seen = trace.turns and all(turn.calls_observed and turn.finished for turn in trace.turns)
    return [call.name for call in trace.tool_executions] if seen else None


def _model_calls(trace: Trace) -> int | None:
    counts = [turn.model_calls for turn in trace.turns]
    if not counts or None in counts:
        return None
    return sum(filter(None, counts))


def _oracle(evidence: Evidence) -> dict[str, str]:
    oracle = {str(each.turn or 0): each.id for each in evidence.snapshots if not each.read_back}
    if evidence.artifact:
        oracle["artifact"] = evidence.artifact.gold.checksum
    return oracle
