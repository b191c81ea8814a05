"""The review bar."""

import pytest

from tests.support.gateway import said, used
from tests.support.server import FAILING, WEAK

JUDGED = {"query": "q", "judge": {}}
SMALL = (80, 24)


@pytest.fixture(autouse=True)
def doubtful_judges(gateway, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}


def reviews(project):
    """Each case's last review, or None."""
    last = (case["history"][-1] for case in project.report().report["cases"])
    return [(each["outcome"], each["reason"]) if each.get("author") else None for each in last]


def test_the_whole_conversation_the_facts_and_the_reasons_are_in_view(dashboard, project, gateway):
    gateway.script["Buy two valves"] = [said("That is 84 euros. Shall I order?")]
    gateway.script["Yes, go ahead"] = [*used("get_price", result={"total": 84}), said("Ordered for 84.")]
    turns = [{"user": "Buy two valves"}, {"user": "Yes, go ahead"}]
    project.run({"input": {"turns": turns}, "golden": {"facts": {"total": 84}}, "judge": {}})
    screen = dashboard(size=SMALL).press("v").shows("1 of 1", "Is the answer good enough?", "Golden total=84")
    screen.shows("User ▎Buy two valves", "Answer ▎That is 84 euros. Shall I order?", "User ▎Yes, go ahead")
    screen.press("p").shows("get_price", "Answer ▎Ordered for 84.", "PARTIAL faithfulness", "Reason")


def test_one_key_and_enter_records_and_the_last_reason_is_on_offer(dashboard, project):
    project.run(JUDGED, JUDGED, JUDGED, JUDGED)
    screen = dashboard(size=SMALL).press("v").shows("1 of 4")
    screen.press("p", "enter").shows("2 of 4", "Review c2")
    screen.press("f").type("wrong total").press("enter").shows("3 of 4")
    screen.press("f").shows("Reason wrong total").press("enter").shows("4 of 4")
    screen.press("p", "enter").shows("That was the last case", "c4 is now PASS")
    assert [outcome for outcome, _ in reviews(project)] == ["PASS", "FAIL", "FAIL", "PASS"]
    assert [reason for _, reason in reviews(project)[:3]] == [
        "The answer is acceptable.",
        *["wrong total"] * 2,
    ]
    screen.press("escape").shows("Cases")


def test_up_recalls_the_reasons_of_earlier_runs_and_spares_typed_text(dashboard, project):
    project.run(JUDGED, JUDGED)
    for case, reason in (("c1", "older"), ("c2", "newer")):
        project.cli("review", "latest", case, "--verdict", "pass", "--reason", reason)
    project.run()
    screen = dashboard().press("v", "p", "up").shows("Reason newer").press("up").shows("Reason older")
    screen.press("x", "up", "enter").shows("Review recorded")
    assert reviews(project)[0] == ("PASS", "olderx")


def test_keys_typed_ahead_stay_in_order_and_start_no_command(dashboard, project):
    project.run(JUDGED, JUDGED)
    screen = dashboard().type_ahead("vpquitx\be\rfRetry Please\rpquite extra\r")
    screen.shows("That was the last case", "✗ FAIL c2")
    assert reviews(project) == [("PASS", "quite"), ("FAIL", "Retry Please")]
    assert not screen.app.children_started
    assert not (project.root / "scenarios" / "regressions").exists()


def test_a_reason_typed_before_the_verdict_is_kept_and_decides_nothing(dashboard, project):
    project.run(JUDGED)
    screen = dashboard().type_ahead("vquite far off").shows("There is no verdict yet")
    screen.press("enter").shows("Nothing is recorded yet", "quite far off")
    assert reviews(project) == [None]
    screen.press("f", "enter").shows("c1 is now FAIL")
    assert reviews(project) == [("FAIL", "quite far off")]


def test_typing_at_a_case_that_cannot_be_reviewed_does_nothing(dashboard, project):
    project.run({**JUDGED, "expects": {"answer": {"contains": "Right"}}}, JUDGED)
    screen = dashboard().type_ahead("vpquite Right\r").shows("c1 cannot be reviewed", "1 in the queue")
    screen.press("greater_than_sign").shows("1 of 1", "Review c2")
    assert reviews(project) == [None, None]


def test_a_pasted_reason_keeps_all_its_lines(dashboard, project):
    project.run(JUDGED, JUDGED)
    lines = ["first line", "p", "quit " * 500 + "end"]
    screen = dashboard(size=SMALL).press("v", "f").type("\r".join(lines)).shows("1 of 2")
    screen.press("enter").shows("c1 is now FAIL")
    assert reviews(project) == [("FAIL", "\n".join(lines)), None]
    screen.press("less_than_sign").shows("first line")


def test_escape_takes_back_a_verdict_and_a_skipped_case_comes_round_again(dashboard, project):
    project.run(JUDGED, JUDGED)
    screen = dashboard().press("v", "p", "escape", "enter", "greater_than_sign").shows("2 of 2")
    screen.press("f", "enter").shows("1 of 2", "c2 is now FAIL")
    assert reviews(project)[0] is None


def test_the_queue_is_the_marked_cases(dashboard, project):
    project.run(JUDGED, JUDGED, JUDGED)
    screen = dashboard().press("space", "j", "space", "v").shows("1 of 2", "Review c1")
    screen.press("p", "enter").shows("2 of 2", "Review c3")


def test_a_guessed_write_is_asked_about_as_a_write(dashboard, project, gateway):
    gateway.script["q"] = [*used("get_order"), *used("delete_customer", {"id": 7}), said("Shipped.")]
    project.run({"query": "q", "expects": {"tools": ["get_order"]}})
    screen = dashboard(size=SMALL).press("v")
    screen.shows(
        "may have written harmless?", "Fail: it wrote without being asked", "? delete_customer(id=7)"
    )


def test_a_write_behind_a_failed_answer_is_part_of_the_question(dashboard, project, gateway, judges):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    gateway.script["q"] = [*used("delete_customer"), said("Shipped.")]
    project.run(JUDGED)
    dashboard().press("v").shows("harmless? Is the answer good enough?", "Pass: yes to every question")


def test_an_earlier_failure_is_asked_about_and_shown(dashboard, project, gateway, monkeypatch):
    monkeypatch.setenv("TUI_EVAL_COMMIT", "abc1234")
    gateway.script["q"] = [said("No idea.")]
    failed = project.run({"query": "q", "expects": {"answer": {"contains": "Fine"}}}).report["runId"]
    gateway.script["q"] = [said("Fine.")]
    project.run()
    screen = dashboard(size=SMALL).press("v")
    screen.shows("Can the earlier failure be set aside?", failed, "Answer ▎Fine.", "Answer ▎No idea.")
