from xml.etree import ElementTree

import pytest

from tests.support.gateway import said, used
from tests.support.server import FAILING, Raw
from tui_eval.model.result import CaseInfo
from tui_eval.store import runs

PASSES = {"query": "q", "expects": {"tools": {"mode": "none"}}}
FAILS = {"query": "q", "expects": {"tools": ["search"]}}
JUDGED = {"query": "q", "judge": {}}
HOSTILE = '\x1b[2J \x00 \ufffe\uffff ]]> <script>"&amp; 炉次'
SHOWN = r'\x1b[2J \x00 \ufffe\uffff ]]> <script>"&amp; 炉次'
# A stand-in for Jenkins' junit-10.xsd: the attributes that it allows, of the elements that we write.
XUNIT_ATTRIBUTES = {
    "testsuites": {"name", "time", "tests", "failures", "errors"},
    "testsuite": {"name", "time", "tests", "failures", "errors", "skipped", "timestamp"},
    "properties": set(),
    "property": {"name", "value"},
    "testcase": {"name", "time", "classname"},
    "failure": {"type", "message"},
    "error": {"type", "message"},
    "skipped": {"type", "message"},
    "system-out": set(),
}


def junit(project):
    """Also checks the totals, and that it is green exactly when the run ships."""
    root = ElementTree.fromstring(project.cli("report", "--format", "junit").out.encode())
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    found = {total: len(root.findall(f".//{tag}")) for total, tag in tags.items()}
    (suite,) = root
    assert {total: int(suite.get(total)) for total in tags} == found
    assert all(root.get(total) == suite.get(total) for total in ("tests", "failures", "errors"))
    for element in root.iter():
        assert set(element.attrib) <= XUNIT_ATTRIBUTES[element.tag], element.tag
    assert (found["failures"] + found["errors"] == 0) == (project.report().report["verdict"] == "SHIP")
    return root


def marks(project):
    return {
        test.get("name"): " ".join(filter(None, [test[0].tag, test[0].get("type")])) if len(test) else "green"
        for test in junit(project).iter("testcase")
    }


def test_fail_is_a_failure_and_no_verdict_is_an_error(project, gateway, judges):
    gateway.script["down"] = Raw("no", 500)
    judges["/b/"] = Raw("no", 400)
    project.run(PASSES, FAILS, PASSES | {"query": "down"}, JUDGED)
    assert marks(project) == {
        "c1": "green",
        "c2": "failure FAIL",
        "c3": "error ERROR",
        "c4": "error JUDGE_ERROR",
    }
    assert "Blame: agent" in junit(project).find(".//failure").text


def test_a_warning_is_red_until_it_is_reviewed(project, gateway, judges):
    judges["/b/"] = FAILING
    project.run(JUDGED)
    assert marks(project) == {"c1": "failure WARN"}
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "Fine")
    assert marks(project) == {"c1": "green"}


def test_an_unfinished_case_is_an_error(project, gateway):
    project.run(PASSES)
    with project.store() as store:
        spec = runs.resolve(store, "latest").spec
        runs.create(store, spec, [runs.NewCase(CaseInfo(id="queued"), "{}")])
    assert marks(project) == {"queued": "error unfinished"}


def test_a_wrong_version_is_red(project, gateway, server):
    versions = iter(["1.0"])
    server.routes["/version"] = lambda request: {"version": next(versions, "2.0")}
    project.config["targets"]["agent"]["version"] = {"url": "/version"}
    project.run(PASSES, flags=["--expect-version", "1.0"])
    assert marks(project) == {"version": "error HOLD", "c1": "green"}


def test_a_missing_shard_is_red(project, gateway):
    project.run(PASSES, PASSES, flags=["--shard", "1/2"])
    project.cli("export", "latest", "one.db")
    project.cli("merge", "one.db")
    assert marks(project) == {"shards": "error HOLD", "scope": "skipped", "c1": "green"}


@pytest.mark.parametrize(
    ("needed", "expected"),
    [
        pytest.param(0.5, {"c2": "skipped"}, id="excused"),
        pytest.param(0.9, {"c2": "failure FAIL", "P2 pass rate": "failure BLOCK"}, id="too-many"),
    ],
)
def test_a_failure_is_excused_only_while_its_gate_holds(project, gateway, needed, expected):
    project.config["gate"] = {"stability": {"P2": {"min_pass_rate": needed}}}
    project.run(PASSES | {"stability": "P2"}, FAILS | {"stability": "P2"})
    assert marks(project) == {"c1": "green", **expected}


def test_a_run_of_only_excused_cases_is_red(project, gateway):
    project.config["gate"] = {"stability": {"P0": {"allow": ["FAIL"]}}}
    project.run(FAILS)
    assert marks(project) == {"evidence": "error HOLD", "c1": "skipped"}


def test_the_scope_is_shown(project, gateway):
    project.run(PASSES, FAILS, FAILS, flags=["--case", "c1"])
    root = junit(project)
    assert root.get("name") == "tui-eval: SHIP (1 of 3 cases)"
    assert root.find(".//skipped").get("message") == "1 of 3 cases; 2 cases left out"


def test_hostile_text_stays_text(project, gateway):
    gateway.script["q"] = [*used(HOSTILE), said(HOSTILE + "x" * 100_000)]
    project.run(FAILS | {"id": HOSTILE})
    [test] = junit(project).iter("testcase")
    assert test.get("name") == SHOWN
    assert f"Answer: {SHOWN}" in test[0].text
    assert len(test[0].text) < 5_000


def test_a_pass_says_that_its_write_was_held_back(project, gateway):
    project.run(
        {"input": {"turns": [{"user": "q", "expects": {"max_tools": 0}}, {"user": "yes", "writes": True}]}}
    )
    assert "held back" in junit(project).findtext(".//testcase/system-out", "")
