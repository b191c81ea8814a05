import pytest
from msgspec.structs import replace

from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import Monitor, Round, status_of
from tui_eval.store import monitors
from tui_eval.store.database import Store

WATCH = Monitor(target="agent", every=300, started_at=0, version="1.4.0")
GREEN = Round(
    number=1, run_id="a", started_at=0, finished_at=10, version="1.4.0", state="HEALTHY", verdict="SHIP"
)


@pytest.mark.parametrize(
    ("monitor", "last_round", "alive", "now", "expected"),
    [
        pytest.param(WATCH, GREEN, True, 610, ("HEALTHY", "SHIP"), id="fresh"),
        pytest.param(WATCH, GREEN, True, 611, ("STALE", "HOLD"), id="silent"),
        pytest.param(WATCH, GREEN, True, -1000, ("STALE", "HOLD"), id="clock set back"),
        pytest.param(WATCH, GREEN, False, 11, ("STALE", "HOLD"), id="died"),
        pytest.param(WATCH, None, True, 1, ("STALE", "HOLD"), id="no round"),
        pytest.param(replace(WATCH, stopped_at=11), GREEN, True, 11, ("STALE", "HOLD"), id="stopped"),
        pytest.param(replace(WATCH, version="1.5.0"), GREEN, True, 11, ("HEALTHY", "HOLD"), id="deployed"),
        pytest.param(replace(WATCH, trouble="bad file"), GREEN, True, 11, ("DEGRADED", "SHIP"), id="trouble"),
    ],
)
def test_silence_is_never_health(monitor, last_round, alive, now, expected):
    status = status_of(monitor, last_round, [], blips=0, alive=alive, now=now)
    assert (status.state, status.verdict) == expected


def test_a_monitor_whose_process_is_gone_is_stale_and_can_be_taken_up(tmp_path):
    with Store(tmp_path / "results.db", create=True) as store:
        key = monitors.take_up(store, WATCH).key
        monitors.add_round(store, key, replace(GREEN, blips=("a", "b")))
        assert monitors.status(store, key, 11).state == "HEALTHY"
        with pytest.raises(UsageError, match="already monitors"):
            monitors.take_up(store, WATCH)

        store.execute("UPDATE monitors SET started = started - 100")
        assert monitors.status(store, key, 11).reasons == ("the monitor has died",)
        assert monitors.take_up(store, WATCH).key == key
        assert monitors.status(store, key, 11).blips == 2
