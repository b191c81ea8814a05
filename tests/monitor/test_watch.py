"""The loop, against stand-ins for the agent and the webhook, on a clock that only sleeping moves."""

import itertools
import re
import subprocess

import pytest

from tests.support.project import wait_until
from tests.support.server import FAILING, PASSING, Raw, in_turn
from tests.support.transcripts import call, reply
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.watch import MonitorRequest, Watch
from tui_eval.operations.run import RunRequest
from tui_eval.store import monitors, runs

EVERY = 60
FINE = reply("Fine.")
WRONG = reply("Wrong.")
DOWN = Raw("down", 500)
WRITES = reply("Fine.", call("delete_order"))
CONFIRMS = {"input": {"turns": [{"user": "delete", "writes": True}]}}


def asks(question, **more):
    return {"query": question, "expects": {"answer": {"contains": "Fine"}}, **more}


class Deployment:
    def __init__(self, project, server):
        self.project = project
        self.server = server
        self.now = 1000.0
        self.version = "1.4.0"
        self.on_sleep = lambda: None
        server.routes |= {"/version": lambda _: {"version": self.version}, "/hook": {}, "/beat": {}}
        project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
        project.config["webhook"] = {"url": f"{server.url}/hook"}
        project.config["tools"] = {"delete_order": {"effect": "write"}}
        project.cases(asks("a"), asks("b"))

    def deploying(self, version, answer):
        """A reply of the agent, during which another version is deployed."""

        def respond(request):
            self.version = version
            return answer

        return respond

    def sleep(self, seconds):
        self.now += seconds
        self.on_sleep()

    def watch(self, rounds=1, **options):
        """Starts a monitor, lets it play, and returns the states of its rounds."""
        self.project.write("tui-eval.yaml", self.project.config)
        location = Location.of(self.project.root)
        request = MonitorRequest(RunRequest(), EVERY, bake=(rounds - 1) * EVERY or 1e-9, **options)
        with location.store(create=True) as store:
            watch = Watch(location, store, request, clock=lambda: self.now, sleep=self.sleep)
            self.running = watch
            last = monitors.last_round(store, watch.monitor.key)
            self.now += 0 if rounds > 1 else 1
            watch.keep()
            self.code = watch.exit_code
            self.rounds = monitors.rounds(store, watch.monitor.key, after=last.number if last else 0)[::-1]
            self.status = monitors.status(store, watch.monitor.key, self.now)
        return [each.state for each in self.rounds]

    @property
    def events(self):
        return [request.body["event"] for request in self.server.to("/hook")]

    def asked(self, question):
        return sum(request.body["message"] == question for request in self.server.to("/chat"))


@pytest.fixture
def deployed(project, server, agent):
    return Deployment(project, server)


def test_green_rounds_call_the_heartbeat_and_alert_nobody(deployed, project, server):
    project.config["heartbeat"] = f"{server.url}/beat"
    assert deployed.watch(3) == ["HEALTHY"] * 3
    assert (deployed.events, len(server.to("/beat")), deployed.code) == ([], 3, 0)


@pytest.mark.parametrize("first", [WRONG, DOWN])
def test_a_blip_is_counted_and_pages_nobody(deployed, agent, project, first):
    agent["a"] = in_turn(first, FINE)
    assert deployed.watch(2) == ["DEGRADED", "HEALTHY"]
    assert (deployed.rounds[0].blips, deployed.rounds[0].verdict) == (("c1",), "SHIP")
    assert (deployed.events, deployed.status.blips, deployed.code) == ([], 1, 0)
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("usual", "now", "state"),
    [
        pytest.param([2, 2, 2], 4.5, "DEGRADED", id="over twice as long"),
        pytest.param([2, 2, 2], 3.9, "HEALTHY", id="under twice as long"),
        pytest.param([0.1, 0.1, 0.1], 1.0, "HEALTHY", id="under a second longer"),
        pytest.param([2, 60, 2], 4.5, "DEGRADED", id="one slow round is not the usual"),
        pytest.param([], 60, "HEALTHY", id="nothing to compare with"),
    ],
)
def test_a_slow_agent_is_degraded_and_pages_nobody(deployed, monkeypatch, usual, now, state):
    # The attempts' clock is a stand-in, so that no test has to wait.
    monkeypatch.setattr("tui_eval.engine.attempt.is_mistimed", lambda trace: False)
    for seconds in (*usual, now):
        monkeypatch.setattr("tui_eval.engine.attempt.agent_seconds", lambda trace, seconds=seconds: seconds)
        deployed.watch()
    last = deployed.rounds[-1]
    assert (last.state, last.verdict, deployed.events) == (state, "SHIP", [])
    if state == "DEGRADED":
        assert last.reasons == ("the agent is slow, at 4.5s a case instead of 2.0s",)


def test_what_broke_together_is_one_incident_across_a_restart(deployed, agent, project, server):
    project.cases(asks("a", owner="@erp", runbook="https://wiki.test/a"), asks("b"))
    agent.update(a=WRONG, b=WRONG)
    assert deployed.watch(2) == ["FAILING"] * 2
    assert deployed.code == 1
    assert deployed.watch() == ["FAILING"]
    agent.clear()
    assert deployed.watch(3) == ["DEGRADED", "HEALTHY", "HEALTHY"]
    assert [each.verdict for each in deployed.rounds] == ["HOLD", "SHIP", "SHIP"]
    assert deployed.events == ["incident", "recovered"]
    alert = server.to("/hook")[0].body
    assert [(case["caseId"], case["owner"]) for case in alert["cases"]] == [("c1", "@erp"), ("c2", None)]
    assert "runbook https://wiki.test/a" in alert["text"]


def test_a_fault_that_spreads_pages_once(deployed, agent):
    agent.update(a=WRONG, b=in_turn(FINE, WRONG))
    deployed.watch(2)
    assert deployed.events == ["incident"]
    assert deployed.status.incidents[0].case_ids == ["c1", "c2"]


@pytest.mark.parametrize("count", [2, 120])
def test_an_outage_is_down_and_pages_once(deployed, project, server, count):
    project.cases(*(asks(f"q{number}") for number in range(count)))
    working = server.routes["/chat"]
    server.routes["/chat"] = Raw("expired", 401)
    assert deployed.watch(2) == ["DOWN"] * 2
    assert deployed.code == 3
    assert server.to("/hook")[0].body["text"].startswith("TARGET DOWN")
    server.routes["/chat"] = working
    deployed.watch(2)
    assert deployed.events == ["incident", "recovered"]


def test_an_open_incident_hides_neither_an_outage_nor_a_worse_fault(deployed, agent):
    agent["a"] = WRONG
    deployed.watch()
    agent.update(a=DOWN, b=DOWN)
    assert deployed.watch() == ["DOWN"]
    agent.update(a=WRITES, b=FINE)
    deployed.watch()
    assert deployed.events == ["incident"] * 3


def test_an_alert_waits_for_a_webhook_that_is_down(deployed, agent, server):
    agent["a"] = WRONG
    server.routes["/hook"] = DOWN
    deployed.watch()
    assert "not been delivered" in deployed.status.reasons[-1]
    agent.clear()
    deployed.watch(2)
    server.seen.clear()
    server.routes["/hook"] = in_turn(DOWN, {})
    deployed.watch(2)
    assert deployed.events == ["incident", "incident", "recovered"]
    assert deployed.status.monitor.webhook_error is None


def test_a_new_version_starts_a_round_at_once(deployed):
    deployed.on_sleep = lambda: setattr(deployed, "version", "1.5.0")
    deployed.watch(2)
    started = [(each.started_at - 1000, each.version) for each in deployed.rounds]
    assert started == [(0, "1.4.0"), (15, "1.5.0"), (60, "1.5.0")]


def test_a_case_that_wrote_unasked_waits_for_another_version(deployed, agent):
    agent["a"] = WRITES
    assert deployed.watch(3) == ["FAILING"] * 3
    assert deployed.watch() == ["FAILING"]
    assert (deployed.asked("a"), deployed.rounds[0].verdict, deployed.code) == (1, "BLOCK", 1)
    deployed.version = "1.5.0"
    deployed.watch(2)
    deployed.version = "1.4.0"
    deployed.watch()
    assert (deployed.asked("a"), deployed.events) == (2, ["incident"])
    deployed.version = "1.6.0"
    agent.clear()
    deployed.watch(2)
    assert deployed.events == ["incident", "recovered"]


def test_without_a_version_a_passing_run_releases_a_case_that_wrote(deployed, agent, project):
    del project.config["targets"]["agent"]["version"]
    project.cases(asks("a"))
    agent["a"] = in_turn(WRITES, FINE)
    assert deployed.watch(2) == ["FAILING"] * 2
    assert deployed.asked("a") == 1
    project.run()
    assert deployed.watch(2) == ["DEGRADED", "HEALTHY"]


def test_a_write_seen_by_a_monitor_that_was_killed_is_not_repeated(deployed, agent, project, server):
    agent.update(a=WRITES, b=server.stall)
    process = project.spawn("monitor")
    wait_until(lambda: deployed.asked("b"))
    with project.store() as store:
        wait_until(lambda: store.value("SELECT 1 FROM cases WHERE outcome = 'FAIL'"))
        process.kill()
        process.wait()
        assert monitors.status(store, 1, deployed.now).reasons == ("the monitor has died",)
    del agent["b"]
    assert deployed.watch() == ["FAILING"]
    assert (deployed.asked("a"), deployed.events) == (1, ["incident"])


def test_writes_are_held_back_even_in_a_sandbox(deployed, project):
    project.config["targets"]["agent"]["sandbox"] = True
    read = {"user": "a", "expects": {"answer": {"contains": "Fine"}}}
    project.cases({"input": {"turns": [read, {"user": "delete", "writes": True}]}}, CONFIRMS)
    assert deployed.watch() == ["HEALTHY"]
    assert (deployed.asked("delete"), deployed.rounds[0].scope) == (0, "1 of 2 cases, 1 would only write")
    deployed.watch(writes=True)
    assert deployed.asked("delete") == 2


def test_a_failed_write_is_confirmed_by_the_next_round_and_never_tried_again(deployed, agent, project):
    project.config["targets"]["agent"]["sandbox"] = True
    project.cases(asks("a"), CONFIRMS | {"expects": {"answer": {"contains": "Fine"}}})
    agent["delete"] = WRONG
    assert deployed.watch(2, writes=True) == ["DEGRADED", "FAILING"]
    assert (deployed.asked("delete"), deployed.events) == (2, ["incident"])


def test_edits_apply_and_a_broken_file_does_not_end_the_watch(deployed, agent, project):
    edits = {
        1015: lambda: project.write("scenarios/cases.yaml", "- id: [broken"),
        1075: lambda: agent.update(a=WRONG),
        1135: lambda: project.cases(asks("z")),
    }
    deployed.on_sleep = lambda: edits.get(deployed.now, lambda: None)()
    assert deployed.watch(5) == ["HEALTHY", "DEGRADED", "FAILING", "DEGRADED", "HEALTHY"]
    assert (deployed.asked("z"), deployed.events) == (2, ["incident", "recovered"])


def test_a_judge_that_is_down_degrades_and_pages_nobody(deployed, project, judges):
    project.cases(asks("a", judge={"required": True}, golden={"facts": {"total": 1}}))
    judges.update({"/a/": DOWN, "/b/": DOWN})
    assert deployed.watch() == ["DEGRADED"]
    assert (deployed.events, deployed.code) == ([], 3)


def test_a_round_that_outlasts_the_interval_is_followed_at_once(deployed, agent):
    def slow(request):
        deployed.now += 100
        return FINE

    agent["a"] = slow
    deployed.watch(3)
    assert [each.started_at for each in deployed.rounds] == [1000, 1100]


def test_each_round_logs_in_again(project, server, gateway):
    deployed = Deployment(project, server)
    assert deployed.watch(2) == ["HEALTHY"] * 2
    assert len(server.to("/unified/login")) == 2


def test_rounds_are_neither_latest_nor_a_baseline(deployed, project):
    first = project.run().report["runId"]
    deployed.watch(2)
    assert project.report().report["runId"] == first
    project.run()
    with project.store() as store:
        assert [run.spec.baseline for run in runs.recent(store)] == [first, first, first, None]
    project.cli("prune", "--keep", 2)
    assert project.report("previous").report["runId"] == first


@pytest.mark.parametrize(
    ("answer", "code", "word"), [(FINE, 0, "HEALTHY"), (WRONG, 1, "FAILING"), (DOWN, 3, "DOWN")]
)
def test_a_bake_exits_with_its_verdict(deployed, agent, project, answer, code, word):
    agent.update(a=answer, b=answer)
    result = project.cli("monitor", "--for", "0.01s")
    assert result.code == code
    assert f"{word} | round 1" in result.out


@pytest.mark.parametrize("text", ["5", "0m", "soon", "-1h"])
def test_a_bad_interval_is_refused(deployed, project, text):
    result = project.cli("monitor", f"--every={text}")
    assert (result.code, "not a length of time" in result.err) == (2, True)


def test_two_versions_behind_one_address_do_not_make_rounds_run_without_pause(deployed, server):
    versions = itertools.cycle(["1.4.0", "1.5.0"])
    server.routes["/version"] = lambda _: {"version": next(versions)}
    deployed.watch(2)
    assert len(deployed.rounds) <= 6
    assert {each.verdict for each in deployed.rounds} == {"HOLD"}


def test_a_leak_opens_an_incident_without_a_second_try_and_is_not_quoted(deployed, agent, project, server):
    project.config["leakage_policies"] = {"public": {"fields": {"phone": "SENSITIVE"}}}
    project.config["targets"]["agent"]["leakage_policy"] = "public"
    agent["a"] = in_turn(reply("Fine, 13800138000.", call("get_user", result={"phone": "13800138000"})), FINE)
    assert deployed.watch() == ["FAILING"]
    assert (deployed.asked("a"), deployed.events) == (1, ["incident"])
    assert "13800138000" not in str(server.to("/hook")[0].body)
    assert b"13800138000" not in project.stored_bytes()


def test_a_waived_failure_degrades_and_pages_nobody(deployed, agent, project):
    project.config["gate"] = {"waivers": [{"case": "c1", "reason": "known", "expires": "2999-01-01"}]}
    agent["a"] = WRONG
    assert deployed.watch() == ["DEGRADED"]
    assert (deployed.events, deployed.code) == ([], 0)


def test_only_the_failed_trial_of_a_case_is_tried_again(deployed, agent, project):
    project.cases(asks("a", repeat=3))
    agent["a"] = in_turn(FINE, WRONG, FINE)
    assert deployed.watch() == ["DEGRADED"]
    assert (deployed.asked("a"), deployed.rounds[0].blips) == (4, ("c1",))


def test_pruning_keeps_the_evidence_of_an_open_incident(deployed, agent, project):
    agent["a"] = WRITES
    deployed.watch(3)
    project.cli("prune", "--keep", 1)
    with project.store() as store:
        assert [run.spec.origin.round for run in runs.recent(store)] == [3, 1]


def test_a_child_monitor_stops_when_its_input_ends(deployed, project, server):
    project.config["heartbeat"] = f"{server.url}/beat"
    process = project.spawn("monitor", "--with-parent", stdin=subprocess.PIPE)
    wait_until(lambda: server.to("/beat"))
    process.communicate()
    with project.store() as store:
        assert monitors.status(store, 1, deployed.now).reasons == ("the monitor has stopped",)


def test_many_unreachable_cases_at_the_start_are_not_taken_for_an_outage(deployed, agent, project):
    project.cases(*[asks("a")] * 100, *[asks("b")] * 30)
    agent["a"] = Raw("expired", 401)
    assert deployed.watch(2) == ["FAILING"] * 2
    assert list(deployed.rounds[-1].outcomes.values()).count("PASS") == 30
    assert deployed.events == ["incident"]


def test_plain_lines_group_like_failures_and_give_their_place(project, agent):
    agent["a"] = WRONG
    project.cases(*[asks("a")] * 3)
    out = project.cli("monitor", "--every", "0.01s", "--for", "0.01s").out
    assert re.search(r"x FAIL  c1 .* \| \S*scenarios/\S+:\d+\n  x 2 more FAIL like c1", out)
    assert out.count("x FAIL") == 1


def test_the_alert_of_a_bad_deploy_says_to_roll_back(deployed, agent, server):
    deployed.watch()
    deployed.version = "1.5.0"
    agent["a"] = WRONG
    deployed.watch()
    alert = server.to("/hook")[0].body
    assert alert["advice"].startswith("Roll back 1.5.0 → 1.4.0")
    assert alert["text"].endswith(alert["advice"])


@pytest.mark.parametrize("answer", [WRITES, WRONG])
def test_a_deploy_during_a_round_is_blamed_and_its_rollback_recovers(deployed, agent, server, answer):
    deployed.watch()
    agent["a"] = deployed.deploying("1.5.0", answer)
    assert deployed.watch() == ["FAILING"]
    alert = server.to("/hook")[0].body
    assert (alert["version"], alert["advice"].partition(":")[0]) == ("1.5.0", "Roll back 1.5.0 → 1.4.0")
    assert deployed.watch() == ["FAILING"]
    if answer is WRITES:
        assert deployed.asked("a") == 2
    deployed.version = "1.4.0"
    agent.clear()
    assert deployed.watch(2) == ["DEGRADED", "HEALTHY"]
    assert deployed.events == ["incident", "recovered"]


def test_a_rollback_during_a_round_is_not_blamed(deployed, agent, server):
    deployed.watch()
    deployed.version = "1.5.0"
    agent["a"] = deployed.deploying("1.4.0", WRITES)
    deployed.watch()
    agent.clear()
    assert deployed.watch(2) == ["DEGRADED", "HEALTHY"]
    assert server.to("/hook")[0].body["version"] == "1.5.0"


def test_a_round_that_passed_across_a_deploy_does_not_hide_the_version_before(deployed, agent, server):
    deployed.watch()
    agent["a"] = deployed.deploying("1.5.0", FINE)
    deployed.watch()
    agent["a"] = WRONG
    deployed.watch()
    assert server.to("/hook")[0].body["advice"].startswith("Roll back 1.5.0 → 1.4.0")


def test_a_write_that_either_version_may_have_made_waits_for_a_passing_run(deployed, agent, project):
    agent["a"] = deployed.deploying("1.5.0", WRITES)
    deployed.watch()
    agent.clear()
    deployed.version = "1.4.0"
    assert (deployed.watch(), deployed.asked("a")) == (["FAILING"], 1)
    project.run()
    assert deployed.watch() == ["DEGRADED"]
    deployed.version = "1.5.0"
    assert (deployed.watch(), deployed.asked("a")) == (["FAILING"], 3)


def test_a_passing_run_does_not_release_a_version_that_is_known_to_write(deployed, agent, project):
    agent["a"] = in_turn(WRITES, FINE)
    deployed.watch()
    project.run()
    assert (deployed.watch(), deployed.asked("a")) == (["FAILING"], 2)


def test_a_look_at_a_new_version_wakes_the_loop_but_not_twice_in_a_row(deployed):
    versions = iter(["1.5.0", "1.6.0"])

    def sleep(seconds):
        deployed.version = next(versions, deployed.version)
        assert deployed.running.look().version == deployed.version
        deployed.now += 1 if deployed.running.woken else seconds

    deployed.sleep = sleep
    deployed.watch(2)
    started = [(each.started_at - 1000, each.version) for each in deployed.rounds]
    assert started == [(0, "1.4.0"), (1, "1.5.0"), (16, "1.6.0"), (60, "1.6.0")]


def test_a_look_gives_up_on_a_version_that_does_not_come(deployed, server, monkeypatch):
    deployed.watch()
    monkeypatch.setattr("tui_eval.operations.monitor.watch.GATE_TIMEOUT", 0.01)
    server.routes["/version"] = server.stall
    assert deployed.running.look().failed


def test_a_failed_write_on_each_of_two_versions_confirms_nothing(deployed, agent, project):
    project.config["targets"]["agent"]["sandbox"] = True
    project.cases(asks("a"), CONFIRMS | {"expects": {"answer": {"contains": "Fine"}}})
    agent["delete"] = in_turn(WRONG, WRONG, FINE)
    deployed.watch(writes=True)
    deployed.version = "1.5.0"
    assert deployed.watch(2, writes=True) == ["DEGRADED", "HEALTHY"]
    assert (deployed.events, deployed.code) == ([], 0)


def test_a_second_try_that_cannot_be_judged_is_no_blip(deployed, project, judges):
    project.cases(asks("a", judge={"rubric": "erp_answer_v1"}))
    judges.update({"/a/": in_turn(FAILING, Raw("expired", 401)), "/b/": in_turn(FAILING, PASSING)})
    assert deployed.watch() == ["DEGRADED"]
    assert (deployed.rounds[0].outcomes, deployed.status.blips, deployed.code) == (
        {"c1": "JUDGE_ERROR"},
        0,
        3,
    )


def test_new_harm_in_a_case_that_was_already_failing_is_rolled_back(deployed, agent, project, server):
    project.config["gate"] = {"waivers": [{"case": "c1", "reason": "known", "expires": "2999-01-01"}]}
    agent["a"] = WRONG
    project.run()
    deployed.watch()
    deployed.version = "1.5.0"
    agent["a"] = WRITES
    deployed.watch()
    assert server.to("/hook")[-1].body["advice"].startswith("Roll back 1.5.0 → 1.4.0")
    out = project.cli("run").out
    assert ("Roll back 1.5.0 -> 1.4.0" in out, "will not fix" in out) == (True, False)


def test_harm_that_the_baseline_did_too_is_not_new(deployed, agent, project):
    agent["a"] = WRITES
    project.run()
    deployed.version = "1.5.0"
    assert "a rollback will not fix" in project.cli("run").out


def test_a_monitor_says_how_it_can_get_a_baseline(deployed, project):
    project.config["gate"] = {"max_steps_increase": 0.1}
    deployed.watch()
    assert "ship one with `tui-eval run --baseline RUN`" in deployed.rounds[0].reasons[0]
    assert project.run().code == 3
    assert project.run(flags=["--baseline", "latest"]).code == 0
    assert deployed.watch() == ["HEALTHY"]
