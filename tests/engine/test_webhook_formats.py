"""The webhook's formats, against loopback stand-ins that accept and refuse as each service documents."""

import base64
import hashlib
import hmac
import json
from urllib.parse import parse_qs

import pytest

from tests.support.server import Raw
from tests.support.transcripts import reply
from tui_eval.engine.webhook_formats import FORMATS
from tui_eval.model.config import WebhookSettings
from tui_eval.model.notice import Notice

GOOD = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
BAD = {"query": "q", "expects": {"answer": {"contains": "lime"}}}
SECRET = "signing-0123456789"
ROUTING_KEY = "R0123456789abcdef0123456789abcde"


def signature(key, signed):
    return base64.b64encode(hmac.new(key.encode(), signed.encode(), hashlib.sha256).digest()).decode()


def slack(request):
    return "ok" if request.body.get("text") else Raw("no_text", 400)


def teams(request):
    card = request.body["attachments"][0]
    is_card = card["contentType"] == "application/vnd.microsoft.card.adaptive"
    return Raw("", 202 if is_card and card["content"]["type"] == "AdaptiveCard" else 400)


def feishu(request):
    body = request.body
    if body.get("msg_type") != "text" or "text" not in body["content"]:
        return {"code": 19002, "msg": "params error, msg_type need"}
    if body.get("sign") != signature(f"{body.get('timestamp')}\n{SECRET}", ""):
        return {"code": 19021, "msg": "sign match fail"}
    return {"code": 0, "msg": "success"}


def dingtalk(request):
    query = {name: values[0] for name, values in parse_qs(request.query).items()}
    if request.body.get("msgtype") != "text" or "access_token" not in query:
        return {"errcode": 300001, "errmsg": "msgtype is missing"}
    if query.get("sign") != signature(SECRET, f"{query.get('timestamp')}\n{SECRET}"):
        return {"errcode": 310000, "errmsg": "sign not match"}
    return {"errcode": 0, "errmsg": "ok"}


def wecom(request):
    fits = request.body.get("msgtype") == "text" and len(request.body["text"]["content"].encode()) <= 2048
    return {"errcode": 0, "errmsg": "ok"} if fits else {"errcode": 40008, "errmsg": "invalid message type"}


def pagerduty(request):
    body = request.body
    described = {"summary", "source", "severity"} <= set(body.get("payload", ()))
    if body["routing_key"] == ROUTING_KEY and (described or body["event_action"] == "resolve"):
        return Raw({"status": "success", "dedup_key": body["dedup_key"]}, 202)
    return Raw({"status": "invalid event"}, 400)


KEYS = {
    "feishu": {"secret": SECRET},
    "dingtalk": {"secret": SECRET},
    "pagerduty": {"routing_key": ROUTING_KEY},
}


@pytest.fixture
def hook(project, server, agent):
    def hook(name, stand_in):
        server.routes["/hook"] = stand_in
        url = f"{server.url}/hook?access_token=t"
        project.config["webhook"] = {"url": url, "format": name, **KEYS.get(name, {})}

    return hook


@pytest.mark.parametrize("service", [slack, teams, feishu, dingtalk, wecom, pagerduty])
def test_each_service_takes_the_version_and_the_worst_cases(project, server, hook, service):
    hook(service.__name__, service)
    server.routes["/version"] = {"version": "1.5.0"}
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    result = project.run(GOOD, BAD)
    sent = json.dumps(server.to("/hook")[-1].body)
    assert "The webhook failed" not in result.out
    assert "BLOCK for agent 1.5.0" in sent
    assert "FAIL c2 (blame: agent)" in sent
    assert "PASS c1" not in sent


@pytest.mark.parametrize(
    ("name", "refusal", "shown"),
    [
        ("feishu", {"code": 19024, "msg": "Key Words Not Found"}, "Key Words"),
        ("dingtalk", {"errcode": 310000, "errmsg": "sign not match"}, "sign not match"),
        ("dingtalk", "<html>slow down</html>", "slow down"),
        ("wecom", {"errcode": 93000, "errmsg": "invalid webhook url"}, "93000"),
        ("teams", "Microsoft Teams endpoint returned HTTP error 429", "429"),
        ("pagerduty", {"status": f"{ROUTING_KEY} is unknown"}, "is unknown"),
        ("json", feishu, "msg_type need"),
        ("json", dingtalk, "msgtype is missing"),
    ],
)
def test_a_refusal_under_http_200_is_reported(project, hook, name, refusal, shown):
    hook(name, refusal)
    result = project.run(BAD)
    assert result.code == 1
    assert shown in result.out.partition("The webhook failed")[2]
    assert ROUTING_KEY not in result.out


def test_a_receiver_that_says_code_200_has_not_refused(project, hook):
    hook("json", {"code": 200, "msg": "success"})
    assert "The webhook failed" not in project.run(GOOD).out


def test_the_worst_cases_come_first_and_no_answer_is_quoted(project, server, agent, hook):
    hook("json", "ok")
    agent["down"] = Raw("", 500)
    agent["q"] = reply("The margin is thin.")
    project.run(GOOD | {"query": "down"}, *[BAD] * 6)
    text = server.to("/hook")[-1].body["text"]
    assert [line[:7] for line in text.splitlines()[1:]] == [
        *(f"FAIL c{n}" for n in range(2, 7)),
        "And 2 m",
        "Do not ",
    ]
    assert "margin" not in text


def test_only_a_run_of_the_same_cases_resolves_a_page(project, server, agent, hook):
    hook("pagerduty", pagerduty)
    project.run(GOOD, BAD)
    project.cli("run", "--case", "c1")
    agent["q"] = Raw("", 500)
    project.cli("run")
    agent["q"] = reply("Fine, lime.")
    project.run(GOOD, GOOD)
    *_, paged, partial, whole = (seen.body for seen in server.to("/hook"))
    assert [body["event_action"] for body in (paged, partial, whole)] == ["trigger", "resolve", "resolve"]
    assert paged["dedup_key"] == whole["dedup_key"] != partial["dedup_key"]


def test_pagerduty_without_its_key_is_refused(project, hook):
    hook("pagerduty", pagerduty)
    del project.config["webhook"]["routing_key"]
    project.cases(GOOD)
    result = project.cli("check")
    assert (result.code, "routing_key" in result.err) == (2, True)


def body_for(name, *lines):
    notice = Notice(event="verdict", lines=lines, facts={})
    return FORMATS[name].message(notice, WebhookSettings(url="http://127.0.0.1/")).body


@pytest.mark.parametrize("name", ["json", "slack", "feishu", "dingtalk", "wecom"])
@pytest.mark.parametrize("markup", ["<!channel>", "<at user_id=all>", "<@lee>", "@all", "[a](b)"])
def test_markup_and_mentions_stay_text(name, markup):
    sent = json.dumps(body_for(name, f"version {markup}"), ensure_ascii=False)
    assert "version " in sent
    assert markup not in sent


def test_teams_gets_text_runs_which_are_not_markdown():
    blocks = body_for("teams", "[a](b)")["attachments"][0]["content"]["body"]
    assert blocks == [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "[a](b)"}]}]


def test_wecom_gets_no_more_bytes_than_it_takes():
    assert 2040 < len(body_for("wecom", "炉" * 900)["text"]["content"].encode()) <= 2048


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("hooks.slack.com/services/T/B/x", "slack"),
        ("hooks.slack.com/triggers/T/1/x", "json"),
        ("prod-1.westeurope.logic.azure.com:443/workflows/x", "teams"),
        ("a.b.environment.api.powerplatform.com/powerautomate/x", "teams"),
        ("open.larksuite.com/open-apis/bot/v2/hook/x", "feishu"),
        ("oapi.dingtalk.com/robot/send?access_token=x", "dingtalk"),
        ("qyapi.weixin.qq.com/cgi-bin/webhook/send?key=x", "wecom"),
        ("events.eu.pagerduty.com/v2/enqueue", "pagerduty"),
        ("relay.example/open.feishu.cn/x", "json"),
    ],
)
def test_the_format_is_told_from_the_url_with_nothing_sent(address, name):
    assert WebhookSettings(url=f"https://{address}", **KEYS.get(name, {})).service == name
