"""A finished turn is whole: nothing in it is missing, doubled or cut off."""

from collections.abc import Iterator

from tui_eval.checks.base import WITH_TURNS, Check
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import failed
from tui_eval.checks.wording import as_read
from tui_eval.model.result import CheckResult


class Wholeness(Check):
    """Each call has exactly one result, and the answer is not cut off. It reports only what is wrong."""

    always = WITH_TURNS

    def guard(self, context: Context) -> Iterator[CheckResult]:
        (turn,) = context.scope.turns
        cut_off = turn.ending == "truncated"
        for call in (*turn.tool_executions, *turn.wrappers):
            if call.lacks_result and not cut_off:
                yield failed("pairing", "missing_result", f"{call.name} has no result", tool=call.name)
            if call.extra_results:
                detail = f"{call.name} has {len(call.extra_results) + 1} results"
                yield failed("pairing", "unpaired_result", detail, tool=call.name)
        for stray in turn.orphan_results:
            yield failed("pairing", "unpaired_result", f"a result for {stray.call_id!r} answers no call")
        if cut_off:
            yield failed("answer", "answer_truncated", "the answer was cut off at the length limit")


class Answered(Check):
    """The agent said something. A tool that is called directly owes no words."""

    always = frozenset({"conversation", "recording"})

    def guard(self, context: Context) -> Iterator[CheckResult]:
        (turn,) = context.scope.turns
        if turn.ending == "truncated" or turn.answer is None:
            return
        if turn.owes_answer and not as_read(turn.answer).strip():
            yield failed("answer", "empty_answer", "the answer is empty")
