"""The chat screen, by keys. The agents are stand-ins."""

import pytest

from tests.dashboard.test_live import FINISHED, KEY, calling, result, send, text  # noqa: F401
from tests.support.approvals import conversation
from tests.support.chatting import PHONE, sent, serve_orders
from tests.support.server import Raw

CANCEL = {"user": "Cancel A100.", "expects": {"tools": ["cancel_order"]}}


@pytest.fixture
def board(project, server, dashboard):
    """The dashboard on a run whose case has a write, against a target that is no sandbox."""
    serve_orders(project, server, sandbox=False)
    project.run(conversation({"user": "Where is A100?", "expects": {"tools": ["lookup_order"]}}, CANCEL))
    server.seen.clear()
    return dashboard


@pytest.mark.parametrize("size", [(80, 24), (120, 32)])
def test_typing_is_only_text_and_the_warning_stays(board, server, size):
    screen = board(size=size).type_ahead("TqSxR p").shows("NOT A SANDBOX", "qSxR p")
    screen.press("ctrl+j").type_ahead("y\r").shows("lookup_order", "It has shipped.", "NOT A SANDBOX")
    assert sent(server) == ["qSxR p\ny"]
    assert PHONE not in screen.text
    screen.press("tab").type_ahead("qSx").press("g", "enter").shows("▸ Turn 1", "NOT A SANDBOX")


def test_approving_and_rejecting(board, server):
    screen = board().press("T").shows("chat with agent").press("ctrl+y")
    screen.type_ahead("Refund A100.\r").shows('Approve refund_order {"order"', "ctrl+y Approve")
    screen.type_ahead("Too much.\r").shows("waits for a decision").press("ctrl+n")
    screen.shows("was not made", "enter Send")
    assert server.seen[-1].body["reason"] == "Too much."
    screen.type_ahead("Refund A100.\r").shows("ctrl+y Approve").press("ctrl+y").shows("R-A100 was made")
    assert sent(server) == ["Refund A100.", False, "Refund A100.", True]


def test_leaving_asks_until_the_conversation_is_saved(board, project):
    screen = (
        board()
        .press("T")
        .shows("chat with agent")
        .type_ahead("Where is A100?\r")
        .shows("esc Leave", "shipped")
    )
    screen.press("ctrl+c").shows("Leave without saving?").press("n", "ctrl+s").shows(
        "Wrote scenarios/recorded"
    )
    assert "lookup_order" in (project.root / "scenarios/recorded/where-is-a100.yaml").read_text()
    screen.press("escape").shows("q Quit")


@pytest.mark.parametrize(
    ("key", "shown", "writes"),
    [("ctrl+y", "It is cancelled.", ["Cancel A100."]), ("ctrl+n", "were not sent", [])],
)
def test_going_on_from_a_case_asks_before_its_write(board, server, key, shown, writes):
    screen = board().open_case("c1").press("O").shows("this is no sandbox: Cancel A100.", "ctrl+y Send it")
    screen.press("y", "backspace", "enter")
    assert sent(server) == ["Where is A100?"]
    screen.press(key).shows(shown)
    assert sent(server) == ["Where is A100?", *writes]


def test_a_slow_agent_is_interrupted_and_typed_text_is_kept(board, server):
    screen = board().press("T").shows("chat with agent").type_ahead("Hang\r").shows("The agent is working")
    screen.wait_until(lambda: sent(server)).type_ahead("Next\r").shows("still working")
    screen.press("escape").shows("Interrupted.").press("ctrl+o")
    screen.wait_until(lambda: "Interrupted." not in screen.text and "Reading the" not in screen.text)
    screen.press("enter").shows("It has shipped.")
    assert sent(server) == ["Hang", "Next"]


def test_a_broken_config_is_shown_in_the_chat_and_can_be_mended(board, project):
    screen = board()
    config = project.root / "tui-eval.yaml"
    good = config.read_text()
    config.write_text(good + "no_such_key: 1\n")
    screen.type_ahead("Tq").shows("no_such_key", "Try again")
    config.write_text(good)
    screen.press("ctrl+o").shows("chat with agent")


def test_steps_show_masked_as_they_arrive(project, server, dashboard, send):  # noqa: F811
    send(text("Hello."), FINISHED)
    project.run({"query": "Hi"})
    screen = dashboard().press("T").shows("chat with agent").type_ahead("Find me\r")
    send(*calling("lookup", "{}"), {"type": "TOOL_CALL_END", "toolCallId": "lookup"})
    screen.shows("lookup running")
    send(result("lookup", {"phone": PHONE}), text(f"Using {KEY} to ring {PHONE[:7]}"))
    screen.shows("to ring", "The agent is working")
    assert PHONE[:7] not in screen.text
    assert KEY not in screen.text


def test_the_trace_scrolls_while_the_box_keeps_the_keys(board):
    screen = board(size=(80, 18)).press("T").shows("chat with agent")
    screen.type_ahead("First\r").shows("It has shipped.", "enter Send")
    screen.type_ahead("Cancel\r").shows("It is cancelled.")
    assert "First" not in screen.text
    screen.press("pageup", "pageup", "pageup").type_ahead("gjk").shows("First", "gjk")


def test_a_failed_turn_is_shown_and_the_earlier_ones_can_be_saved(board, server):
    screen = board().press("T").shows("chat with agent")
    screen.type_ahead("First\r").shows("It has shipped.", "enter Send")
    server.routes["/chat"] = Raw(status=500)
    screen.type_ahead("Second\r").shows("The turn failed", "500", "ctrl+o New conversation")
    screen.press("ctrl+s").shows("Wrote scenarios/recorded/first.yaml", "it was left out")
