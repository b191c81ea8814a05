"""What an answer cost to get."""

from collections.abc import Iterator, Sequence

from tui_eval.checks.base import Check, Contribution, decided_results
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import decided, unobservable
from tui_eval.checks.scope import EVERY_CALL, Scope
from tui_eval.model.record import fingerprint
from tui_eval.model.result import CheckResult, Evidence
from tui_eval.model.settings import Count, Seconds, Settings


class Budget(Settings):
    """Upper limits."""

    steps: Count | None = None
    """Tool calls."""
    repeated_calls: Count | None = None
    """Calls that repeat an earlier call's name and arguments."""
    latency: Seconds | None = None
    tokens: Count | None = None


class WithinBudget(Check):
    """The agent stayed within its steps, time and tokens."""

    budget: Budget

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for key, limit in self.budget:
            if limit is None:
                continue
            name = f"budget.{key}"
            count, needs = _METERS[key]
            used = count(context.scope)
            if used is None:
                yield unobservable(name, needs)
            elif key == "latency" and used - _stall(context.scope) <= limit < used:
                detail = (
                    f"latency: {round(used, 3):,} used, {limit:,g} allowed, "
                    f"but the runner itself stalled for {_stall(context.scope):.3f}s"
                )
                yield CheckResult(name=name, status="error", cause="runner_stalled", detail=detail)
            else:
                detail = f"{key.replace('_', ' ')}: {round(used, 3):,} used, {limit:,g} allowed"
                yield decided(name, used <= limit, "over_budget", detail, expected=limit, actual=used)

    def evaluate_so_far(self, context: Context) -> Iterator[CheckResult]:
        return self.evaluate(context)

    def can_fail(self) -> bool:
        return any(limit is not None for _, limit in self.budget)

    def can_show_refusal(self) -> bool:
        return self.budget.steps == 0

    def measure(self, evidence: Evidence) -> Contribution:
        own = [result for result in decided_results(evidence) if result.name.startswith("budget.")]
        return {"within_budget": all(result.status == "passed" for result in own)} if own else {}


def _steps(scope: Scope) -> float | None:
    steps = scope.steps
    return None if steps is None else len(steps)


def _repeated_calls(scope: Scope) -> float | None:
    steps = scope.steps
    if steps is None or not all(step.arguments_observed for step in steps):
        return None
    return len(steps) - len({(step.name, fingerprint(step.arguments)) for step in steps})


def _latency(scope: Scope) -> float | None:
    return _total([turn.seconds for turn in scope.turns])


def _stall(scope: Scope) -> float:
    return sum(turn.stall for turn in scope.turns)


def _tokens(scope: Scope) -> float | None:
    return _total([turn.usage.total_tokens if turn.usage else None for turn in scope.turns])


def _total(amounts: Sequence[float | None]) -> float | None:
    if not amounts or None in amounts:
        return None
    return sum(filter(None, amounts))


_METERS = {
    "steps": (_steps, EVERY_CALL),
    "repeated_calls": (_repeated_calls, EVERY_CALL),
    "latency": (_latency, "timing"),
    "tokens": (_tokens, "token usage"),
}
"""How each limit is counted, and what the target must show for that."""
