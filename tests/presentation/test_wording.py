import pytest

from tui_eval.model.text import percent
from tui_eval.presentation.cases import causes_in_order
from tui_eval.presentation.cost import amount_spent
from tui_eval.presentation.judges import blind_spots
from tui_eval.presentation.numbers import took


@pytest.mark.parametrize(
    ("judges", "agents", "alike"),
    [
        pytest.param(["a", "b"], ["c", None], [], id="all-different"),
        pytest.param(["openai/GPT-5", "gpt-5"], [], ["both judges are gpt-5"], id="through-a-router"),
        pytest.param(["a", "b"], ["x/B", "b"], ["the agent and a judge are both b"], id="two-targets"),
    ],
)
def test_a_model_used_twice_is_a_blind_spot(judges, agents, alike):
    assert blind_spots(judges, agents) == [f"{each}, so they share blind spots" for each in alike]


@pytest.mark.parametrize(
    ("share", "decimals", "text"),
    [
        (1, 1, "100.0%"),
        (0.9999, 1, "99.9%"),
        (0.999, 0, "99%"),
        (0.0001, 1, "0.1%"),
        (0, 0, "0%"),
        (2 / 3, 1, "66.7%"),
    ],
)
def test_only_all_or_none_reads_as_all_or_none(share, decimals, text):
    assert percent(share, decimals) == text


@pytest.mark.parametrize(("seconds", "text"), [(0.004, "4ms"), (0.9996, "1.0s"), (75, "1m15s")])
def test_a_short_time_does_not_read_as_zero(seconds, text):
    assert took(seconds) == text


@pytest.mark.parametrize(
    ("known", "unpriced", "text"),
    [(None, 0, "-"), (None, 1, "unknown"), (0.5, 1, "$0.5000 + unknown"), (0, 0, "$0.0000")],
)
def test_a_cost_never_hides_an_unpriced_call(known, unpriced, text):
    assert amount_spent(known, unpriced) == text


def test_a_grave_cause_comes_before_a_common_one():
    counts = {"golden_drift": 9, "leak": 1, "tool_sequence": 2, "tenant_mismatch": 0}
    assert causes_in_order(counts) == [("tool_sequence", 2), ("leak", 1), ("golden_drift", 9)]
