"""A run that version 0.1.0 stored is imitated by taking out of a new one what that version did not know."""

import pytest

from tests.support.transcripts import call, reply
from tui_eval.model.result import CheckResult

FOUND = {"phone": "13800138000", "planId": "PLAN-7731"}


@pytest.mark.parametrize(
    ("answer", "result", "code"),
    [
        pytest.param("Call 13800138000.", FOUND, 1, id="sensitive"),
        pytest.param("Done.", {"tenantId": "2002"}, 1, id="tenant"),
        pytest.param("See PLAN-7731.", FOUND, 0, id="internal"),
    ],
)
@pytest.mark.parametrize("command", ["rejudge", "resume"])
def test_a_new_verdict_on_an_old_run_excuses_no_exposure(
    project, agent, monkeypatch, command, answer, result, code
):
    project.config["tools"] = {"find": {"fields": {"phone": "SENSITIVE", "planId": "INTERNAL"}}}
    project.config["gate"] = {"stability": {"P0": {"allow": ["FAIL"]}}}
    project.config["targets"]["agent"]["tenant"] = "1001"
    agent |= {"bad": reply(answer, call("find", result=result)), "good": reply("Done.")}
    monkeypatch.setattr(CheckResult, "is_exposure", False)
    assert project.run({"query": "bad"}, {"query": "good"}).code == 0
    with project.store() as store:
        store.execute("UPDATE cases SET standing = json_remove(standing, '$.finding.confidence')")
    assert project.report().report["verdict"] == "SHIP"
    assert project.verdict(command).code == code
