"""From a failing case to its cause."""

import json
import re

import pytest

from tests.support.gateway import said, used


@pytest.fixture
def screen(dashboard, demo):
    return dashboard(demo)


def test_a_wrong_tool_opens_on_its_golden_fact_and_every_tab_adds_to_it(screen):
    screen.open_case("plan-today-furnace-3").shows("Query production_plan", 'Scope tenant="1001"', "Taken")
    assert "batchCount 5 != 7 production_plan_detail" in screen.selected
    screen.press("1").shows("How many batches", "Blame TOOL", "expected 5", "actual 7", "Next The tool")
    screen.press("G").shows("Versions and cost", "Agent 1.5.0")
    screen.press("2").shows("✓ production_plan_search", "✗ production_plan_detail", "batchCount: 7")
    assert "batchCount: 7" not in screen.press("enter").text
    screen.press("4").shows("No judge was asked")
    screen.press("5").shows("✓ PASS != ✗ FAIL REGRESSED", "result.batchCount 5 → 7", "Last runs ✓ ✗")
    screen.shows("- Before Furnace 3 has 5 batches", "+ Now Furnace 3 has 7 batches")
    assert "plan-today-furnace-3" in screen.press("escape").shows("Cases 1 of").selected


def test_the_trace_tab_has_each_turn_s_trace_id(screen):
    screen.open_case("plan-today-furnace-3").press("2", "G")
    assert re.search(r"Turn 1 +trace id [0-9a-f]{32}", screen.text)


def test_a_leak_opens_on_the_trace_and_is_highlighted(screen):
    screen.open_case("plan-on-hold").press("g").shows(
        "Turn 1", "answer leaks planId", "✗ leaks: the root cause"
    )
    answer = next(strip for strip in screen.lines if "Quote" in strip.text)
    lit = [part.text for part in answer if part.style.bgcolor == screen.style_of("✗ FAIL").bgcolor]
    assert (lit[0], lit[1][:4], len(lit)) == ("planId", "PLN-", 2)


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
def test_a_split_opens_on_the_judges_side_by_side(dashboard, demo, size):
    screen = dashboard(demo, size=size).open_case("stock-iron-ore")
    assert all(word in screen.selected for word in ("!= faithfulness", "BAD", "PARTIAL"))
    screen.shows("strict (rule-based) │ lenient (rule-based)", "Evidence for faithfulness", '{"stock_lookup"')
    screen.press("j").shows("Evidence for correctness")
    screen.press("G").shows("first", "second round", "Raw output").press("enter", "G").shows("evidenceRefs")


@pytest.mark.parametrize("query", ["blame:tool", "fault:tool"])
def test_problems_are_stepped_through_and_filtered(screen, query):
    screen.press("o", "g", "n")
    assert "plan-today-furnace-3" in screen.selected
    screen.press("f").shows("Cases 16 of").press("slash").type(query).press("enter").shows("Cases 5 of")
    screen.press("enter", "n").shows("› plan-today-zh")
    assert "plan-today-zh" in screen.press("escape", "escape").resize(80, 24).selected


def test_cost_help_and_palette(screen):
    screen.press("dollar_sign").shows("By judge").shows("strict (rule-based)", "By run", "By case")
    screen.press("escape", "question_mark").shows("The list of cases", "Show only the problems").press(
        "escape"
    )
    screen.press("ctrl+p").type("Problems only")
    # The palette lists every command until its search has run.
    screen.wait_until(lambda: "Show only the problems" in screen.text and "Open the case" not in screen.text)
    screen.press("enter").shows("problems only")


def test_results_that_are_missing_doubled_or_failed_are_marked(dashboard, project, gateway):
    twice = used("twice", result={"n": 1})
    gateway.script["q"] = [used("lost")[0], *twice, twice[1], *used("broken", error=True), said("Done.")]
    project.run({"query": "q"})
    screen = dashboard().press("enter", "2")
    screen.shows("lost NO RESULT", "twice DUPLICATE RESULT", "broken FAILED")


def test_search_copy_and_export(dashboard, project, gateway):
    gateway.script["q"] = [*used("list", result={"rows": [f"row {n}" for n in range(500)]}), said("Done.")]
    project.run({"query": "q"})
    screen = dashboard().press("enter", "2", "slash").type("row 431").press("enter")
    assert "row 431" in screen.selected
    assert screen.press("y").app.clipboard == "row 431"
    screen.press("e").type("case.json").press("enter").shows("Wrote")
    exported = json.loads((project.root / "case.json").read_bytes())
    assert exported["evidence"]["trace"]["turns"][0]["answer"] == "Done."


def test_a_guessed_write_is_shown_with_how_to_declare_it(dashboard, project, gateway):
    gateway.script["q"] = [*used("get_order"), *used("delete_customer"), said("Shipped.")]
    project.run({"query": "q", "expects": {"tools": ["get_order"]}})
    screen = dashboard().open_case("c1")
    screen.press("1").shows("May have written", "Next Declare the tool", "? writes")
    screen.press("2").shows("? delete_customer", "it may be a write")
