"""Deciding without pressing anything, and steering a run that another process started."""

import threading

import pytest

from tests.support.gateway import said
from tests.support.project import wait_until
from tests.support.server import Raw

GOOD, BAD = {"query": "good"}, {"query": "bad", "expects": {"answer": {"contains": "Sorry"}}}


@pytest.fixture
def live(project, gateway):
    """A run whose first case has failed and whose second waits for `release`."""
    release = threading.Event()
    gateway.script["slow"] = lambda request: release.wait(60) and [said("Fine.")]
    project.cases(BAD, {"query": "slow"}, GOOD)
    process = project.spawn("run", "--concurrency", 1)
    wait_until(lambda: "slow" in gateway.asked)
    yield process, release
    release.set()


@pytest.mark.parametrize("size", [(120, 32), (80, 24)])
def test_the_first_screen_says_whether_to_ship_and_why(dashboard, demo, size):
    screen = dashboard(demo, size=size)
    screen.shows(
        "✗ BLOCK", "Roll back 1.5.0 → 1.4.0: another tenant's data is exposed", "TOOL (stock_lookup)"
    )
    screen.shows("14 FAIL", "1 WARN", "1 ERROR", "$0.", "? Help")
    assert "tenant-foreign-material P0 ✗ FAIL" in screen.selected


def test_failures_with_one_cause_are_grouped(dashboard, project, gateway):
    gateway.script["down"] = Raw("", 403)
    project.run(GOOD, {"query": "down"}, BAD, {"query": "down"})
    screen = dashboard().shows("Root causes 2", "✗ 1 case", "! 2 cases")
    screen.press("tab", "j", "enter").shows("Cases 2 of 4", "c2 P0 ! ERROR", "c4 P0 ! ERROR")


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_known_failure_rules_out_a_rollback_only_if_another_build_had_it(
    dashboard, project, gateway, server, version
):
    project.config["targets"]["agent"]["version"] = {"url": "/version"}
    server.routes["/version"] = {"version": "1"}
    project.run(GOOD, BAD)
    server.routes["/version"] = {"version": version}
    project.run()
    screen = dashboard(size=(80, 24)).shows("1 did not pass before either", "vs 1 (not shipped)")
    assert "regressed" not in screen.text.lower()
    assert ("a rollback will not fix" in screen.text) == (version == "2")


def test_a_recheck_says_what_it_is_and_nothing_of_a_rollback(dashboard, project, gateway):
    project.run(GOOD, BAD)
    project.cli("recheck")
    assert "rollback" not in dashboard().shows("recheck of agent", "1 did not pass before").text


def test_a_block_by_a_rule_is_not_blamed_on_a_case_that_only_holds(dashboard, project, gateway):
    project.config["gate"] = {"stability": {"P2": {"min_pass_rate": 0.9}}}
    gateway.script["down"] = Raw("", 403)
    assert project.run({"query": "down"}, {**BAD, "stability": "P2"}).code == 1
    screen = dashboard(size=(80, 24)).shows(
        "✗ BLOCK Do not ship: 0.0% of P2 cases passed", "1 case could not run"
    )
    assert "credentials" not in screen.line("BLOCK")


def test_a_waiver_is_named_and_can_be_read_on_a_narrow_screen(dashboard, project, gateway):
    waiver = {"case": "c2", "reason": "fixed in the next release", "expires": "2999-01-01"}
    project.config["gate"] = {"waivers": [waiver]}
    project.run(GOOD, BAD)
    screen = dashboard(size=(80, 24)).shows("✓ SHIP", "c2 is waived", "F all rules", "[allowed]")
    screen.press("F").shows(waiver["reason"])


def test_the_banner_and_the_figures_agree_on_latency(dashboard, demo):
    screen = dashboard(demo)
    banner = screen.line("p95").split()[-1]
    figure = screen.press("F").shows("p95 latency").line("p95 latency").split()[-2]
    assert banner == figure


def test_a_run_that_is_pruned_while_open_gives_way_to_the_latest(dashboard, project, gateway):
    first, _, last = (project.run(GOOD).report["runId"] for _ in range(3))
    screen, history = dashboard(run=first).press("enter"), dashboard().press("h", "G")
    project.cli("prune", "--keep", 1)
    screen.shows(f"Run {first} has been deleted", f"run {last}")
    history.press("enter").shows(f"Run {first} has been deleted")


def test_a_live_run_is_watched_paused_and_cancelled(dashboard, live, gateway):
    process, release = live
    screen = (
        dashboard()
        .shows("waiting for agent")
        .shows("● LIVE", "✗ BLOCK", "1/3", "running ● -", "c3 P0 · queued")
    )
    screen.press("enter").shows("› c1", "Answer ▎Fine.").press("1").shows("Root cause").press("escape")
    screen.press("p").shows("PAUSED").press("p").shows("● LIVE")
    screen.press("x", "enter").shows("Cancel the run?").press("y").shows("STOPPING")
    with screen.app.location.store() as store:
        beat = store.value("SELECT heartbeat FROM runners")
        wait_until(lambda: store.value("SELECT heartbeat FROM runners") > beat)
    release.set()
    screen.shows("Stopped: cancelled").shows("c2 P0 ✓ PASS", "c3 P0 · not run")
    assert (process.wait(), gateway.asked) == (1, ["bad", "slow"])


def test_a_dead_runner_is_named_and_its_run_resumed(dashboard, live):
    process, release = live
    screen = dashboard().shows("waiting for agent")
    process.kill()
    screen.shows("RUNNER DIED").shows("The runner died", "c1 P0 ✗ FAIL", "c2 P0 · not run")
    release.set()
    screen.press("p").shows("Resume the run?").press("y").shows("finished just now", "3/3", "2 PASS")


def test_watch_follows_a_new_run_unless_a_case_is_open(dashboard, project, gateway):
    project.run(GOOD)
    screen = dashboard().shows("✓ SHIP")
    second = project.run(BAD).report["runId"]
    screen.shows(f"run {second}").shows("✗ BLOCK", "1 regression since").press("enter")
    third = project.run(GOOD).report["runId"]
    screen.shows("A newer run has started").shows(f"run {second} › c1")
    screen.press("L").shows(f"run {third}", "✓ SHIP")


def test_history_opens_a_run_or_makes_it_the_baseline(dashboard, project, gateway):
    first, second, third = (project.run(case).report["runId"] for case in (GOOD, BAD, BAD))
    screen = dashboard().shows(f"vs baseline {first}", "REGRESSED")
    screen.press("b").shows("Runs 3", "Pass rate 0%").press("j", "b")
    screen.shows(f"run {third}", f"vs baseline {second}", "still failing")
    screen.press("b", "G", "enter").shows(f"run {first}", "✓ SHIP")


def test_a_pass_rate_that_only_waits_for_its_cases_is_not_mentioned(dashboard, project, gateway):
    release = threading.Event()
    gateway.script["slow"] = lambda request: release.wait(60) and [said("Fine.")]
    project.cases({"query": "slow", "risk": "HIGH"})
    project.spawn("run")
    wait_until(lambda: gateway.asked)
    text = dashboard().shows("RUNNING", "1 case unfinished").text
    release.set()
    assert "may still pass" not in text


def test_the_cursor_follows_the_running_case_while_nothing_is_wrong(dashboard, project, gateway):
    release = threading.Event()
    gateway.script["slow"] = lambda request: release.wait(60) and [said("Fine.")]
    project.cases(*[GOOD] * 20, {"query": "slow"})
    project.spawn("run")
    wait_until(lambda: len(gateway.asked) == 21)
    dashboard(size=(80, 24)).shows("20/21", "> c21").press("enter").shows("› c21")
    release.set()
