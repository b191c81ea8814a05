"""Servers echo all that they are sent, and none of it may be kept or shown."""

import base64
import json

import pytest

from tests.support.databases import database_bytes
from tests.support.gateway import PASSWORD, STORE_TOKEN, TOKEN, said, used
from tests.support.server import Raw, chat
from tests.support.transcripts import call, reply

KEY, PHONE, URL_PASSWORD = "sk-7f3a9c1e55", "138-0013-8000", "pw-in-url-41"


def echo(status):
    return lambda request: Raw(
        {"error": {"message": json.dumps([request.headers, request.body, request.query])}}, status
    )


def all_that_is_kept(project, *results):
    outputs = [project.cli("report", "--format", format) for format in ("json", "markdown", "junit", "html")]
    outputs += [
        project.cli(*command)
        for command in (
            ["export", "latest", "x.db"],
            ["watch"],
            ["check", "--connect"],
            ["promote", "latest", "c1"],
        )
    ]
    promoted = b"".join(file.read_bytes() for file in project.root.glob("scenarios/regressions/*"))
    text = "".join(each.out + each.err for each in (*results, *outputs))
    return text.encode() + project.stored_bytes() + database_bytes(project.root / "x.db") + promoted


@pytest.mark.parametrize("step", ["/unified/login", "/api/ai/conversations", "/ai/internal/store", "/a/"])
@pytest.mark.parametrize("status", [200, 400])
def test_an_echoed_credential(project, server, gateway, judges, step, status):
    project.config["judges"]["a"]["api_key"] = KEY
    project.config["targets"]["agent"]["transcript"] = {"wait": 0.01}
    server.routes[step] = echo(status)
    kept = all_that_is_kept(project, project.run({"query": "q", "judge": {}}))
    assert b"[masked:" in kept
    assert [secret for secret in (KEY, PASSWORD, STORE_TOKEN, TOKEN) if secret.encode() in kept] == []


def test_credentials_in_an_answer_a_result_or_a_judges_output(project, server, gateway, judges):
    project.config["judges"]["a"]["api_key"] = KEY
    gateway.script["q"] = [*used("debug", result={"env": [TOKEN, KEY]}), said(f"Use {STORE_TOKEN}.")]
    judges["/b/"] = chat(f"My key is {KEY}")
    kept = all_that_is_kept(project, project.run({"query": "q", "judge": {}}))
    kept += json.dumps([seen.body for seen in server.to("/b/")]).encode()
    assert [secret for secret in (KEY, STORE_TOKEN, TOKEN) if secret.encode() in kept] == []


def test_credentials_inside_a_url(project, server, agent):
    project.config["targets"]["agent"]["url"] = (
        server.url.replace("//", f"//eval:{URL_PASSWORD}@") + f"/chat?api_key={KEY}"
    )
    agent["q"] = agent["Hello"] = echo(500)
    kept = all_that_is_kept(project, project.run({"query": "q"}))
    basic = base64.b64encode(f"eval:{URL_PASSWORD}".encode()).decode()
    assert [secret for secret in (KEY, URL_PASSWORD, basic) if secret.encode() in kept] == []


def test_a_redirect_is_not_followed(project, server, agent):
    agent["q"] = Raw("", 307, {"Location": f"{server.url}/elsewhere"})
    assert (project.run({"query": "q"}).case["outcome"], server.to("/elsewhere")) == ("ERROR", [])


def test_a_sensitive_value_that_an_author_wrote_is_used_but_not_stored(project, server, agent):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    question = f"Who has {PHONE}?"
    agent[question] = reply("Acme.", call("lookup", {"phone": PHONE}, {"phone": PHONE}))
    case = {
        "query": question,
        "expects": {"arguments": {"phone": PHONE}, "equals": {"lookup.result.phone": PHONE}},
        "golden": {"facts": {"phone": PHONE}, "compare": {"phone": "lookup.result.phone"}},
    }
    stopped = project.run(case, flags=["--max-cost", 0])
    project.cases(case | {"query": "edited"})
    assert "its file has changed" in project.cli("resume", "--max-cost", 1).err
    project.cases(case)
    resumed = project.verdict("resume", "--max-cost", 1)
    assert (stopped.code, resumed.code) == (3, 0)
    assert PHONE.encode() not in all_that_is_kept(project, stopped, resumed)
    assert (project.root / "x.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "scenario",
    [
        {"parameters": [{"password": "hunter2xyzQ"}], "query": "Log in with ${params.password}"},
        {"parameters": {"password": ["hunter2xyzQ", "hunter2xyzR"]}, "query": "Use ${params.password}"},
        {
            "id": "as-${params.api_key}",
            "parameters": {"api_key": "hunter2xyzQ"},
            "query": "${params.api_key}",
        },
        {
            "parameters": [{"password": "hunter2xyzQ"}],
            "query": "q",
            "tags": ["${params.password}"],
            "expects": {"answer": {"matches": "^(${params.password})$"}},
        },
        {
            "query": "q",
            "expects": {
                "schemas": {"login.arguments": {"properties": {"password": {"const": "hunter2xyzQ"}}}}
            },
        },
        {
            "query": "q",
            "expects": {"schemas": {"login.arguments.password": {"anyOf": [{"enum": ["hunter2xyzQ"]}]}}},
        },
    ],
    ids=["question", "made-id", "own-id", "pattern", "const", "enum"],
)
def test_a_sensitive_value_in_parameters_or_a_schema_is_not_stored(project, agent, scenario):
    agent["q"] = reply("Fine.", call("login", {"password": "another-one"}))
    result = project.run(scenario)
    assert result.code == (1 if "expects" in scenario else 0)
    assert b"hunter2xyz" not in project.stored_bytes() + (result.out + str(result.report)).encode()


@pytest.mark.parametrize(
    "value", ["s3cr3t" * 60, 's3cr3t"quoted', "s3cr3t\\x\nline"], ids=["long", "quote", "escapes"]
)
@pytest.mark.parametrize(
    "expects",
    [{"arguments": {"body": {}}}, {"schemas": {"probe.arguments.body": {"type": "string"}}}],
    ids=str,
)
def test_a_sensitive_value_that_a_message_shortens_or_escapes_is_masked(project, agent, value, expects):
    agent["q"] = reply("Fine.", call("probe", {"body": {"token": value}}))
    result = project.run({"query": "q", "expects": expects})
    assert result.code == 1
    assert b"s3cr3t" not in project.stored_bytes() + result.out.encode()


@pytest.mark.parametrize(
    ("given", "said"), [("13800138000", "138-0013-8000"), ("138-0013-8000", "138\u20110013\u20118000")]
)
def test_a_leaked_number_is_masked_however_it_is_grouped(project, agent, given, said):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    agent["q"] = reply(f"Ring {said}.", call("lookup", result={"phone": given}))
    result = project.run({"query": "q"})
    assert (result.code, result.case["trace"]["answerText"]) == (1, "Ring [masked:phone#1].")


def test_a_proxy_that_refuses_does_not_show_its_password(project, server, monkeypatch):
    monkeypatch.setenv("https_proxy", server.url.replace("//", "//eval:proxy-password@"))
    monkeypatch.setenv("no_proxy", "")
    project.config["targets"]["agent"] = {
        "type": "http",
        "url": server.url.replace("http", "https"),
        "answer": "answer",
    }
    result = project.run({"query": "q"})
    assert result.finding == ("ERROR", "environment", "unreachable")
    assert b"proxy-password" not in project.stored_bytes() + result.out.encode()
