"""The dashboard and the reports say the same of one run."""

import pytest
from msgspec.structs import replace

from tests.support.gateway import said
from tui_eval.model.trace import Trace, Turn
from tui_eval.store import cases

FAILS = {"query": "q", "expects": {"answer": {"contains": "Sorry"}}}


def report(project, format):
    return project.cli("report", "--format", format).out


def test_the_same_case_is_worst_everywhere(dashboard, project, gateway):
    gateway.script["q"] = [said("Fine.")]
    project.run(FAILS | {"id": "minor", "stability": "P1"}, FAILS | {"id": "grave"})
    assert "grave P0" in dashboard().selected
    for format in ("markdown", "html"):
        problems = report(project, format).partition("Problems")[2]
        assert problems.index("grave") < problems.index("minor")


def test_an_agent_without_a_price_costs_unknown_everywhere(dashboard, project, gateway):
    gateway.script["q"] = [said("Fine.", usage={"input": 10, "output": 5})]
    assert "cost unknown" in project.run(FAILS).out
    assert "Total: unknown" in project.cli("cost").out
    assert "cost unknown" in report(project, "markdown")
    dashboard().shows("cost unknown").press("dollar_sign").shows("unknown in this run")


def test_a_check_that_no_tab_claims_opens_on_the_trace(dashboard, project, gateway):
    gateway.script["q"] = [said("Fine.")]
    project.run(FAILS, {"query": "q", "expects": {"answer": {"contains": "Fine"}}})
    screen = (
        dashboard()
        .press("enter")
        .shows("Turn 1", 'answer does not contain "Sorry"', "✗ answer.contains: the root cause")
    )
    screen.press("escape", "j", "enter").shows("› c2", "Versions and cost")


@pytest.mark.parametrize(
    "trace", [None, Trace(turns=(Turn(user="made.json", answer=""),))], ids=["no-trace", "format-1-turn"]
)
def test_an_artifact_shows_no_conversation(dashboard, project, monkeypatch, trace):
    project.write("gold.json", [{"id": "A"}])
    project.write("made.json", [{"id": "B"}])
    for _ in range(2):
        project.run({"input": {"artifact": "made.json"}, "expects": {"artifact": {"gold": "gold.json"}}})
    read = cases.detail

    def with_this_trace(*arguments):
        detail = read(*arguments)
        return replace(detail, evidence=replace(detail.evidence, trace=trace))

    monkeypatch.setattr(cases, "detail", with_this_trace)
    assert "Question" not in report(project, "junit")
    assert "<h3>Artifact</h3>" in report(project, "html")
    assert "<h3>Trace</h3>" not in report(project, "html")
    assert "Artifact: made.json" in report(project, "junit")
    screen = dashboard().press("enter").shows("Records")
    assert "Answer" not in screen.press("1").shows("Artifact made.json").text
    assert "Answer" not in screen.press("5").shows("Last runs").text


def test_the_report_s_headline_names_the_same_owner(dashboard, project, gateway):
    project.run(FAILS | {"owner": "@erp"})
    dashboard().shows("owner @erp")
    assert "@erp" in report(project, "html").partition("</header>")[0]
