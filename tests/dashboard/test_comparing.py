from tests.support.server import WEAK


def test_the_comparison_leads_into_a_cases_diff(dashboard, demo):
    screen = (
        dashboard(demo)
        .press("C")
        .shows("Worse over", "subject.version 1.4.0 → 1.5.0", "pass_rate", "Regressed")
    )
    while "PASS" not in screen.selected:
        screen.press("j")
    screen.press("enter").shows("Outcome ✓ PASS != ✗ FAIL")


def test_the_diff_of_a_list_that_grew_shows_the_new_items(dashboard, demo):
    screen = dashboard(demo).open_case("plan-today-furnace-3").press("5")
    screen.shows("heats 5 items → 7 items", 'heats[5] absent → {"heat": "H6"')


def test_disagreement_is_shown_by_metric(dashboard, demo):
    dashboard(demo).press("J").shows("erp_answer_v1", "faithfulness")


def test_a_review_can_carry_grades(dashboard, project, agent, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run({"query": "q", "judge": {}})
    screen = dashboard(size=(80, 24)).press("v", "f").type("made up").press("tab", "tab", "b", "x", "enter")
    screen.shows("Grade every metric", "boundaryCompliance", "Record").press(
        "backspace", "p", "g", "g", "enter"
    ).shows("run ✗ BLOCK")
    project.cli("calibrate", "set.jsonl", "--add-reviews", "latest")
    assert '"faithfulness": "BAD", "correctness": "PARTIAL"' in (project.root / "set.jsonl").read_text()
