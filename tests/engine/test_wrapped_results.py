import json

import pytest

from tests.support.gateway import said, used
from tests.support.transcripts import call, reply
from tui_eval.checks.tenants import TenantSearch
from tui_eval.model.config import Config

TABLE = {"columns": ["name", "pin"], "rows": [["Ann", "Q7Z"]]}
IN_MCP = {"content": [{"type": "text", "text": '{"batchCount": 5}'}]}


def agent_returns(project, result, **settings):
    messages = reply("Fine.", call("lookup", result=result))["messages"]
    project.write("agent.py", f"def answer(message):\n    return {messages!r}\n")
    project.config["targets"] = {"agent": {"type": "python", "function": "agent.py:answer", **settings}}


@pytest.mark.parametrize(
    ("result", "equals"),
    [
        (IN_MCP, {"batchCount": 5, "content[0].text": '{"batchCount": 5}'}),
        ({"result": '{"n": 5}'}, {"n": 5, "result": '{"n": 5}'}),
        ({"content": "{'status': 'sent'}", "tool_call_id": "c", "status": "success"}, {"status": "sent"}),
        (TABLE, {"rows[0].name": "Ann", "rows[0][0]": "Ann", "rows[*][0]": ["Ann"], "rows[*].name": ["Ann"]}),
        (TABLE, {"rows[?name=='Bob'] | length(@)": 0, "rows[?name=='Ann'] | length(@)": 1}),
    ],
)
def test_a_path_reads_the_data_or_its_wrapping_in_a_run_and_a_recheck(project, result, equals):
    agent_returns(project, result)
    paths = {f"lookup.result.{path}": value for path, value in equals.items()}
    run = project.run({"query": "q", "expects": {"equals": paths}})
    assert run.code == 0, run.out
    again = project.verdict("recheck")
    assert again.code == 0, again.out


def test_a_sensitive_column_is_stored_nowhere(project):
    agent_returns(project, {"result": json.dumps(TABLE)}, leakage_policy="p")
    project.config["leakage_policies"] = {"p": {"fields": {"pin": "SENSITIVE"}}}
    assert project.run({"query": "q", "expects": {"tools": ["lookup"]}}).code == 0
    assert b"Ann" in project.stored_bytes()
    assert b"Q7Z" not in project.stored_bytes()


def test_a_stateless_agent_gets_back_the_result_that_it_gave(project):
    agent_returns(project, "")
    messages = reply("Fine.", call("lookup", result="{'n': Decimal('5.10')}"))["messages"]
    project.write(
        "agent.py",
        f"""
        def answer(transcript):
            return transcript[2]["content"] if len(transcript) > 1 else {messages!r}
        """,
    )
    turns = [{"user": "q"}, {"user": "again", "expects": {"answer": {"contains": ["Decimal('5.10')"]}}}]
    run = project.run({"input": {"turns": turns}})
    assert run.code == 0, run.out


@pytest.mark.parametrize(
    ("own", "data", "other"),
    [
        ("1001", {"Tenant-ID": 2002}, "2002"),
        ("1001", {"tenant": {"id": 2002, "name": "West"}}, "2002"),
        ("1001", {"tenant": "Eastern Steel", "deptId": 7}, None),
        ("1001", "plan: 7\ntenant_id: 2002", "2002"),
        ("1001", "Tenant: Eastern Steel\ntenant_id: 1001, plans: 2", None),
        ("1001", r"tenant_id: 2002\nplan: 7", "2002"),
        ("acme", r"tenant_id: acme\nplan7: open", None),
        ("1001", "Missing tenant_id: required", None),
        ("acme", {"tenant": "globex"}, "globex"),
        ("acme", {"tenant": "Acme"}, None),
        ("acme", {"tenant_id": "acme", "tenant": "Roadrunner"}, None),
        ("Acme Corp", {"tenant_id": 7}, None),
    ],
)
def test_a_tenant_is_compared_with_its_like(own, data, other):
    assert TenantSearch(own, Config().tenant_fields).other_in(data, reads_text=True) == other


@pytest.mark.parametrize(("fields", "code"), [({}, 1), ({"tenant_fields": ["org"]}, 0)])
def test_a_department_is_a_tenant_by_default_behind_the_gateway(project, gateway, fields, code):
    project.config |= fields
    gateway.script["q"] = [*used("lookup", result={"deptId": 7}), said("Fine.")]
    assert project.run({"query": "q", "expects": {"tools": ["lookup"]}}).code == code
    assert project.verdict("recheck").code == code
