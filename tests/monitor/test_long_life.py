"""What lets a monitor run for long: kept grades, the day's cost limit, and thinning."""

import time
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.support.server import FAILING, PASSING, Raw, in_turn
from tests.support.transcripts import call, reply
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.watch import MonitorRequest, Watch
from tui_eval.operations.run import RunRequest
from tui_eval.operations.selection import Selection
from tui_eval.store import monitors, runs, thinning

PLAIN = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
JUDGED = PLAIN | {"judge": {"rubric": "erp_answer_v1"}}


@pytest.fixture
def play(project):
    """Starts the monitor afresh, plays some rounds, and returns the last of them."""

    def play(rounds=1, **asked):
        project.write("tui-eval.yaml", project.config)
        location = Location.of(project.root)
        with location.store(create=True) as store:
            store.execute("UPDATE monitors SET started = 0")  # As if the last process had died.
            watch = Watch(location, store, MonitorRequest(RunRequest(**asked), every=300))
            for _ in range(rounds):
                watch.play_round()
            return monitors.last_round(store, watch.monitor.key)

    return play


@pytest.fixture
def few_kept(monkeypatch):
    monkeypatch.setattr(thinning, "ROUNDS_WITH_EVIDENCE", 2)


def judge_requests(server):
    return len(server.to("/a/")), len(server.to("/b/"))


def now():
    return datetime.now(UTC).isoformat()


@pytest.mark.parametrize(
    ("answer", "result", "judged"),
    [
        pytest.param("Fine.", lambda n: {"tons": 5}, 1, id="the same"),
        pytest.param("Fine.", lambda n: {"tons": 5, "requestId": f"r{n}", "at": now()}, 1, id="bookkeeping"),
        pytest.param("Fine {n}.", lambda n: {"tons": 5}, 3, id="another answer"),
        pytest.param("Fine.", lambda n: {"tons": n}, 3, id="other data"),
        pytest.param("Fine.", lambda n: {"orderId": f"o{n}"}, 3, id="a business id"),
        pytest.param("Fine.", lambda n: {"due": f"2020-01-01T0{n}:00:00Z"}, 3, id="a business time"),
        pytest.param("Fine at 10:00.", lambda n: {"at": now()}, 3, id="an answer that tells the time"),
        pytest.param("Fine: r0.", lambda n: {"requestId": f"r{n}"}, 2, id="an id that was quoted"),
    ],
)
def test_judges_are_asked_only_about_what_has_changed(
    project, agent, judges, server, play, answer, result, judged
):
    numbers = count()

    def respond(request):
        n = next(numbers)
        return reply(answer.format(n=n), call("search", result=result(n), call_id=f"call-{n}"))

    agent["q"] = respond
    project.cases(JUDGED)
    assert (play(3).verdict, judge_requests(server)) == ("SHIP", (judged, judged))


def test_a_failing_grade_is_kept_until_the_judge_changes(project, agent, judges, play):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.cases(JUDGED)
    assert play().state == "FAILING"
    judges |= {"/a/": PASSING, "/b/": PASSING}
    assert play().state == "FAILING"
    project.config["judges"]["a"]["model"] = "another"
    assert play().outcomes == {"c1": "PASS"}


def test_one_wrong_grading_is_a_blip(project, agent, judges, server, play):
    judges |= {"/a/": in_turn(FAILING, PASSING), "/b/": in_turn(FAILING, PASSING)}
    project.cases(JUDGED)
    assert play().blips == ("c1",)
    assert (play(2).state, judge_requests(server)) == ("HEALTHY", (2, 2))


def test_an_answer_that_keeps_failing_is_graded_twice_and_no_more(
    project, agent, judges, server, play, few_kept
):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.cases(JUDGED)
    assert (play(5).state, judge_requests(server)) == ("FAILING", (2, 2))


def test_a_rejudge_of_an_incidents_run_counts_in_later_rounds(project, agent, judges, play, monkeypatch):
    monkeypatch.setattr("tui_eval.engine.kept_grades.ROUNDS_WITH_EVIDENCE", 2)
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.cases(JUDGED)
    incident = play()
    play(3)
    judges |= {"/a/": PASSING, "/b/": PASSING}
    project.cli("rejudge", incident.run_id)
    assert play(4).state == "HEALTHY"


def test_a_rejudge_that_fails_is_not_undone_by_the_pass_before_it(project, agent, judges, play):
    project.cases(JUDGED)
    passed = play()
    play()
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.cli("rejudge", passed.run_id)
    assert play().state == "FAILING"


@pytest.mark.parametrize(
    ("grade", "verdict", "state"), [(FAILING, "pass", "HEALTHY"), (PASSING, "fail", "FAILING")]
)
def test_a_review_holds_while_the_answer_is_the_same(
    project, agent, judges, play, few_kept, grade, verdict, state
):
    judges |= {"/a/": grade, "/b/": grade}
    project.cases(JUDGED)
    judged = play()
    project.cli("review", judged.run_id, "c1", "--verdict", verdict, "--reason", "read it")
    later = play(4)
    assert later.state == state
    assert "read it" in project.cli("report", later.run_id).out
    agent["q"] = reply("Fine, in other words.")
    assert play().outcomes == judged.outcomes


def test_a_review_that_fails_a_blip_does_not_fail_its_second_answer(project, agent, judges, play):
    judges |= {"/a/": in_turn(FAILING, PASSING), "/b/": in_turn(FAILING, PASSING)}
    agent["q"] = in_turn(reply("Fine, but false."), reply("Fine."))
    project.cases(JUDGED)
    project.cli("review", play().run_id, "c1", "--verdict", "fail", "--reason", "read it")
    assert play().state == "HEALTHY"


def test_only_the_judge_that_was_down_is_asked_again(project, agent, judges, server, play):
    judges["/b/"] = Raw("down", 500)
    project.cases(JUDGED)
    assert play().state == "DEGRADED"
    judges["/b/"] = PASSING
    assert (play().state, len(server.to("/a/"))) == ("HEALTHY", 1)


def test_grades_outlive_the_round_that_paid_for_them(project, agent, judges, server, play, few_kept):
    project.cases(JUDGED)
    assert (play(5).verdict, judge_requests(server)) == ("SHIP", (1, 1))


def test_past_the_days_limit_checks_go_on_and_no_judge_is_paid(
    project, agent, judges, server, play, few_kept, monkeypatch
):
    project.cases(JUDGED)
    steady = play(4, max_cost=0.01)
    assert (steady.state, steady.outcomes) == ("DEGRADED", {"c1": "PASS"})
    assert "cost limit" in steady.reasons[-1]

    agent["q"] = reply("Fine, in other words.")
    changed = play(max_cost=0.01)
    assert (changed.state, changed.verdict, judge_requests(server)) == ("DEGRADED", "HOLD", (1, 1))

    agent["q"] = reply("Broken.")
    assert play(max_cost=0.01).state == "FAILING"

    agent["q"] = reply("Fine, the next day.")
    monkeypatch.setattr(thinning, "_today", lambda: time.strftime("%F", time.gmtime(time.time() + 86_400)))
    assert (play(max_cost=0.01).outcomes, judge_requests(server)) == ({"c1": "PASS"}, (2, 2))


def test_thinning_keeps_outcomes_and_the_evidence_that_is_needed(project, agent, play, few_kept):
    own_run = project.run(PLAIN).report["runId"]
    dropped = play()
    reviewed = play()
    project.cli("review", reviewed.run_id, "c1", "--verdict", "pass", "--reason", "read it")
    baseline = play()
    later_run = project.run(flags=["--baseline", baseline.run_id]).report["runId"]
    agent["q"] = reply("Broken.")
    incident = play()
    agent["q"] = reply("Fine.")
    play(4)
    recent = [play().run_id, play().run_id]
    with project.store() as store:
        kept = {run.id for run in runs.recent(store)}
        outcomes = [each.outcomes["c1"] for each in reversed(monitors.rounds(store, 1))]
    assert kept == {own_run, later_run, reviewed.run_id, baseline.run_id, incident.run_id, *recent}
    assert outcomes == ["PASS"] * 3 + ["FAIL"] + ["PASS"] * 6
    assert project.report(incident.run_id).outcomes == {"c1": "FAIL"}
    assert (
        "round 1 of a monitor, and its evidence has been dropped" in project.cli("report", dropped.run_id).err
    )


def test_another_monitors_rounds_are_left_alone(project, agent, play, few_kept):
    project.cases(PLAIN, PLAIN)
    other = play(selection=Selection(cases=["c1"]))
    play(4)
    assert project.report(other.run_id).outcomes == {"c1": "PASS"}
