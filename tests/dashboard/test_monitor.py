"""The monitor's dashboard, over rounds that the real loop plays against a stand-in for the agent."""

import time

import psutil
import pytest
from msgspec.structs import replace

from tests.dashboard.terminal import Terminal
from tests.support.server import Raw, in_turn
from tests.support.transcripts import call, reply
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.watch import MonitorRequest, Watch
from tui_eval.operations.run import RunRequest
from tui_eval.store import monitors

FINE = reply("Fine.")
WRONG = reply("Wrong.")


class Monitored:
    """A monitor in this process, which plays a round when it is told to."""

    def __init__(self, project, server):
        self.version = "1.4.0"
        server.routes["/version"] = lambda _: {"version": self.version}
        project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
        project.cases(*({"query": each, "expects": {"answer": {"contains": "Fine"}}} for each in "abc"))
        project.write("tui-eval.yaml", project.config)
        location = Location.of(project.root)
        self.store = location.store(create=True)
        self.watch = Watch(location, self.store, MonitorRequest(RunRequest(), every=300))

    def play(self, rounds=1):
        for _ in range(rounds):
            self.watch.play_round()


@pytest.fixture
def monitored(project, server, agent):
    made = Monitored(project, server)
    with made.store:
        yield made


def test_a_bad_deploy_the_rollback_and_the_recovery(dashboard, monitored, agent, monkeypatch):
    monitored.play(2)
    screen = dashboard(monitor=True, size=(80, 24))
    rings = []
    monkeypatch.setattr(screen.app, "bell", lambda: rings.append(1))
    screen.shows("✓ HEALTHY Nothing to do: 3 of 3 cases passed", "last round", "next in", "0 blips")

    monitored.version = "1.5.0"
    agent["b"] = WRONG
    monitored.play()
    screen.shows("✗ FAILING Roll back 1.5.0 → 1.4.0", "Incident open", "▾1.5.0", "> c2 ✓ ✓│✗")
    assert len(rings) == 1

    monitored.version = "1.4.0"
    del agent["b"]
    monitored.play()
    screen.shows("DEGRADED Keep watching", "1 of 2 clean rounds")
    monitored.play()
    screen.shows("✓ HEALTHY", "no open incident", "> c2 ✓ ✓│✗│✓ ✓")


def test_no_rollback_is_advised_for_a_version_that_had_passed(dashboard, monitored, agent):
    monitored.play()
    monitored.version = "1.5.0"
    monitored.play()
    agent["b"] = WRONG
    monitored.play()
    dashboard(monitor=True).shows("✗ FAILING", "Investigate now")


def test_no_rollback_is_advised_for_a_case_that_was_edited(dashboard, monitored, project):
    monitored.play()
    monitored.version = "1.5.0"
    project.cases({"query": "a", "expects": {"answer": {"contains": "Splendid"}}})
    monitored.play()
    dashboard(monitor=True).shows("✗ FAILING", "Investigate now")


def test_a_monitor_that_starts_after_the_deploy_rolls_back_to_the_last_run_that_shipped(
    dashboard, monitored, project, agent
):
    project.run()
    monitored.version = "1.5.0"
    agent["b"] = WRONG
    monitored.play()
    dashboard(monitor=True).shows("Roll back 1.5.0 → 1.4.0")


def test_an_outage_leads_with_target_down(dashboard, monitored, agent):
    agent |= dict.fromkeys("abc", Raw("down", 500))
    monitored.play()
    dashboard(monitor=True).shows("✗ DOWN", "TARGET DOWN. Check agent now", "Outage open")


def test_a_case_that_is_withheld_for_a_write_stays_first_and_says_why(dashboard, monitored, project, agent):
    project.config["tools"] = {"delete_order": {"effect": "write"}}
    project.write("tui-eval.yaml", project.config)
    agent |= {"a": WRONG, "c": reply("Fine.", call("delete_order"))}
    monitored.play(2)
    dashboard(monitor=True).shows("changed data without being asked", "> c3 ✗ ✗ not sent, since it wrote")


def test_a_blip_is_counted_and_marked(dashboard, monitored, agent):
    agent["c"] = in_turn(WRONG, FINE)
    monitored.play(2)
    dashboard(monitor=True).shows("✓ HEALTHY", "1 blip", "> c3 ○ ✓")


def test_enter_opens_that_case_in_that_round_and_o_the_round(dashboard, monitored, agent):
    agent["b"] = WRONG
    monitored.play()
    del agent["b"]
    monitored.play()
    screen = dashboard(monitor=True).press("left", "enter").shows("› c2", "Wrong.")
    screen.press("escape", "o").shows("Root causes").press("escape").shows("Cases by round")
    screen.press("escape", "enter").shows("› c2", "✓ PASS")


def test_a_change_of_state_is_told_over_an_open_case(dashboard, monitored, agent):
    monitored.play()
    screen = dashboard(monitor=True).press("enter").shows("› c1")
    agent["b"] = WRONG
    monitored.play()
    screen.shows("› c1", "The monitor is now FAILING")
    assert "The monitor is now FAILING" in screen.press("2").text
    screen.press("L").shows("✗ FAILING")
    screen.press("enter").shows("Summary").wait_until(lambda: "The monitor is now" not in screen.text)


def test_a_round_whose_run_is_gone_keeps_its_outcomes(dashboard, monitored, agent):
    agent["b"] = WRONG
    monitored.play(2)
    screen = dashboard(monitor=True).press("left", "enter").shows("› c2")
    monitored.store.execute("DELETE FROM runs WHERE key = 1")
    screen.shows("Cases by round", "> c2 ✗ ✗").press("enter").shows("no longer stored")


def test_silence_turns_it_stale_with_no_change_of_data(dashboard, monitored, monkeypatch):
    monitored.play()
    screen = dashboard(monitor=True).shows("✓ HEALTHY")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 601)
    screen.shows("STALE", "no round has finished within two intervals", "late")


def test_watch_shows_the_monitor_until_a_later_run_follows_its_end(monitored, project):
    monitored.play()
    project.run()
    assert project.cli("watch").out.startswith("HEALTHY Nothing to do")
    assert "SHIP" in project.cli("watch", "latest").out
    monitors.save(monitored.store, replace(monitored.watch.monitor, stopped_at=time.time()))
    assert "SHIP" in project.cli("watch").out


def test_a_filtered_run_does_not_bring_back_a_verdict_from_before_the_monitor(monitored, project):
    project.run()
    monitored.play()
    monitors.save(monitored.store, replace(monitored.watch.monitor, stopped_at=time.time()))
    project.cli("run", "--case", "c1")
    assert project.cli("watch").out.startswith("STALE")


def test_a_recovered_case_keeps_the_place_of_its_worst_round(dashboard, monitored, agent):
    agent["c"] = WRONG
    monitored.play()
    agent |= dict.fromkeys("abc", Raw("down", 500))
    monitored.play()
    agent.clear()
    monitored.play()
    dashboard(monitor=True).shows("2 incidents will close after two clean rounds", "> c3 ✗ ! ✓")


def test_a_run_s_dashboard_does_not_follow_the_rounds(dashboard, monitored, project, agent):
    project.run()
    screen = dashboard().shows("✓ SHIP")
    agent["b"] = WRONG
    monitored.play()
    screen.press("L").shows("This is the latest run", "✓ SHIP")


def test_a_second_terminal_turns_stale_when_the_monitor_dies(project, agent):
    project.cases({"query": "a"})
    project.write("tui-eval.yaml", project.config)
    with Terminal(project.root, "monitor") as first:
        first.wait_for("HEALTHY")
        with Terminal(project.root, "watch") as second:
            second.wait_for("HEALTHY")
            (loop,) = psutil.Process(first.process.pid).children()
            loop.kill()
            second.wait_for("the monitor has died")
        first.wait_for("the monitor has died")
        first.send("q")
        first.wait_for("ended by signal 9")
        assert first.process.wait(30) == 3


def test_quitting_asks_and_stops_the_loop(project, agent):
    project.cases({"query": "a"})
    project.write("tui-eval.yaml", project.config)
    with Terminal(project.root, "monitor") as terminal:
        terminal.wait_for("HEALTHY")
        terminal.send("q")
        terminal.wait_for("Stop monitoring?")
        terminal.send("y")
        terminal.wait_for("Stopped.")
        assert terminal.process.wait(30) == 130
    assert "the monitor has stopped" in project.cli("watch").out


def test_the_end_of_the_bake_time_gives_the_verdict(project, agent):
    project.cases({"query": "a", "expects": {"answer": {"contains": "Splendid"}}})
    project.write("tui-eval.yaml", project.config)
    with Terminal(project.root, "monitor", "--every", "1s", "--for", "2s") as terminal:
        terminal.wait_for("BLOCK: a failure was confirmed")
        assert terminal.process.wait(30) == 1


def test_a_refusal_of_the_loop_is_printed(project, agent):
    project.cases({"query": "a"})
    project.write("tui-eval.yaml", project.config)
    with Terminal(project.root, "monitor", "--case", "nothing-like-it") as terminal:
        terminal.wait_for("nothing-like-it")
        assert terminal.process.wait(30) == 2
