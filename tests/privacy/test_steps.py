"""Every step is masked, however its case ends. The agent is a stand-in on a loopback server."""

import json
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.project import wait_until
from tests.support.server import Raw, chat
from tests.support.transcripts import call, reply
from tui_eval.store.database import Store

PHONE = "13800138000"
FOUND = call("lookup", result={"phone": PHONE})


@pytest.fixture(autouse=True)
def phone_is_sensitive(project):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}


@pytest.fixture
def stored(project):
    """Reads the file and its log. An open connection keeps the log, with every page that was ever written."""
    path = project.root / "data" / "results.db"
    Store(path, create=True).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM runs").fetchall()

        def read():
            assert path.with_name("results.db-wal").stat().st_size
            return project.stored_bytes().decode(errors="replace")

        yield read


def assert_masked(text, *labels):
    assert PHONE not in text
    assert [label for label in labels if f"{label} [masked:phone#1]" not in text] == []


def conversation(*questions, **rest):
    return {"input": {"turns": [{"user": question} for question in questions]}, **rest}


def events(*given):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in given)
    return Raw(body, headers={"Content-Type": "text/event-stream"}, piece=40, pause=0.01)


def streamed_text(message, *pieces):
    yield {"type": "TEXT_MESSAGE_START", "messageId": message, "role": "assistant"}
    yield from ({"type": "TEXT_MESSAGE_CONTENT", "messageId": message, "delta": piece} for piece in pieces)
    yield {"type": "TEXT_MESSAGE_END", "messageId": message}


STREAM = [
    {"type": "RUN_STARTED", "threadId": "t", "runId": "r"},
    *streamed_text("m1", "Trying 13800", "138000 first."),
    {"type": "TOOL_CALL_START", "toolCallId": "c1", "toolCallName": "lookup"},
    {"type": "TOOL_CALL_END", "toolCallId": "c1"},
    {
        "type": "TOOL_CALL_RESULT",
        "messageId": "r1",
        "toolCallId": "c1",
        "content": json.dumps({"phone": PHONE}),
    },
]


def test_narration_and_thinking(project, agent, stored):
    project.config["targets"]["agent"]["transcript"]["format"] = "anthropic"
    steps = [
        {"type": "thinking", "thinking": f"It may be {PHONE}.", "signature": "s"},
        {"type": "text", "text": f"Trying {PHONE} first."},
        {"type": "tool_use", "id": "c1", "name": "lookup", "input": {}},
    ]
    result = {"type": "tool_result", "tool_use_id": "c1", "content": json.dumps({"phone": PHONE})}
    agent["q"] = {
        "messages": [
            {"role": "assistant", "content": steps},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": "Found her."},
        ]
    }
    project.run({"query": "q"})
    assert_masked(stored(), "It may be", "Trying")


def test_pending_and_denied_calls(project, agent, stored):
    project.config["targets"]["agent"]["transcript"]["format"] = "responses"

    def request(name):
        arguments = json.dumps({"text": f"{name} {PHONE}"})
        return {"type": "mcp_approval_request", "id": name, "name": name, "arguments": arguments}

    agent["q"] = {
        "messages": [
            {"type": "function_call", "call_id": "c1", "name": "lookup", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c1", "output": json.dumps({"phone": PHONE})},
            request("dial"),
            {
                "type": "mcp_approval_response",
                "approval_request_id": "dial",
                "approve": False,
                "reason": f"Never ring {PHONE}",
            },
            request("page"),
        ]
    }
    project.run({"query": "q"})
    kept = stored()
    assert_masked(kept, "dial", "Never ring", "page")
    assert '"denied"' in kept
    assert '"pending"' in kept


@pytest.mark.parametrize(
    "ending",
    [
        [*streamed_text("m2", "Found her."), {"type": "RUN_FINISHED", "threadId": "t", "runId": "r"}],
        [{"type": "RUN_ERROR", "message": f"could not ring {PHONE}"}],
        [],
    ],
    ids=["finished", "error", "cut off"],
)
def test_streamed_text_and_progress_notes(project, server, stored, ending):
    project.config["targets"]["agent"] = {"type": "ag_ui", "url": f"{server.url}/run"}
    server.routes["/run"] = events(*STREAM, *ending)
    result = project.run({"query": "q"})
    assert PHONE not in result.out + json.dumps(result.report) + stored()


def test_a_value_that_only_a_later_turn_shows_to_be_sensitive(project, server, agent, judges, stored):
    agent["first"] = reply("One moment.", call("notes", result={"text": f"ring {PHONE}"}))
    agent["second"] = reply("Found her.", FOUND)
    project.run({"input": {"turns": [{"user": "first", "judge": {}}, {"user": "second"}]}})
    assert_masked(stored(), "ring")
    assert_masked(json.dumps([seen.body for seen in server.to("/a/")]), "ring")


def test_an_error_that_quotes_the_value(project, agent, stored):
    agent["first"] = reply("Found her.", FOUND)
    agent["second"] = Raw({"error": {"message": f"could not ring {PHONE}"}}, 400)
    result = project.run(conversation("first", "second"))
    assert result.case["outcome"] == "ERROR"
    assert_masked(result.out + stored(), "could not ring")


def test_a_timeout(project, server, agent, stored):
    agent["first"] = reply("One moment.", call("notes", result={"text": f"ring {PHONE}"}, call_id="n"), FOUND)
    agent["second"] = server.stall
    assert project.run(conversation("first", "second", timeout=1)).case["outcome"] != "PASS"
    assert_masked(stored(), "ring")


def test_a_stop_between_turns(project, agent, stored):
    asked = threading.Event()
    stopped = threading.Event()

    def second(request):
        asked.set()
        stopped.wait(60)
        return reply("Found her.", FOUND)

    agent["first"] = reply("One moment.", call("notes", result={"text": f"ring {PHONE}"}))
    agent["second"] = second
    project.cases(conversation("first", "second", "third"))
    process = project.spawn("run")
    wait_until(asked.is_set)
    process.send_signal(signal.SIGINT)
    next(line for line in process.stdout if "Stopping" in line)
    stopped.set()
    assert PHONE not in process.communicate()[0] + stored()


def test_a_judge_that_repeats_all_it_is_sent(project, agent, judges, stored):
    agent["q"] = reply("Found her.", call("notes", result={"text": f"ring {PHONE}"}, call_id="n"), FOUND)
    judges["/a/"] = lambda request: chat("Echo: " + request.body["messages"][-1]["content"])
    project.run({"query": "q", "judge": {}})
    kept = stored()
    assert_masked(kept, "ring")
    assert "Echo: " in kept
