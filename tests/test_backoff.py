import random

import pytest

from tui_eval.backoff import backoff


@pytest.mark.parametrize(("tries", "full"), [(1, 0.5), (2, 1), (4, 4), (5, 5), (100_000, 5)])
def test_the_wait_doubles_up_to_its_limit_and_is_spread(monkeypatch, tries, full):
    monkeypatch.setattr("tui_eval.backoff.random", random.Random(0))
    waits = {backoff(tries, first=0.5, longest=5) for _ in range(20)}
    assert len(waits) == 20
    assert 0.75 * full <= min(waits) <= max(waits) <= full
