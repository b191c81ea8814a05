"""Re-judging, reviewing and running again."""

import pytest
import yaml

from tests.support.gateway import said
from tests.support.server import GARBAGE, PASSING, WEAK, Raw

JUDGED = {"query": "q", "judge": {}}
pytestmark = pytest.mark.usefixtures("gateway")


def test_one_case_is_rejudged_at_once_and_several_after_an_estimate(
    dashboard, project, gateway, judges, server
):
    judges["/b/"] = GARBAGE
    project.run(JUDGED, JUDGED, JUDGED)
    judges["/b/"] = PASSING
    screen = dashboard().shows("! HOLD", "3 JUDGE_ERROR")
    screen.press("r").shows("1 PASS")
    assert "c1" in screen.selected
    screen.press("g", "space", "space", "r").shows("Re-judge 2 cases?").shows(
        "4 judge calls", "About $0.1820"
    )
    assert len(server.to("/a/")) == 4
    screen.press("y").shows("✓ SHIP").press("enter", "4", "G").shows("first", "re-judged")
    assert (gateway.asked, len(server.to("/a/")), project.report().report["verdict"]) == (
        ["q"] * 3,
        6,
        "SHIP",
    )


def test_a_review_is_recorded_and_moves_to_the_next(dashboard, project, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run(JUDGED, JUDGED)
    screen = dashboard().shows("! HOLD").press("enter", "v").shows("Review c1")
    screen.press("p", "o", "f", "p", "q", "tab").type("someone").press("enter").shows(
        "Review c2", "c1 is now PASS"
    )
    review = project.report().report["cases"][0]["history"][-1]
    assert (review["outcome"], review["reason"], review["author"]) == ("PASS", "ofpq", "someone")
    screen.press("f").type("wrong").press("enter").shows("run ✗ BLOCK").shows("FAIL someone")


def test_a_review_takes_the_marked_case_and_not_the_one_below_it(dashboard, project, judges):
    project.run(JUDGED, JUDGED)
    dashboard().press("space", "v").shows("Review c1")


def test_a_failed_check_is_not_overruled_and_a_rerun_keeps_it(dashboard, project, gateway, judges):
    project.run({**JUDGED, "expects": {"answer": {"contains": "Right"}}})
    screen = dashboard().press("enter")
    screen.press("r").shows("c1 cannot be re-judged").press("v").shows("c1 cannot be reviewed").press(
        "escape"
    )
    gateway.script["q"] = [said("Right.")]
    screen.press("R").shows("Run c1 again?").press("n")
    assert not screen.app.children_started
    screen.press("R").shows("Run c1 again?").press("y").shows("[flaky]")
    screen.shows("run ✗ BLOCK", "Answer ▎Fine.").press("a").shows("Answer ▎Right.")
    assert gateway.asked == ["q", "q"]


def test_a_case_is_promoted_to_a_scenario_unless_it_has_no_trace(dashboard, project, gateway):
    gateway.script["down"] = Raw("", 403)
    project.run({"query": "q", "expects": {"tools": ["x"]}}, {"query": "down"})
    screen = (
        dashboard(size=(200, 50))
        .press("P")
        .shows("Wrote the scenario", "scenarios/regressions/c1-regression.yaml")
    )
    screen.press("j", "enter", "P").shows("c2 has no trace")
    (written,) = (project.root / "scenarios" / "regressions").iterdir()
    assert yaml.safe_load(written.read_bytes())["input"]["turns"][0]["user"] == "q"
