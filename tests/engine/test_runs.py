import signal
import sqlite3
import threading

import pytest

from tests.support.gateway import said, used
from tests.support.project import wait_until
from tests.support.server import PASSING, Raw, in_turn
from tui_eval.engine.attempt import idempotency_key
from tui_eval.store import runners, runs

GOOD, BAD = {"query": "good"}, {"query": "bad", "expects": {"tools": ["x"]}}
ONE_BY_ONE = ["--concurrency", 1]
pytestmark = pytest.mark.usefixtures("gateway")


def held(gateway, question):
    """Makes the agent wait with its answer until the returned event is set."""
    release = threading.Event()
    gateway.script[question] = lambda request: release.wait(60) and [said("Fine.")]
    return release


def test_plain_output_names_each_failure_and_ends_with_the_verdict(project):
    result = project.run(GOOD, BAD)
    assert result.code == 1
    assert "x FAIL  c2 [blame: agent] called no tool; expected at least: x" in result.out
    assert result.out.splitlines()[-1] == "BLOCK: 1 case failed"


def test_a_filtered_run_shows_its_scope(project):
    project.write("scenarios/more.yaml", {"id": "more", **BAD})
    project.cases({**GOOD, "tags": "smoke", "layer": "L3"}, BAD)
    for flags in (
        ["--tag", "smoke"],
        ["--layer", "l3"],
        ["--case", "*1"],
        ["scenarios/cases.yaml", "--case", "c1"],
    ):
        assert project.run(flags=flags).out.splitlines()[-1] == "SHIP (1 of 3 cases)"


def test_selecting_nothing_is_a_usage_error(project, server):
    assert (project.run(GOOD, flags=["--tag", "none"]).code, server.seen) == (2, [])


def test_the_baseline_is_the_last_run_that_shipped(project, gateway):
    case = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
    shipped = project.run(case).report["runId"]
    gateway.script["q"] = [said("Broken.")]
    project.run()
    again = project.run()
    assert (again.report["baseline"], again.case["change"]) == (shipped, "regressed")
    assert project.run(flags=["--baseline", "latest"]).case["change"] == "still failing"


def test_runs_are_listed_and_found(project):
    first, second = project.run(GOOD).report["runId"], project.run(BAD).report["runId"]
    listed = project.cli("runs").out.splitlines()
    assert (second in listed[1], "BLOCK" in listed[1], first in listed[2], "SHIP" in listed[2]) == (True,) * 4
    assert project.report("previous").report["runId"] == project.report(first[:8]).report["runId"] == first
    assert project.cli("report", "nope").code == 2


def test_one_failing_repeat_fails_the_case(project, gateway):
    gateway.script["q"] = in_turn([said("Fine.")], [said("No.")], [said("Fine.")])
    result = project.run({"query": "q", "expects": {"answer": {"contains": "Fine"}}}, flags=["--repeat", 3])
    assert (result.code, result.case["flaky"], len(gateway.asked)) == (1, True, 3)


@pytest.mark.parametrize(("versions", "code", "asked"), [("11", 0, 1), ("22", 3, 0), ("12", 3, 1)])
def test_expect_version(project, gateway, server, versions, code, asked):
    project.config["targets"]["agent"]["version"] = {"url": "/version"}
    server.routes["/version"] = in_turn(*({"version": version} for version in versions))
    assert (project.run(GOOD, flags=["--expect-version", "1"]).code, len(gateway.asked)) == (code, asked)


def test_resume_after_a_kill_repeats_nothing_that_was_paid_for(project, gateway, judges, server):
    judges["/b/"] = lambda request: server.stall() if "second" in str(request.body) else PASSING
    project.cases(*({"query": word, "judge": {}} for word in ("first", "second", "third")))
    process = project.spawn("run", *ONE_BY_ONE)
    wait_until(lambda: len(server.to("/b/")) == 2)
    with project.store() as store:
        wait_until(lambda: store.value("SELECT count(*) FROM judge_calls") == 3)
        process.kill()
        process.wait()
        assert runs.resolve(store, "latest").state == "died"
    project.cases({"query": "edited since"})
    judges["/b/"] = PASSING
    result = project.verdict("resume")
    assert (result.code, gateway.asked, len(server.to("/a/"))) == (0, ["first", "second", "third"], 3)
    assert result.report["cost"]["judges"] == pytest.approx(6 * 0.0455)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_lets_the_request_in_flight_finish(project, gateway, number):
    release = held(gateway, "slow")
    project.cases({"query": "slow"}, GOOD)
    process = project.spawn("run", *ONE_BY_ONE)
    wait_until(lambda: gateway.asked)
    process.send_signal(number)
    assert any("Stopping" in line for line in process.stdout)
    release.set()
    assert process.wait() == 130
    assert project.report().outcomes == {"c1": "PASS", "c2": None}
    assert (project.verdict("resume").code, gateway.asked) == (0, ["slow", "good"])


def test_cancel_reaches_a_running_engine(project, gateway):
    release = held(gateway, "slow")
    project.cases({"query": "slow"}, GOOD)
    process = project.spawn("run", *ONE_BY_ONE)
    wait_until(lambda: gateway.asked)
    with project.store() as store:
        runners.tell(store, 1, "cancel")
        beat = store.value("SELECT heartbeat FROM runners")
        wait_until(lambda: store.value("SELECT heartbeat FROM runners") > beat)
    release.set()
    assert (process.wait(), gateway.asked) == (3, ["slow"])


def test_a_dead_target_stops_the_run_early(project, gateway):
    gateway.script["good"] = Raw("", 403)
    result = project.run(*[GOOD] * 200)
    assert result.code == 3
    assert len(gateway.asked) < 60
    assert "tui-eval resume" in result.out


def test_sensitive_values_never_reach_the_database(project, gateway):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    gateway.script["q"] = [
        *used("lookup", result={"phone": "555-010-0199", "token": "tok-abcdef"}),
        said("Call 555-010-0199"),
    ]
    result = project.run({"query": "q", "expects": {"equals": {"lookup.result.phone": "555-010-0199"[:3]}}})
    assert result.finding == ("FAIL", "agent", "leak")
    everything = project.stored_bytes().decode(errors="replace") + result.out + str(result.report)
    assert "555-010-0199" not in everything
    assert "tok-abcdef" not in everything


def test_the_database_is_private_and_append_only(project):
    project.run(GOOD)
    with project.store() as store, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        assert store.path.stat().st_mode & 0o077 == 0
        store.execute("UPDATE events SET body = '{}'")


def test_a_bug_of_ours_is_an_error_in_one_case(project, monkeypatch):
    monkeypatch.setattr("tui_eval.checks.tool_calls.check_calls", lambda *arguments, **options: 1 / 0)
    assert project.run(GOOD, BAD).outcomes == {"c1": "PASS", "c2": "ERROR"}


def test_idempotency_keys_cannot_collide_across_fields():
    keys = [("r", "ab", "c", 1), ("r", "a", "bc", 1), ("r", "ab", "c", 2), ("s", "ab", "c", 1)]
    assert len({idempotency_key(*parts) for parts in keys * 2}) == 4


def test_a_deploy_during_the_run_holds_it(project, server, agent):
    server.routes["/version"] = in_turn("1.0", "1.1")
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    result = project.run({"query": "q"})
    assert (result.code, "from version 1.0 to 1.1" in result.out) == (3, True)


def test_a_filter_that_matches_nothing_beside_one_that_does_is_named(project, agent):
    result = project.run({"query": "q", "tags": ["smoke"]}, flags=["--tag", "smoke", "--tag", "secuirty"])
    assert (result.code, result.err) == (0, "warning: --tag secuirty matches no case\n")
