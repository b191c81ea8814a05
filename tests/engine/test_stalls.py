"""The runner's stalls are injected: the agent moves the runner's clock on while it answers."""

import threading

import pytest

from tests.support.transcripts import call, reply
from tui_eval import lag
from tui_eval.engine.attempt import CaseAttempt
from tui_eval.engine.stalls import MOST_TRIES

STALLED = ("ERROR", "environment", "runner_stalled")
IN_TIME = {"query": "q", "expects": {"budget": {"latency": 50}}}


@pytest.fixture
def stall(agent, monkeypatch):
    """Call it with the number of requests during which the runner is to lose 100 seconds."""
    monkeypatch.setattr("tui_eval.engine.job.FIRST_BACKOFF", 0.001)
    clock = lag.now
    lost = []
    monkeypatch.setattr(lag, "now", lambda: clock() + sum(lost))

    def during(requests, then=lambda: reply("Fine.")):
        lost_before = len(lost)

        def respond(request):
            if len(lost) - lost_before >= requests:
                return reply("Fine.")
            lost.append(100)
            return then()

        agent["q"] = respond

    return during


def test_a_read_only_case_runs_again_in_a_new_session(project, server, stall):
    project.config["targets"]["agent"]["body"] = {"message": "${message}", "session": "${session}"}
    stall(1)
    assert project.run(IN_TIME).code == 0
    assert len({request.body["session"] for request in server.seen}) == 2


def test_a_runner_that_keeps_stalling_is_named_and_a_recheck_agrees(project, server, stall):
    stall(99)
    assert project.run(IN_TIME).finding == STALLED
    assert project.verdict("recheck").finding == STALLED
    assert len(server.seen) == MOST_TRIES


def test_a_write_is_not_sent_again(project, server, stall):
    project.config["targets"]["agent"]["sandbox"] = True
    stall(1, lambda: reply("Done.", call("create_order")))
    case = {"query": "q", "expects": {"tools": ["create_order"], "budget": {"latency": 50}}}
    assert (project.run(case).finding, len(server.seen)) == (STALLED, 1)


def test_another_failure_stands(project, server, stall):
    stall(1)
    case = {"query": "q", "expects": {"answer": {"contains": "batches"}, "budget": {"latency": 50}}}
    assert (project.run(case).finding, len(server.seen)) == (("FAIL", "agent", "answer_mismatch"), 1)


def test_an_overrun_that_is_there_without_the_stall_stands(project, agent, monkeypatch):
    monkeypatch.setattr("tui_eval.targets.http.Stopwatch", lambda: Timed(seconds=80, stall=20))
    assert project.run(IN_TIME).finding == ("FAIL", "agent", "over_budget")


def test_the_figures_have_the_agents_time_and_not_the_stages(project, agent, monkeypatch):
    monkeypatch.setattr("tui_eval.targets.http.Stopwatch", lambda: Timed(seconds=7, stall=0))
    assert project.run(IN_TIME).report["figures"]["overall"]["p95Seconds"] == 7


def test_a_timeout_in_a_stall_is_tried_again(project, server, stall):
    project.config["targets"]["agent"]["timeout"] = 0.5
    stall(1, server.stall)
    assert project.run({"query": "q"}).code == 0


@pytest.mark.parametrize(
    ("seconds", "stalled", "cut_short"), [(20, 19.7, True), (20, 5, False), (10, 0.2, False)]
)
def test_a_timeout_stands_if_the_target_had_its_time(seconds, stalled, cut_short):
    assert Timed(seconds, stalled).cut_short(10) is cut_short


def test_a_mistimed_case_is_left_out_of_the_figures(project, server, stall):
    stall(1)
    result = project.run({"query": "q"})
    assert (result.code, len(server.seen)) == (0, 1)
    assert result.report["figures"]["overall"]["p95Seconds"] is None


def test_the_p95_gate_neither_ships_nor_blocks_on_a_stall(project, stall):
    project.run({"query": "q"})
    project.config["gate"] = {"max_p95_increase": 0.2}
    stall(99)
    result = project.run()
    assert (result.finding, result.report["verdict"]) == (STALLED, "HOLD")


@pytest.mark.parametrize(("rows", "on_the_loop"), [(1, True), (5000, False)])
def test_only_heavy_evidence_is_masked_off_the_loop(project, agent, monkeypatch, rows, on_the_loop):
    threads = []
    masked = CaseAttempt._masked

    def noting_the_thread(*arguments):
        threads.append(threading.current_thread())
        return masked(*arguments)

    monkeypatch.setattr(CaseAttempt, "_masked", noting_the_thread)
    agent["q"] = reply("Fine.", call("search", result=[{"id": n} for n in range(rows)]))
    assert project.run({"query": "q"}).code == 0
    assert (threads == [threading.main_thread()]) is on_the_loop


class Timed(lag.Stopwatch):
    """A stand-in for a stopwatch, with a fixed reading."""

    def __init__(self, seconds, stall):
        self.seconds = seconds
        self.stall = stall

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        pass
