"""`tui-eval chat` without a terminal."""

import io

import pytest

from tests.support.approvals import APPROVE, ASK, conversation
from tests.support.chatting import PHONE, sent, serve_orders
from tests.support.server import Raw

WHERE = {"user": "Where is A100?"}


@pytest.fixture
def chat(project, monkeypatch):
    def hold(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
        return project.cli("chat", *arguments)

    return hold


@pytest.mark.parametrize("decision", ["/approve", "/reject Too much."])
def test_a_saved_chat_passes_when_it_is_run(chat, project, server, decision):
    serve_orders(project, server, sandbox=True)
    result = chat(["Where is A100?", "Refund A100.", decision, "/save"])
    assert result.code == 0, result.err
    assert "The agent waits for /approve" in result.out
    typed = [request.body.get("reason") for request in server.seen], sent(server)
    server.seen.clear()
    assert project.run().finding == ("PASS", None, None)
    assert ([request.body.get("reason") for request in server.seen], sent(server)) == typed


def test_what_is_printed_and_saved_is_masked(chat, project, server):
    serve_orders(project, server, sandbox=False)
    result = chat([f"Where is the order of {PHONE}?", "/save out.yaml"])
    assert "Turn 1 with agent (NOT A SANDBOX)" in result.out
    assert "shipped" in result.out
    assert PHONE not in result.out + (project.root / "out.yaml").read_text()


def test_a_line_that_cannot_be_carried_out_sends_nothing(chat, project, server):
    serve_orders(project, server, sandbox=True)
    kept = project.write("kept.yaml", "mine")
    result = chat(
        ["/approve", "/aprove", "/save", "//etc", "/save kept.yaml", "Refund A100.", "yes", "/quit", "Hi"]
    )
    assert result.code == 3
    assert sent(server) == ["/etc", "Refund A100."]
    assert kept.read_text() == "mine"
    for words in (
        "No call is waiting",
        "not a command",
        "not saved",
        "never overwritten",
        "waits for a decision",
    ):
        assert words in result.err


def test_a_failed_turn_is_not_sent_twice_and_ends_the_conversation(chat, project, server):
    serve_orders(project, server, sandbox=False)
    server.routes["/chat"] = Raw(status=503)
    result = chat(["One", "Two", "/new", "Three"])
    assert result.code == 3
    assert "The turn failed" in result.out
    assert sent(server) == ["One", "Three"]


def test_going_on_takes_captures_from_the_new_conversation(chat, project, server):
    serve_orders(project, server, sandbox=False)
    capturing = WHERE | {"expects": {"capture": {"parcel": "lookup_order.result.parcel"}}}
    project.run(
        conversation(capturing, {"user": "And ${capture.parcel}?", "expects": {"tools": ["lookup_order"]}})
    )
    server.seen.clear()
    assert chat(["Thanks"], "c1").code == 0
    assert sent(server) == ["Where is A100?", "And P-77?", "Thanks"]


@pytest.mark.parametrize(
    "later",
    [
        [{"user": "Cancel A100."}],
        [{"user": "Cancel A100.", "expects": {"tools": ["cancel_order"]}}],
        [ASK, APPROVE],
    ],
    ids=["an unexpected write", "an expected write", "an approval"],
)
def test_each_stored_write_needs_consent_outside_a_sandbox(chat, project, server, later):
    serve_orders(project, server, sandbox=True)
    project.run(conversation(WHERE | {"expects": {"tools": ["lookup_order"]}}, *later))
    everything = sent(server)
    for agreed in range(len(later) + 1):
        serve_orders(project, server, sandbox=False)
        server.seen.clear()
        result = chat(["/send"] * agreed, "c1")
        assert sent(server) == everything[: 1 + agreed]
        assert result.code == (0 if agreed == len(later) else 3)
    serve_orders(project, server, sandbox=True)
    server.seen.clear()
    chat([], "c1")
    assert sent(server) == everything


def test_a_question_that_the_run_never_reached_needs_consent(chat, project, server):
    serve_orders(project, server, sandbox=False)
    project.run(conversation(WHERE | {"expects": {"answer": {"contains": "lost"}}}, {"user": "Cancel A100."}))
    server.seen.clear()
    assert "Held back" in chat([], "c1").out
    assert sent(server) == ["Where is A100?"]
    assert "has no case c2" in chat([], "c2").err


def test_a_reply_that_the_run_never_gave_needs_consent(chat, project, server):
    serve_orders(project, server, sandbox=False)
    project.run(conversation(WHERE | {"replies": [{"when": "Shall I", "say": "Yes."}]}))
    server.seen.clear()
    server.routes["/chat"] = {
        "items": [{"type": "message", "role": "assistant", "content": "Shall I cancel?"}]
    }
    assert "no sandbox: Yes." in chat([], "c1").out
    assert sent(server) == ["Where is A100?"]
