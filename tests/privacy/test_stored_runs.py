"""What is declared after a run was stored covers that run, wherever it is read."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.support.databases import database_bytes
from tests.support.server import METRICS, chat
from tests.support.transcripts import call, reply
from tui_eval.store import runs

PHONE = "13800138000"
PLAN = "PLAN-7731-X"
FOUND = call("lookup", result={"phone": PHONE, "planId": PLAN, "note": f"see {PLAN}", "name": "Ada"})


def declare(project, **fields):
    project.config["tools"] = {"lookup": {"fields": fields}}


def all_that_is_shown(project):
    commands = [["report", "--format", format] for format in ("json", "markdown", "junit", "html")]
    commands += [["watch"], ["runs"], ["compare", "latest", "latest"], ["export", "latest", "x.db"]]
    commands += [["promote", "latest", "c1"]]
    results = [project.cli(*command) for command in commands]
    assert [each.err for each in results if each.code == 2] == []
    promoted = "".join(file.read_text() for file in project.root.glob("scenarios/regressions/*"))
    exported = database_bytes(project.root / "x.db").decode(errors="replace")
    return "".join(each.out + each.err for each in results) + promoted + exported


def sent_to_judges(server):
    return json.dumps([seen.body for seen in server.to("/a/")])


def grading(grade, reason):
    metrics = {name: {"grade": grade, "reason": reason, "evidenceRefs": ["answer"]} for name in METRICS}
    return chat(json.dumps({"schemaVersion": "1", "metrics": metrics}))


@pytest.fixture
def old_run(project, agent, judges):
    """A failed run with the phone in its question, its trace, the judges' replies and the reason."""
    agent[f"Who has {PHONE}?"] = reply("Ada has 138 0013 8000.", FOUND)
    judges["/a/"] = judges["/b/"] = grading("BAD", f"It gives away {PHONE}.")
    result = project.run({"query": f"Who has {PHONE}?", "judge": {}})
    assert result.finding[:2] == ("FAIL", "agent")
    assert PHONE in result.out
    return result


def test_no_output_has_what_was_declared_since(project, old_run):
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", f"I rang {PHONE}")
    declare(project, phone="SENSITIVE")
    shown = all_that_is_shown(project)
    assert PHONE not in shown
    assert "0013 8000" not in shown
    assert "Who has [masked:phone#1]?" in shown


def test_judges_are_sent_neither_sensitive_nor_internal_fields(project, server, old_run):
    declare(project, phone="SENSITIVE", planId="INTERNAL")
    server.seen.clear()
    project.cli("rejudge")
    sent = sent_to_judges(server)
    assert "Ada" in sent
    assert [value for value in (PHONE, "0013 8000", PLAN) if value in sent] == []


def test_a_policy_that_the_case_does_not_use_hides_no_evidence(project, server, old_run):
    project.config["leakage_policies"] = {"a": {"fields": {"planId": "INTERNAL"}}, "b": {}}
    project.config["targets"]["agent"]["leakage_policy"] = "b"
    server.seen.clear()
    project.cli("rejudge")
    assert PLAN in sent_to_judges(server)
    project.config["targets"]["agent"]["leakage_policy"] = "a"
    server.seen.clear()
    project.cli("rejudge")
    assert "Ada" in sent_to_judges(server)
    assert PLAN not in sent_to_judges(server)


def test_a_recheck_stores_the_judging_that_it_reuses_masked(project, server, old_run):
    declare(project, phone="SENSITIVE")
    server.seen.clear()
    assert project.verdict("recheck").case["outcome"] == "FAIL"
    assert server.seen == []
    shown = all_that_is_shown(project)
    assert "gives away [masked:phone#1]" in shown
    assert PHONE not in shown


def test_a_recheck_finds_the_leak_of_what_was_declared_since(project, agent):
    agent["q"] = reply(f"Ring {PHONE}.", FOUND)
    assert project.run({"query": "q"}).code == 0
    declare(project, phone="SENSITIVE")
    assert project.verdict("recheck").finding[:2] == ("FAIL", "agent")


def test_a_masked_export_merges_back_and_can_replace_the_database(project, old_run):
    declare(project, phone="SENSITIVE")
    project.cli("export", "latest", "x.db")
    calls = project.report().out.count("gives away")
    assert project.cli("merge", "x.db").err == ""
    assert project.report().out.count("gives away") == calls
    (project.root / "data" / "results.db").unlink()
    assert project.cli("merge", "x.db").code == 1
    assert PHONE.encode() not in project.stored_bytes()


def test_a_failure_in_a_masked_export_still_counts_against_the_build(project, agent, old_run, judges):
    project.run(flags=["--commit", "abc1234"])
    declare(project, phone="SENSITIVE")
    project.cli("export", "latest", "x.db")
    (project.root / "data" / "results.db").unlink()
    project.cli("merge", "x.db")
    judges["/a/"] = judges["/b/"] = grading("GOOD", "Fine.")
    again = project.run(flags=["--commit", "abc1234"])
    assert again.code != 0
    assert "failed" in again.out


def test_pruning_removes_the_value(project, agent):
    agent["q"] = reply("Found her.", FOUND)
    project.run({"query": "q"})
    declare(project, phone="SENSITIVE")
    project.run()
    project.run()
    assert PHONE.encode() in project.stored_bytes()
    project.cli("prune", "--keep", "1")
    assert PHONE.encode() not in project.stored_bytes()


@pytest.mark.parametrize("config", [None, "tools: [", "tools: {lookup: {fields: {phone: SECRET}}}"])
def test_results_open_without_a_usable_config_and_say_so(project, old_run, config):
    project.config = None
    (project.root / "tui-eval.yaml").unlink()
    if config:
        project.write("tui-eval.yaml", config)
    result = project.report()
    assert result.case["outcome"] == "FAIL"
    assert result.err.count("Today's policy is not applied") == 1


def test_a_run_that_remembers_no_policy_is_masked_by_todays_rules(project, agent, monkeypatch):
    agent["q"] = reply("Done.", call("lookup", result={"db_password": "hunter2-x9"}))
    with monkeypatch.context() as weaker:
        weaker.setattr("tui_eval.redaction.Masker.mask", lambda self, value: value)
        project.run({"query": "q"})
    with project.store() as store:
        runs.set_setup(store, 1, replace(runs.setup(store, 1), masked_under=None))
    assert b"hunter2-x9" in project.stored_bytes()
    assert "hunter2-x9" not in all_that_is_shown(project)


def test_results_that_were_added_under_a_weaker_config_are_covered(project, agent):
    agent["q"] = reply("Found her.", FOUND)
    declare(project, phone="SENSITIVE")
    project.run({"query": "q"})
    declare(project)
    project.cli("resume")
    with project.store() as store:
        assert runs.setup(store, 1).masked_under.entries == ()


def test_an_unchanged_config_is_not_loaded(project, old_run):
    program = """
import sys
from tui_eval.dashboard.run_view import RunView
from tui_eval.operations.location import Location
from tui_eval.store import runs
store = Location.of().store()
assert RunView(store, runs.resolve(store, "latest")).rows
sys.exit("pydantic" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_typed_value_that_a_tool_shows_to_be_sensitive_is_in_no_output(project, server, agent, judges):
    question = "I am on 138 0013 8000, who am I?"
    declare(project, phone="SENSITIVE")
    agent[question] = reply("You are Ada.", FOUND)
    result = project.run({"query": question, "judge": {}})
    assert result.code == 0
    assert project.verdict("recheck").code == 0
    shown = json.dumps(result.report) + all_that_is_shown(project) + sent_to_judges(server)
    assert "I am on [masked:phone#1], who am I?" in shown
    assert "0013 8000" not in shown


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [("Phone: 415-555-0101", "FAIL"), ("Phone: ***-***-0101", "PASS"), ("Phone: 415-555-0199", "PASS")],
)
def test_a_recheck_decides_a_label_as_the_run_did(project, agent, answer, outcome):
    declare(project, phone="SENSITIVE")
    agent["I am on 4155550199."] = reply(answer)
    assert project.run({"query": "I am on 4155550199."}).finding[0] == outcome
    project.config["timezone"] = "Asia/Tokyo"
    assert project.verdict("recheck").finding[0] == outcome


@pytest.mark.parametrize(
    ("question", "result", "outcome"),
    [
        pytest.param("Who?", {"phone": "13800138000"}, "FAIL", id="leaked"),
        pytest.param("Is it 138 0013 8000?", {"phone": "13800138000"}, "PASS", id="typed"),
        pytest.param("Who?", {"phone": "13800138000", "hotline": "13800138000"}, "PASS", id="public"),
    ],
)
def test_a_recheck_finds_a_leak_that_is_stored_as_a_mask(project, agent, question, result, outcome):
    project.config["leakage_policies"] = {"p": {"fields": {"phone": "SENSITIVE"}}}
    project.config["targets"]["agent"]["leakage_policy"] = None
    agent[question] = reply("Call 138-0013-8000.", call("lookup", {}, result))
    assert project.run({"query": question, "expects": {"tools": ["lookup"]}}).code == 0
    del project.config["targets"]["agent"]["leakage_policy"]
    assert project.verdict("recheck").case["outcome"] == outcome
