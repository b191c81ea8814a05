"""Owners and runbooks: where they are shown, and that they decide nothing."""

import pytest

from tests.support.gateway import said

BAD = {"query": "bad", "expects": {"answer": {"contains": "Sorry"}}}
OWNED = {**BAD, "owner": "team-a", "runbook": "wiki/agent"}


@pytest.mark.parametrize("form", ["json", "junit", "html", "markdown"])
def test_every_report_names_the_owner_and_the_runbook(project, gateway, form):
    project.run(OWNED)
    project.cli("report", "--format", form, "--output", project.root / "out")
    written = (project.root / "out").read_text()
    assert "team-a" in written
    assert "wiki/agent" in written


def test_a_case_with_another_owner_is_the_same_case(project, gateway, server):
    project.config["targets"]["agent"]["version"] = {"url": "/version"}
    server.routes["/version"] = {"version": "1"}
    project.config["tools"] = {"stock": {"effect": "read"}}
    first = project.run(OWNED).report
    gateway.script["bad"] = [said("Sorry.")]
    project.config["tools"]["stock"]["owner"] = "team-c"
    second = project.run({**OWNED, "owner": "team-b"}).report
    assert second["cases"][0]["owner"] == "team-b"
    assert second["verdict"] == "HOLD"  # Its failure on this build still stands.
    assert second["manifest"] == first["manifest"]


def test_the_webhook_is_told_what_to_do_and_who_to_call(project, gateway, server):
    server.routes["/hook"] = {}
    project.config["webhook"] = {"url": f"{server.url}/hook"}
    project.run(OWNED)
    body = server.to("/hook")[-1].body
    assert (body["owner"], body["runbook"]) == ("team-a", "wiki/agent")
    assert body["text"].endswith(
        "Do not ship: answer has the wrong wording; owner team-a; runbook wiki/agent"
    )
