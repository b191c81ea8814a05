"""The judges of planted faults, and the limit on what they cost."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tui_eval.engine.judgement import judge_attempt
from tui_eval.model.causes import finding
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.result import Attempt, Finding
from tui_eval.model.text import money
from tui_eval.operations.mutate.results import JudgeSpend

if TYPE_CHECKING:
    from tui_eval.judging.panel import Panel

MOST_UNPRICED_CALLS = 500


class LimitedJudges:
    """A panel that is asked nothing new once it has cost enough."""

    def __init__(self, panel: "Panel", max_cost: float) -> None:
        self._panel = panel
        self._max_cost = max_cost
        self._calls = 0
        self._unpriced_calls = 0
        self._cost = 0.0

    @property
    def spend(self) -> JudgeSpend:
        return JudgeSpend(calls=self._calls, cost=round(self._cost, 6), unpriced_calls=self._unpriced_calls)

    async def decide(self, attempt: Attempt, packages: Sequence[Package]) -> Finding:
        if self._cost >= self._max_cost:
            return _not_asked(f"the judges have cost {money(self._max_cost)}; raise --max-cost")
        if self._unpriced_calls >= MOST_UNPRICED_CALLS:
            return _not_asked(f"{MOST_UNPRICED_CALLS} calls had no known cost; give each judge a `price`")
        judgement = await judge_attempt(self._panel, attempt, 1, packages, self._count, ())
        return judgement.finding

    def _count(self, call: JudgeCall) -> None:
        self._calls += 1
        if call.usage and call.usage.cost is not None:
            self._cost += call.usage.cost
        else:
            self._unpriced_calls += 1


def _not_asked(reason: str) -> Finding:
    return finding("semantic_judge", "judge_skipped", reason)
