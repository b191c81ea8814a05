"""Exporting, the mouse, and notices."""

import pytest

pytestmark = pytest.mark.usefixtures("gateway")
PASSES = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
FAILS = {"query": "q", "expects": {"answer": {"contains": "Right"}}}


@pytest.mark.parametrize(
    ("name", "start"), [("r.html", "<!doctype html"), ("r.XML", "<?xml"), ("r.md", "#"), ("r.json", "{")]
)
def test_the_suffix_picks_the_format_of_an_export(dashboard, project, name, start):
    project.run(FAILS)
    dashboard().type_ahead(f"e{name}\r").shows("Wrote the run's report")
    assert (project.root / name).read_text("utf-8").lower().startswith(start)


def test_an_unknown_suffix_writes_nothing_and_keeps_the_name(dashboard, project):
    project.run(FAILS)
    screen = dashboard().press("enter").type_ahead("er.pdf\r").shows("End the name in", "r.pdf")
    screen.type_ahead("\b\b\bhtml\r").shows("Wrote the run's report")
    assert [path.name for path in project.root.glob("r.*")] == ["r.html"]


def test_a_footer_hint_can_be_clicked(dashboard, project):
    project.run(FAILS, PASSES)
    screen = dashboard().click("Open").shows("Summary")
    screen.click("Back").shows("Cases").click("? Help").shows("The list of cases")


def test_so_can_a_hint_for_a_bracket(dashboard, project):
    project.run({"input": {"turns": [{"user": "q"}, {"user": "q"}]}})
    screen = dashboard().press("enter", "2").shows("╭─ Turn 1")
    screen.click("Next turn").shows("╭─ Turn 2")


def test_a_click_on_an_outcome_count_lists_those_cases_and_a_second_lists_all(dashboard, project):
    project.run(FAILS, PASSES, PASSES)
    screen = dashboard().click("2 PASS").shows("2 of 3", "/is:pass")
    screen.click("1 FAIL").shows("1 of 3", "/is:fail")
    screen.click("1 FAIL").wait_until(lambda: "is:fail" not in screen.text)


def test_a_notice_goes_when_the_next_action_starts(dashboard, project):
    project.run(FAILS)
    screen = dashboard().press("r").shows("cannot be re-judged")
    assert "cannot be re-judged" not in screen.press("R").shows("Run c1 again?").press("n").text


def test_skipped_cases_are_listed_with_their_reasons(dashboard, project):
    project.run(PASSES, PASSES | {"skip": "waits for the new index"}, PASSES | {"skip": "retired tool"})
    screen = dashboard(size=(80, 24)).shows("Skipped c2: waits for the new index")
    screen.press("F").shows("c2 waits for the new index", "c3 retired tool")
