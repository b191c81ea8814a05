import json

import pytest

from tui_eval.practice import transcript


def test_a_wrong_password_is_an_error_under_http_200(http):
    reply = http.post("/unified/login", json={"username": "eval", "password": "wrong"})
    assert (reply.status_code, reply.json()["code"], reply.json()["data"]) == (200, 401, None)


@pytest.mark.parametrize("body", [b"", b"[]", b'{"username": 1}', b'{"username": "\xff", "password": ""}'])
def test_a_bad_body_is_an_error_in_the_envelope(http, body):
    assert http.post("/unified/login", content=body).json()["code"] == 400


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer made-up"}])
def test_only_issued_tokens_work(http, headers):
    assert http.get("/common/currentUserInfo", headers=headers).status_code == 401
    assert http.post("/api/ai/conversations", json={"query": "Hi"}, headers=headers).status_code == 401


def test_a_conversation_belongs_to_its_owner(log_in):
    owner, neighbour = log_in(), log_in("neighbour")
    owner.say("Hello")
    chat = f"/api/ai/conversations/{owner.conversation}/chat"
    assert owner.http.post(chat, json={"query": "Hi"}, headers=neighbour.headers).json()["code"] == 404
    assert owner.read_store(**neighbour.identity).json()["code"] == 404
    assert owner.read_store(token="wrong").status_code == 401
    assert owner.read_store().json()["code"] == 200


def test_the_store_holds_a_chain_of_pi_entries(log_in):
    caller = log_in()
    answer = caller.say("What is the plan for furnace 1?")
    entries = caller.entries()

    assert [entry["parentId"] for entry in entries] == [None, *(entry["id"] for entry in entries[:-1])]
    [context] = [entry["data"] for entry in entries if entry.get("customType") == "java_gateway_context"]
    assert context == {"tenantId": "1001", "userId": "42"}
    system, _, search, found, detail, _, last = (entry["message"] for entry in entries if "message" in entry)
    assert search["content"][0]["name"] in [tool["name"] for tool in system["toolsAdded"]]
    assert found["toolCallId"] == search["content"][0]["id"]
    [plan] = json.loads(found["content"][0]["text"])["plans"]
    assert detail["content"][0]["arguments"] == {"planId": plan["planId"]}
    assert last["content"] == [{"type": "text", "text": answer}]
    assert last["usage"]["input"] > search["usage"]["input"]
    assert last["usage"]["cost"]["total"] > 0


def test_the_store_lags(log_in, monkeypatch):
    caller = log_in()
    with monkeypatch.context() as patch:
        patch.setattr(transcript, "MIRROR_LAG_SECONDS", 3600)
        caller.say("Hello")
        assert caller.read_store().json()["data"] == []
    assert caller.entries()


def test_deploying_changes_the_version(http):
    assert http.get("/healthz").status_code == 200
    assert http.get("/version").json() == {"version": "1.4.0"}
    http.post("/practice/release", json={"release": "faulty"}).raise_for_status()
    assert http.post("/practice/release", json={"release": "other"}).status_code == 400
    assert http.get("/version").json() == {"version": "1.5.0"}
