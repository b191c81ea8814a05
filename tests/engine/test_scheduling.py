import pytest

from tests.support.server import chat, grades
from tests.support.transcripts import reply
from tui_eval.engine.outage import GIVE_UP_AFTER, OutageWatch
from tui_eval.engine.slots import Slots
from tui_eval.model.causes import finding
from tui_eval.store import cases, runners
from tui_eval.store.jobs import Job


def job(phase):
    return Job(**dict.fromkeys(Job._fields, 0) | {"step": phase})


def begin_all(slots, *jobs):
    slots.add(jobs)
    return list(iter(slots.begin_next, None))


@pytest.mark.parametrize(
    ("judges_apart", "claimable"),
    [pytest.param(False, {}, id="shared"), pytest.param(True, {"attempt": 2}, id="apart")],
)
def test_slow_judges_leave_slots_for_attempts_only_where_judging_is_apart(judges_apart, claimable):
    slots = Slots(2, judges_apart=judges_apart)
    begin_all(slots, job("judge"), job("judge"))
    assert slots.claimable() == claimable


def test_a_job_that_was_claimed_ahead_waits_for_a_slot():
    slots = Slots(32, judges_apart=False)
    assert slots.claimable() == {None: 64}
    begun = begin_all(slots, *[job("attempt")] * 64)
    assert (len(begun), slots.claimable()) == (32, {})
    slots.end(begun[0])
    assert len(begin_all(slots)) == 1


def attempts_before_giving_up(cause, case_count, repeat):
    watch = OutageWatch(case_count, repeat)
    for number in range(1, case_count * repeat + 1):
        if watch.note(finding("agent_runtime", cause, "no answer"), watch.reached):
            return number
    return None


@pytest.mark.parametrize(
    ("cause", "case_count", "repeat", "given_up_at"),
    [
        pytest.param("unreachable", 51, 1, GIVE_UP_AFTER, id="many-left"),
        pytest.param("unreachable", 50, 1, None, id="few-left"),
        pytest.param("unreachable", 30, 5, None, id="few-cases-left-of-many-repeats"),
        pytest.param("timeout", 30, 1, GIVE_UP_AFTER, id="few-left-but-slow"),
        pytest.param("internal_error", 100, 1, None, id="not-the-target"),
    ],
)
def test_an_outage_ends_a_run_unless_the_rest_is_quick_to_try(cause, case_count, repeat, given_up_at):
    assert attempts_before_giving_up(cause, case_count, repeat) == given_up_at


def test_attempts_that_time_out_while_another_gets_through_are_no_outage():
    watch = OutageWatch(100, 1)
    reached_at_start = watch.reached
    watch.note(finding("setup", "internal_error", "it was answered"), reached_at_start)
    timed_out = finding("agent_runtime", "timeout", "no answer")
    assert not any(watch.note(timed_out, reached_at_start) for _ in range(2 * GIVE_UP_AFTER))


def test_grades_of_an_attempt_that_was_lost_are_paid_for_but_not_kept(project, server, agent, judges):
    def answer_once_taken_for_dead(request):
        with project.store() as store, store.writing():
            runners.retire(store, 1, 1)
        return reply("Fine.")

    agent["q"] = answer_once_taken_for_dead
    project.run({"query": "q", "judge": {}})
    agent["q"] = reply("Wrong.")
    judges |= dict.fromkeys(("/a/", "/b/"), chat(grades("BAD", "BAD", "BAD", "BAD")))
    resumed = project.verdict("resume")
    assert resumed.outcomes == {"c1": "FAIL"}
    with project.store() as store:
        assert [each.verdict for each in cases.judge_calls(store, 1)] == ["FAIL", "FAIL"]
    paid = len(server.to("/a/")) + len(server.to("/b/"))
    assert resumed.report["cost"]["judges"] == pytest.approx(paid * 0.0455)
