"""The shorter and wider ways to write a scenario, through the command line. The agent is a stand-in."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.server import Raw
from tui_eval.model.substitution import substitute
from tui_eval.suite.scenarios import load_cases, scenario_files
from tui_eval.suite.workspace import Workspace

SAYS_OK = {"query": "Hi", "expects": {"answer": {"contains": "ok"}}}


@pytest.fixture
def agent(project, server):
    server.routes["/chat"] = {"output": "ok"}
    project.config["targets"] = {"agent": {"type": "http", "url": f"{server.url}/chat", "answer": "output"}}
    return project.config["targets"]["agent"]


def loaded(project, scenario):
    project.cases(scenario)
    workspace = Workspace(project.write("tui-eval.yaml", project.config))
    return load_cases(workspace, scenario_files(workspace))[0].scenario


@pytest.mark.parametrize(
    ("called", "allowed", "outcome"),
    [
        ([], ["find"], "PASS"),
        (["find", "find", "faq_search"], ["find", "track", "faq_*"], "PASS"),
        (["find", "refund"], ["find"], "FAIL"),
        (["find"], [], "FAIL"),
    ],
)
def test_no_tool_outside_the_allowed_list_may_be_called(project, server, agent, called, allowed, outcome):
    agent["transcript"] = {"format": "openai", "path": "messages"}
    messages = [{"role": "user", "content": "Hi"}]
    for number, name in enumerate(called):
        call = {"id": str(number), "type": "function", "function": {"name": name, "arguments": "{}"}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": "{}"})
    server.routes["/chat"] = {"output": "ok", "messages": [*messages, {"role": "assistant", "content": "ok"}]}
    assert project.run({"query": "Hi", "expects": {"tools": {"allowed": allowed}}}).case["outcome"] == outcome


def test_an_allowed_list_needs_visible_calls_and_the_expected_tools(project, agent):
    assert (
        project.run({"query": "Hi", "expects": {"tools": {"allowed": ["find"]}}}).case["outcome"] == "ERROR"
    )
    result = project.run({"query": "Hi", "expects": {"tools": {"allowed": ["find"], "names": ["track"]}}})
    assert "expects track but does not allow it" in result.err


def test_days_are_counted_from_today():
    days = ["${today-7d}", "by ${today + 1d}", "${today}"]
    assert substitute(days, {"today": "2024-02-29"}) == ["2024-02-22", "by 2024-03-01", "2024-02-29"]


def test_a_day_offset_needs_a_timezone_and_then_reaches_the_agent(project, server, agent):
    case = SAYS_OK | {"query": "${today-7d} ${today}"}
    assert "${today-7d} needs a timezone" in project.run(case).err
    project.config["timezone"] = "UTC"
    assert project.run(case).code == 0
    earlier, today = server.seen[0].body["message"].split()
    assert earlier < today


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ({"days": 2}, "PASS"),
        ('{"days": 2}', "PASS"),
        ('Here it is:\n```json\n{"days": 2}\n```\nAnything else?', "PASS"),
        ('```{"days": 2}```', "PASS"),
        ({"days": 3}, "FAIL"),
        ("Two days.", "FAIL"),
        ('```json\n{"days": 2}\n```\nor\n```json\n{"days": 3}\n```', "FAIL"),
    ],
)
def test_a_path_reads_a_json_answer(project, server, agent, output, outcome):
    server.routes["/chat"] = {"output": output}
    result = project.run(
        {"query": "Hi", "expects": {"equals": {"answer.days": 2}}},
        {"query": "Hi", "expects": {"schemas": {"answer": {"properties": {"days": {"const": 2}}}}}},
        {"query": "Hi", "golden": {"facts": {"days": 2}, "compare": {"days": "answer.days"}}},
    )
    blame = "agent" if outcome == "FAIL" else None
    assert [(case["outcome"], case["blame"]) for case in result.report["cases"]] == [(outcome, blame)] * 3


def test_a_judge_given_as_text_is_one_more_requirement(project, agent):
    scenario = loaded(project, {"query": "Hi", "judge": "Says sorry.", "golden": {"note": "Is short."}})
    assert scenario.rubrics == ["answer_v1"]
    assert scenario.golden.answer_requirements == ["Is short.", "Says sorry."]


def test_a_judge_given_as_text_keeps_the_last_turns_facts(project, agent):
    turn = {"user": "Hi", "golden": {"facts": {"days": 2}}}
    scenario = loaded(project, {"turns": [turn], "judge": "Says sorry."})
    assert scenario.golden is None
    assert scenario.input.turns[0].golden.answer_requirements == ["Says sorry."]


def test_a_rubrics_name_is_not_taken_for_a_requirement(project, agent):
    assert "judge: {rubric: NAME}" in project.run({"query": "Hi", "judge": "answer_v1"}).err


def test_turns_may_stand_at_the_top_and_keep_their_lines(project, server, agent):
    agent["remembers"] = True
    assert project.run({"turns": ["One", {"user": "Two"}], "expects": SAYS_OK["expects"]}).code == 0
    assert [request.body["message"] for request in server.seen] == ["One", "Two"]
    assert "has both turns and query" in project.run(SAYS_OK | {"turns": ["One"]}).err
    project.write("scenarios/cases.yaml", "id: a\nturns:\n  - One\n  - usr: Two\n")
    assert "cases.yaml:4" in project.run().err


def test_a_skipped_case_is_not_sent_and_is_shown_with_the_verdict(project, server, agent):
    result = project.run(SAYS_OK, SAYS_OK | {"skip": "Waits for the new index"})
    assert len(server.seen) == 1
    assert "SHIP (1 of 2 cases, 1 skipped)" in result.out
    assert result.report["scope"]["skipped"] == {"c2": "Waits for the new index"}
    shown = {
        form: project.cli("report", "latest", "--format", form).out for form in ("markdown", "html", "junit")
    }
    for text in (result.out, *shown.values(), project.cli("recheck", "latest").out):
        assert "1 skipped" in text
        assert "Waits for the new index" in text
    assert ElementTree.fromstring(shown["junit"]).find(".//testcase[@name='c2']/skipped") is not None


def test_skipped_cases_alone_never_ship(project, agent):
    assert project.run(SAYS_OK).code == 0
    for result in (project.run(SAYS_OK | {"skip": "Later"}), project.cli("recheck", "latest")):
        assert result.code == 2
        assert "Every selected case is skipped" in result.err


@pytest.fixture
def roles(project, server, agent, monkeypatch):
    """Each role has its own password, token and tenant."""
    passwords = {"admin": "correct-horse-1", "clerk": "battery-staple-2"}
    monkeypatch.setenv("CLERK", passwords["clerk"])

    def log_in(request):
        role = request.body["name"]
        if request.body["password"] != passwords[role]:
            return Raw({}, 401)
        return {"token": f"token-of-{role}", "tenant": f"tenant-{role}"}

    def chat(request):
        role = request.headers["authorization"].rpartition("-")[2]
        return {"output": f"ok {role}, {passwords[role]}", "tenant": f"tenant-{role}"}

    server.routes |= {"/login": log_in, "/chat": chat}
    agent |= {
        "login": {
            "url": f"{server.url}/login",
            "body": {"name": "${params.role}", "password": "${params.word}"},
        },
        "identity": {"tenant": "tenant"},
        "context": {"tenant": "tenant"},
        "headers": {"Authorization": "Bearer ${token}", "X-Page": "${params.page}"},
    }
    sets = [{"role": "admin", "word": passwords["admin"]}, {"role": "clerk", "word": "${env.CLERK}"}]
    return {
        "query": "Hi",
        "parameters": [each | {"page": page} for page in (1, 2) for each in sets],
        "expects": {"answer": {"contains": "ok ${params.role}"}},
    }


def test_each_role_has_its_own_login_and_no_password_is_kept(project, server, roles):
    result = project.run(roles)
    assert list(result.outcomes.values()) == ["PASS"] * 4
    assert sorted(request.body["name"] for request in server.to("/login")) == ["admin", "clerk"]
    assert sorted(request.headers["x-page"] for request in server.to("/chat")) == ["1", "1", "2", "2"]
    assert project.cli("recheck", "latest").code == 0
    assert project.cli("check", "--connect").code == 0
    for password in ("correct-horse-1", "battery-staple-2"):
        assert password not in result.out + json.dumps(result.report)
        assert password.encode() not in project.stored_bytes()


def test_one_roles_refused_login_leaves_the_others_alone(project, roles, monkeypatch):
    monkeypatch.setenv("CLERK", "not-the-password")
    assert list(project.run(roles).outcomes.values()) == ["PASS", "ERROR", "PASS", "ERROR"]


def test_a_stated_tenant_follows_the_case(project, server, agent):
    agent |= {
        "tenant": "${params.shop}",
        "headers": {"X-Shop": "${params.shop}"},
        "context": {"tenant": "shop"},
    }
    server.routes["/chat"] = {"output": "ok", "shop": "north"}
    expected = {"c1:north": "PASS", "c1:south": "FAIL"}
    assert project.run(SAYS_OK | {"parameters": {"shop": ["north", "south"]}}).outcomes == expected
    assert project.verdict("recheck", "latest").outcomes == expected


def test_a_case_must_give_what_its_target_uses(project, server, agent):
    agent["headers"] = {"X-Role": "${params.role}"}
    assert "uses ${params.role}, which this case does not give" in project.run(SAYS_OK).err
    assert not server.seen
    assert project.run(SAYS_OK | {"parameters": {"role": "admin"}}).code == 0
    project.cases(SAYS_OK | {"parameters": {"role": "clerk"}})
    assert project.verdict("recheck", "latest").finding == ("ERROR", "scenario", "not_recheckable")


@pytest.mark.parametrize(
    ("written", "line", "named"),
    [
        ("query: [a]", 3, "query must be text"),
        ("query: a\nreplies: [{when: b}]", 4, "replies.1.say is missing"),
        ("turns:\n- a\n- {user: b, expect: {}}", 5, "unknown key turns.2.expect"),
        ("turns: [a, [b]]", 3, "turns.2 must be text"),
        ("input: {turns: [{user: [b]}]}", 3, "input.turns.1.user must be text"),
        (
            "turns:\n- user: a\n  expects: {tools: [{name: b, args: {}}]}",
            5,
            "key turns.1.expects.tools.1.args",
        ),
        ("turns:\n- user: a\n  expects: {max_tools: -1}", 5, "turns.1.expects.max_tools must"),
        ("query: a\ngolden: {note: {b: c}}", 4, "golden.note"),
    ],
)
def test_an_error_names_the_key_as_it_was_written(project, agent, written, line, named):
    project.write("scenarios/cases.yaml", f"id: c\nexpects: {{answer: {{contains: ok}}}}\n{written}\n")
    problem = project.cli("check").err
    assert f"scenarios/cases.yaml:{line}: " in problem
    assert f" {named}" in problem
