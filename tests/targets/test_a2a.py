"""What an A2A agent is sent, and how its tasks are followed. The server is a stand-in."""

import pytest

from tests.support.conversations import converse
from tests.support.server import Raw, in_turn
from tui_eval.model.errors import FaultError
from tui_eval.targets.a2a_card import Interface, choose

CARD = "/.well-known/agent-card.json"


def task(state, artifact=None, **more):
    artifacts = [{"artifactId": "a", "parts": [{"text": artifact}]}] if artifact else []
    status = {"state": f"TASK_STATE_{state}"}
    return {
        "result": {"task": {"id": "t", "contextId": "c", "status": status, "artifacts": artifacts, **more}}
    }


@pytest.fixture
def settings(server):
    interface = {"url": "http://127.0.0.1/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    card = {"name": "support", "supportedInterfaces": [interface | {"url": f"{server.url}/rpc"}]}
    server.routes[CARD] = card
    return {"type": "a2a", "url": server.url}


@pytest.mark.parametrize(
    ("given", "card_url", "named", "used"),
    [
        ("https://s", f"https://s{CARD}", "https://production/rpc", "https://s/rpc"),
        (f"https://s{CARD}", f"https://s{CARD}", "http://s/rpc", "https://s/rpc"),
        ("https://s/a/b?key=1", f"https://s/a/b{CARD}?key=1", "http://inner:80/", "https://s/a/b?key=1"),
        ("https://s/a", f"https://s/a{CARD}", "https://s/rpc", "https://s/rpc"),
        ("https://s/mine", f"https://s{CARD}", "https://s/another", "https://s/mine"),
    ],
)
def test_requests_stay_on_the_server_that_was_named(given, card_url, named, used):
    assert choose([Interface(named)], given, card_url).url == used


def test_a_running_task_is_asked_for_and_its_message_is_sent_once(server, settings):
    server.routes["/rpc"] = in_turn(task("SUBMITTED"), task("WORKING"), task("COMPLETED", "Shipped."))
    assert converse(settings, "Where?").answer_text == "Shipped."
    assert [each.body["method"] for each in server.to("/rpc")] == ["SendMessage", "GetTask", "GetTask"]


def test_a_task_that_never_ends_times_out(project, server, settings):
    server.routes["/rpc"] = task("WORKING", "Shipped.")
    project.config["targets"]["agent"] = settings | {"timeout": 0.3}
    assert project.run({"query": "Where?"}).finding[::2] == ("ERROR", "timeout")


def test_an_earlier_artifact_is_not_the_next_answer(server, settings):
    server.routes["/rpc"] = in_turn(task("INPUT_REQUIRED", "Draft."), task("COMPLETED", "Draft."))
    trace = converse(settings, "Write it.", "Send it.", "Thanks.")
    assert [turn.answer for turn in trace.turns[:2]] == ["Draft.", ""]
    messages = [each.body["params"]["message"] for each in server.to("/rpc")]
    assert [message.get("taskId") for message in messages] == [None, "t", None]
    assert [message["contextId"] for message in messages[1:]] == ["c", "c"]


def test_a_failed_task_does_not_pass_by_an_answer_path(project, server, settings):
    server.routes["/rpc"] = task("FAILED", "Shipped.")
    project.config["targets"]["agent"] = settings | {"answer": "result.task.artifacts[0].parts[0].text"}
    assert project.run({"query": "Where?"}).case["outcome"] == "ERROR"


def test_a_failed_task_does_not_pass_by_another_transcript(server, settings):
    server.routes["/rpc"] = task("FAILED")
    server.routes["/log"] = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "Here."}]
    transcript = {"format": "openai", "request": {"url": f"{server.url}/log"}}
    (turn,) = converse(settings | {"transcript": transcript}, "Where?").turns
    assert (turn.ending, turn.calls_observed) == ("provider_error", True)


def test_usage_and_a_cut_off_are_read_from_metadata(server, settings):
    metadata = {"usage": {"input_tokens": 5, "output_tokens": 2}, "finish_reason": "length"}
    server.routes["/rpc"] = task("COMPLETED", "Ship", metadata=metadata)
    (turn,) = converse(settings, "Where?").turns
    assert (turn.ending, turn.usage.total_tokens) == ("truncated", 7)


def test_without_a_card_the_url_is_the_endpoint(server):
    def reply(request):
        message = {"kind": "message", "role": "agent", "parts": [{"kind": "text", "text": "Hi."}]}
        return {"result": message} if request.method == "POST" else Raw("", 405)

    server.routes["/rpc"] = reply
    body = {"message": "${last_message}", "metadata": {"case": "${case_id}"}}
    settings = {"type": "a2a", "url": f"{server.url}/rpc", "headers": {"A2A-Version": "0.3"}, "body": body}
    assert converse(settings, "${token}").answer_text == "Hi."
    sent = server.seen[-1].body
    assert (sent["method"], sent["params"]["metadata"]) == ("message/send", {"case": "c"})
    assert sent["params"]["message"]["parts"] == [{"kind": "text", "text": "${token}"}]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"error": {"code": -32603, "message": "overloaded"}}, "overloaded"),
        ({"answer": "Hi."}, "no A2A task"),
    ],
)
def test_a_reply_without_a_task_is_a_fault(server, settings, reply, said):
    server.routes["/rpc"] = reply
    with pytest.raises(FaultError, match=said):
        converse(settings, "Where?")
