import pytest

from tests.support.checking import call
from tui_eval.model.trace import Turn
from tui_eval.targets.pauses import with_denials


@pytest.mark.parametrize(
    ("result", "status", "ran"),
    [
        ("Too dear", "unknown", False),
        ("This call was rejected by the user.", "success", False),
        ("Not permitted", "error", False),
        ("Refund R-1 was rejected by the bank.", "success", True),
        ("ReadTimeout: the payment gateway timed out", "error", True),
    ],
)
def test_a_rejected_calls_result_shows_whether_it_ran(result, status, ran):
    turn = Turn(user="", tool_executions=(call("refund", result=result, status=status),))
    after = with_denials(turn, [call("refund", status="pending")], "Too dear")
    assert (len(after.tool_executions), len(after.not_run)) == ((1, 0) if ran else (0, 1))
