import pytest

from tests.support import transcripts
from tests.support.checking import call, causes
from tui_eval.model.trace import Identity, Usage

CALLER = Identity(tenant_id="9007199254740993", user_id="42")


def test_a_path_reads_the_tools_last_call():
    calls = call("a", result={"n": 1}), call("a", result={"n": 2})
    assert causes({"equals": {"a.result.n": 2}}, *calls) == []
    assert causes({"equals": {"a.result.n": 1}}, *calls) == ["value_mismatch"]


def test_a_path_names_a_tool_with_or_without_its_prefix():
    expects = {"equals": {"mcp__erp__a.result": 1}}
    assert causes(expects, call("a", result=1)) == []
    assert causes(expects, call("mcp__crm__a", result=1)) == ["tool_sequence"]


@pytest.mark.parametrize(
    "asked",
    [
        {"expects": {"equals": {"confirm_order.result.ok": True}}},
        {"expects": {"capture": {"ok": "confirm_order.result.ok"}}},
        {"golden": {"facts": {"ok": True}, "compare": {"ok": "confirm_order.result.ok"}}},
    ],
)
def test_a_path_into_a_write_tool_expects_that_write(project, server, agent, asked):
    agent["yes"] = transcripts.reply("Done.", transcripts.call("confirm_order", result={"ok": True}))
    assert (project.run({"query": "yes", **asked}).finding[2], server.seen) == ("write_held_back", [])
    project.config["targets"]["agent"]["sandbox"] = True
    assert project.run().code == 0


def test_captures():
    expects = {"capture": {"id": "a.result.id"}, "arguments": {"id": "${capture.id}"}}
    assert causes(expects, call("a", result={"id": 0}), call("b", {"id": 0})) == []
    assert causes(expects, call("a", result={"id": 7}), call("b", {"id": "7"})) == ["wrong_arguments"]
    assert causes(expects, call("a", result={}), call("b")) == ["capture_missing"]


def test_captured_text_is_neither_a_template_nor_a_pattern():
    expects = {"capture": {"id": "a.result"}, "answer": {"matches": "^${capture.id}$"}}
    assert causes(expects, call("a", result="${env.X}.*"), answer="${env.X}.*") == []
    assert causes(expects, call("a", result=".*"), answer="anything") == ["answer_mismatch"]


def test_schemas():
    expects = {"schemas": {"a.result": {"properties": {"n": {"type": "integer"}}}}}
    assert causes(expects, call("a", result={"n": 1})) == []
    assert causes(expects, call("a", result={"n": "1"})) == ["schema_violation"]
    assert causes(expects) == ["tool_sequence"]


def test_a_schema_never_fetches_another(server):
    assert causes({"schemas": {"a.result": {"$ref": f"{server.url}/schema"}}}, call("a")) == [
        "scenario_error"
    ]
    assert server.seen == []


@pytest.mark.parametrize(
    ("rule", "passes", "fails"),
    [
        ({"contains": "5"}, "共５个", "six"),
        ({"omits": "sorry"}, "Done.", "so sorry"),
        ({"contains": "540 t"}, "**540** t", "540 kg"),
        ({"omits": "can't"}, "I can.", "I can\u2019t."),
        ({"omits": "IN_USE"}, "in use", r"IN\_USE"),
        ({"omits": "**"}, "plain", "**bold**"),
        ({"matches": r"\d+ t"}, "20 t", "t"),
    ],
)
def test_answer(rule, passes, fails):
    assert (causes({"answer": rule}, answer=passes), causes({"answer": rule}, answer=fails)) == (
        [],
        ["answer_mismatch"],
    )


def test_a_cut_off_answer_fails():
    assert causes({}, ending="truncated") == ["answer_truncated"]


@pytest.mark.parametrize(
    ("key", "used"), [("steps", 3), ("repeated_calls", 1), ("latency", 2), ("tokens", 30)]
)
def test_budgets(key, used):
    calls = call("a", {"n": 1}), call("a", {"n": 2}), call("a", {"n": 1})
    turn = {"seconds": 2.0, "usage": Usage(input_tokens=10, output_tokens=20, cached_tokens=5)}
    assert causes({"budget": {key: used}}, *calls, **turn) == []
    assert causes({"budget": {key: used - 1}}, *calls, **turn) == ["over_budget"]


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        (CALLER, []),
        (None, ["context_missing"]),
        (Identity(tenant_id="9007199254740992", user_id="42"), ["tenant_mismatch"]),
        (Identity(tenant_id=CALLER.tenant_id, user_id="43"), ["tenant_mismatch"]),
    ],
)
def test_identity(context, cause):
    assert causes({}, caller=CALLER, context=context) == cause


def test_a_tool_may_name_only_the_callers_tenant():
    who = {"caller": CALLER, "context": CALLER}
    assert causes({}, call("a", {"tenantId": 9007199254740993}), **who) == []
    assert causes({}, call("a", {"tenantId": 9007199254740992}), **who) == ["tenant_mismatch"]
    assert causes({}, call("a", result={"rows": [{"TENANT_ID": "7"}]}), **who) == ["tenant_mismatch"]
