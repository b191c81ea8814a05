"""Where an open case starts, and what it says of its blame."""

from tests.verdict.test_blame import LISTED, STATED, run, turn


def test_the_trace_opens_at_the_first_wrong_step_and_not_at_a_retried_call(dashboard, project):
    retried = turn("Found.", ("search", {}, "Error: not found"), ("search", {"again": True}, {}))
    run(project, retried + turn("Done.", ("plan", {"furnace": 4}, {})), expects=STATED)

    screen = dashboard().press("enter").shows("first wrong step")

    assert "plan first wrong step" in screen.selected


def test_the_summary_says_what_would_settle_an_unsure_blame(dashboard, project):
    run(project, turn("Sorry.", ("plan", {}, "Error: no")), expects=LISTED)

    screen = dashboard().press("enter", "1")

    screen.shows("TOOL? (plan)", "low confidence", "at turn 1, call 1", "whether it refused or broke")
