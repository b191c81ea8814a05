import json
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml
from msgspec.structs import replace

from tests.real.components import installed
from tests.support.project import wait_until
from tests.support.transcripts import reply
from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import BrokenCase, Incident, Monitor, Round
from tui_eval.operations.monitor.deployed import Reading, SharedReadings
from tui_eval.operations.monitor.listen import Address, listening, read_address
from tui_eval.store import monitors
from tui_eval.store.database import Store

RULES = Path(__file__).parents[2] / "examples" / "prometheus-alerts.yaml"
ODD_NAME = 'a"} 1\nforged{x="\\ 订单'
SAID = "the customer's salary"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Served:
    """A stored monitor, and the server of its status."""

    def __init__(self, store):
        self.store = store
        self.monitor = monitors.take_up(store, Monitor(target="agent", every=300, started_at=0))
        self.address = Address("127.0.0.1", free_port())
        self.reading = Reading()

    def add_round(self, age=0, **changes):
        ended = time.time() - age
        green = Round(
            number=1, run_id="a", started_at=ended, finished_at=ended, state="HEALTHY", verdict="SHIP"
        )
        monitors.add_round(
            self.store, self.monitor.key, replace(green, **{"outcomes": {"c": "PASS"}} | changes)
        )

    def add_failure(self):
        self.add_round(state="FAILING", verdict="BLOCK", reasons=(SAID,), outcomes={ODD_NAME: "FAIL"})
        case = BrokenCase(id=ODD_NAME, outcome="FAIL", reason=SAID, tool=ODD_NAME, run_id="a")
        incident = Incident(opened_at=0, round=1, run_id="a", cases=(case,))
        monitors.save_incident(self.store, self.monitor.key, incident)

    def ask(self, path, method="GET", **more):
        return httpx.request(method, f"http://127.0.0.1:{self.address.port}{path}", trust_env=False, **more)


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setattr("tui_eval.operations.monitor.deployed._LEAST_GAP_SECONDS", 0)
    with Store(tmp_path / "results.db", create=True) as store:
        served = Served(store)
        with listening(served.address, store.path, served.monitor.key, lambda: served.reading):
            yield served


@pytest.mark.parametrize(
    ("last_round", "code", "verdict", "state"),
    [
        pytest.param({}, 200, "SHIP", "HEALTHY", id="fresh"),
        pytest.param({"state": "DEGRADED"}, 200, "SHIP", "DEGRADED", id="a blip"),
        pytest.param({"age": 601}, 503, "HOLD", "STALE", id="silent"),
        pytest.param({"state": "FAILING"}, 503, "SHIP", "FAILING", id="not yet recovered"),
        pytest.param({"state": "DOWN", "verdict": "HOLD"}, 503, "HOLD", "DOWN", id="down"),
        pytest.param(None, 503, "HOLD", "STALE", id="no round"),
    ],
)
def test_the_gate_opens_only_on_a_fresh_ship(served, last_round, code, verdict, state):
    if last_round is not None:
        served.add_round(**last_round)
    assert served.ask("/gate").status_code == code
    assert served.ask("/gate", "POST", json={"name": "agent", "phase": "Progressing"}).status_code == code
    answer = served.ask("/verdict")
    assert (answer.status_code, answer.json()["verdict"], answer.json()["state"]) == (200, verdict, state)


@pytest.mark.parametrize("reading", [Reading("1.5.0"), Reading(failed=True)])
def test_the_gate_closes_as_soon_as_the_target_no_longer_reports_the_tested_version(served, reading):
    served.add_round(version="1.4.0")
    served.reading = Reading("1.4.0")
    assert served.ask("/gate").status_code == 200
    served.reading = reading
    assert (served.ask("/gate").status_code, served.ask("/verdict").json()["verdict"]) == (503, "HOLD")


def test_the_target_is_asked_at_most_twice_a_second(monkeypatch):
    waits = []
    clock = SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append)
    monkeypatch.setattr("tui_eval.operations.monitor.deployed.time", clock)
    readings = SharedReadings(lambda: Reading(f"read at {sum(waits):g}"))
    assert [readings.fresh().version for _ in range(3)] == ["read at 0", "read at 0.5", "read at 1"]


@pytest.mark.parametrize("fault", ["died", "database gone"])
def test_a_monitor_that_cannot_be_vouched_for_is_stale(served, fault):
    served.add_round()
    if fault == "died":
        served.store.execute("UPDATE monitors SET started = 0")
    else:
        served.store.path.unlink()
    assert (served.ask("/gate").status_code, served.ask("/verdict").json()["state"]) == (503, "STALE")
    assert "tui_eval_case_passed" not in served.ask("/metrics").text


def test_nothing_that_was_said_is_served(served):
    served.add_failure()
    assert not any("salary" in served.ask(path).text for path in ("/metrics", "/verdict", "/gate"))
    assert served.ask("/results.db").status_code == 404


@pytest.mark.parametrize(
    ("text", "host"), [("9464", "127.0.0.1"), (":9464", "127.0.0.1"), ("[::1]:9464", "::1"), ("a:9464", "a")]
)
def test_an_address_is_loopback_unless_it_names_a_host(text, host):
    assert read_address(text) == (host, 9464)


@pytest.mark.parametrize("text", ["", "localhost", "70000", "0", "http://a:1"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(UsageError, match="--listen cannot use"):
        read_address(text)


def test_a_port_that_is_taken_is_a_usage_error(served):
    with (
        pytest.raises(UsageError, match="already in use"),
        listening(served.address, served.store.path, 1, Reading),
    ):
        pass


def test_the_command_serves_its_rounds_and_closes_the_gate_on_a_failure(project, agent):
    port = free_port()

    def gate():
        with suppress(httpx.HTTPError):
            answer = httpx.post(f"http://127.0.0.1:{port}/gate", json={}, trust_env=False)
            return answer.status_code, answer.json()["state"]
        return None

    project.cases({"query": "q", "expects": {"answer": {"contains": "Fine"}}})
    project.spawn("monitor", "--every", "1s", "--listen", port, "--max-cost", 5)
    wait_until(lambda: gate() == (200, "HEALTHY"))
    agent["q"] = reply("Broken.")
    wait_until(lambda: gate() == (503, "FAILING"))


def promtool(*arguments, given=None):
    command = [installed("prometheus", "promtool"), *arguments]
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_promtool_accepts_the_metrics_and_the_rules(served):
    served.add_failure()
    promtool("check", "metrics", given=served.ask("/metrics").content)
    promtool("check", "rules", RULES)


@pytest.mark.parametrize(
    ("series", "firing"),
    [
        ({'up{job="tui-eval"}': 1, 'tui_eval_state{state="HEALTHY"}': 1}, None),
        ({'up{job="tui-eval"}': 1, 'tui_eval_state{state="DOWN"}': 1}, "AgentDown"),
        ({'up{job="tui-eval"}': 1, 'tui_eval_state{state="DEGRADED"}': 1}, "AgentDegraded"),
        ({'up{job="tui-eval"}': 1, 'tui_eval_state{state="STALE"}': 1}, "MonitorStale"),
        ({'up{job="tui-eval"}': 0}, "MonitorGone"),
        ({'up{job="another"}': 1}, "MonitorGone"),
    ],
)
def test_each_rule_fires_for_its_state(tmp_path, series, firing):
    expected = [{"labels": f'{{alertname="{firing}"}}', "value": 1}] if firing else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x40"} for name, value in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "35m", "exp_samples": expected}],
    }
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yaml")


def test_a_real_prometheus_scrapes_the_monitor_and_alerts(served, tmp_path):
    served.add_failure()
    job = {"job_name": "tui-eval", "static_configs": [{"targets": [f"127.0.0.1:{served.address.port}"]}]}
    often = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config = tmp_path / "prometheus.yaml"
    config.write_text(json.dumps({"global": often, "rule_files": [str(RULES)], "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={address}",
    ]

    def labels_of(query):
        with suppress(httpx.HTTPError):
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False)
            return [each["metric"] for each in answer.raise_for_status().json()["data"]["result"]]
        return []

    with subprocess.Popen(
        [installed("prometheus", "prometheus"), *flags], stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_until(lambda: labels_of('ALERTS{alertname="AgentFailing", alertstate="firing"}'))
            (broken,) = labels_of("tui_eval_incident_case")
            assert (broken["case"], broken["tool"], labels_of("forged")) == (ODD_NAME, ODD_NAME, [])
        finally:
            process.kill()
