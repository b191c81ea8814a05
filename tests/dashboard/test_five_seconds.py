"""What the first screen tells somebody on call, and how it keeps that true."""

import re

import pytest

from tests.dashboard.terminal import Terminal
from tests.support.gateway import said, used
from tests.support.server import Raw

GOOD = {"query": "good"}
FRAGILE = {"query": "fragile", "expects": {"answer": {"contains": "Fine"}}}
BAD = {"query": "bad", "expects": {"answer": {"contains": "Sorry"}}}


@pytest.fixture
def deploy(project, gateway, server):
    project.config["targets"]["agent"]["version"] = {"url": "/version"}

    def deploy(version, answer="Fine."):
        server.routes["/version"] = {"version": version}
        gateway.script["fragile"] = [said(answer)]

    deploy("1.4")
    return deploy


@pytest.mark.parametrize("size", [(120, 32), (80, 24)])
def test_a_new_problem_in_a_new_version_calls_for_a_rollback(dashboard, project, deploy, size):
    project.run(GOOD, {**FRAGILE, "owner": "@erp", "runbook": "wiki/erp"})
    deploy("1.5", "No.")
    project.run()
    screen = dashboard(size=size).shows("Roll back 1.5 → 1.4: answer has the wrong wording", "✗ BLOCK")
    screen.shows("1 regression since", "blame: agent 1", "owner @erp", "runbook wiki/erp")
    assert "Roll back 1.5 -> 1.4" in project.cli("watch").out


@pytest.mark.parametrize(
    ("before", "version", "after"),
    [
        pytest.param([GOOD, FRAGILE], "1.4", [GOOD, FRAGILE], id="same-version"),
        pytest.param([GOOD], "1.5", [GOOD, FRAGILE], id="new-case"),
        pytest.param([GOOD, GOOD], "1.5", [GOOD, BAD], id="edited-case"),
        pytest.param([FRAGILE, BAD], "1.5", [FRAGILE, BAD], id="baseline-did-not-ship"),
    ],
)
def test_no_rollback_is_advised_without_evidence_for_it(dashboard, project, deploy, before, version, after):
    project.run(*before)
    deploy(version, "No.")
    project.run(*after)
    assert "Roll back" not in dashboard().shows("✗ BLOCK", "Do not ship: answer has the wrong wording").text


def test_a_broken_tool_is_its_owners_problem(dashboard, project, gateway):
    project.config["tools"] = {"stock": {"effect": "read", "owner": "@tools"}}
    gateway.script["stock"] = [*used("stock", {}, "HTTP 500 Internal Server Error", error=True), said("No.")]
    project.run({"query": "stock", "owner": "@agent", "runbook": "wiki/a", "expects": {"tools": ["stock"]}})
    dashboard().shows("blame: tool 1", "owner @tools", "runbook wiki/a")


def test_an_outage_is_alarming_and_one_lost_case_is_not(dashboard, project, gateway):
    gateway.script["down"] = Raw("", 500)
    assert project.run({"query": "down"}, {"query": "down"}).code == 3
    screen = dashboard(size=(80, 24)).shows("✗ TARGET DOWN Check agent now: target returned an error")
    screen.shows("2 cases got no answer, so the release is on HOLD")
    alarming = screen.style_of("Check agent now").bgcolor
    project.run({"query": "down"}, GOOD)
    assert "TARGET DOWN" not in screen.shows("! HOLD Do not ship yet").text
    project.run(BAD)
    assert screen.shows("✗ BLOCK").style_of("BLOCK").bgcolor == alarming


def test_problems_come_first_until_the_order_is_changed(dashboard, project, gateway):
    gateway.script["down"] = Raw("", 403)
    project.run(GOOD, {"query": "down"}, GOOD, BAD)
    screen = dashboard(size=(80, 24))

    def order():
        return sorted(["c1", "c2", "c3", "c4"], key=lambda case: screen.text.index(f" {case} "))

    assert order() == ["c4", "c2", "c1", "c3"]
    assert "c2" in screen.press("n").selected
    screen.press("o").shows("in file order")
    assert order() == ["c1", "c2", "c3", "c4"]
    assert "c2" in screen.selected
    screen.press("o").shows("worst first")
    assert order() == ["c4", "c2", "c1", "c3"]


def test_a_small_screen_is_filled_with_problems(dashboard, demo):
    assert dashboard(demo, size=(80, 24)).text.count("✗ FAIL") >= 13


def test_the_verdict_shows_its_age(dashboard, project, gateway):
    project.run(GOOD)
    screen = dashboard().shows("finished just now")
    with screen.app.location.store() as store:
        store.execute("UPDATE runs SET finished_at = finished_at - 7300")
    screen.shows("finished 2h ago")


def test_a_deploy_is_noticed_and_one_key_tests_it(dashboard, project, deploy, monkeypatch):
    monkeypatch.setattr("tui_eval.dashboard.version_watch.FIRST_AFTER", 0)
    monkeypatch.setattr("tui_eval.dashboard.version_watch.ASK_EVERY", 0.1)
    project.run(GOOD, FRAGILE)
    screen = dashboard(size=(80, 24)).shows("✓ SHIP Good to ship 1.4")
    deploy("1.5", "No.")
    screen.shows("The target now reports 1.5, but this tested 1.4")
    screen.type_ahead("SS").shows("Roll back 1.5 → 1.4", "finished just now")
    assert "now reports" not in screen.text
    screen.press("h").shows("Runs 2")


def test_a_new_run_keeps_the_filters(dashboard, project, gateway):
    project.cases(GOOD, BAD)
    project.cli("run", "--case", "c1")
    screen = dashboard().press("S").shows("vs baseline", "finished just now", "✓ SHIP")
    screen.shows("Only part of the suite ran")
    assert gateway.asked == ["good", "good"]


def test_a_filtered_run_does_not_replace_a_full_one(dashboard, project, gateway):
    project.run(GOOD, BAD)
    watching = dashboard().shows("✗ BLOCK")
    project.cli("run", "--case", "c1")
    for screen in (watching, dashboard()):
        screen.shows("tests only some of these cases", "✗ BLOCK")
    screen.press("L").shows("✓ SHIP", "1 of 2 cases")
    full = project.run(GOOD, GOOD).report["runId"]
    project.cli("run", "--case", "c1")
    watching.shows(f"run {full}", "2 of 2 cases passed")


def test_nor_does_it_in_plain_lines(project, gateway):
    project.run(GOOD, BAD)
    project.cli("run", "--case", "c1")
    notice, *_, verdict = project.cli("watch").out.splitlines()
    assert "tests only some of these cases" in notice
    assert verdict == "BLOCK: 1 case failed"
    assert project.cli("watch", "latest").out.splitlines()[-1] == "SHIP (1 of 2 cases)"


def test_the_root_cause_that_did_harm_leads_the_commonest(dashboard, project, gateway):
    project.config["tools"] = {"delete_order": {"effect": "write"}}
    gateway.script["writes"] = [*used("delete_order"), said("Fine.")]
    project.run(BAD, BAD, {"query": "writes"})
    text = dashboard().shows("Root causes 2").text
    assert text.index("Wrote without being asked") < text.index("2 cases  Answer has the wrong wording")


def test_a_monitors_round_does_not_replace_a_run(dashboard, project, gateway):
    first = project.run(GOOD, BAD).report["runId"]
    watching = dashboard().shows("✗ BLOCK")
    project.cases(GOOD, GOOD)
    project.cli("monitor", "--for", "0.01s")
    watching.press("L").shows("This is the latest run.", "✗ BLOCK", f"run {first}")


def test_a_change_of_verdict_rings_once_and_sets_the_title(project, gateway):
    project.run(GOOD)
    with Terminal(project.root, "watch") as terminal:
        terminal.wait_for("\x1b]2;SHIP - agent - tui-eval\x07")
        project.run(GOOD)
        terminal.wait_for("vs baseline")
        project.run(BAD)
        terminal.wait_for("\x1b]2;BLOCK - agent - tui-eval\x07\x07")
        assert re.sub(r"\x1b\].*?\x07", "", terminal.output).count("\x07") == 1
        terminal.send("q")
        terminal.read_for(60)
        assert "\x1b[23;2t" in terminal.output


def test_a_target_that_goes_down_during_a_run_is_down(project, gateway):
    gateway.script["down"] = Raw("", 403)
    project.cases(GOOD, *[{"query": "down"}] * 60)
    assert "TARGET DOWN. Check agent now" in project.cli("run", "--concurrency", 1).out
