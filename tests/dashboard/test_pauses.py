from tests.support.approvals import ASK, REJECT, conversation, responses_target
from tests.support.server import in_turn


def test_the_trace_shows_the_calls_that_wait(dashboard, project, server):
    items = [
        {"type": "function_call", "call_id": name, "name": name, "arguments": "{}"}
        for name in ("lookup_order", "refund_order")
    ]
    server.routes["/chat"] = {"items": items, "pending": ["refund_order"]}
    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat")
    project.run(conversation({"user": "Refund A100.", "expects": {"pauses_before": "send_email"}}))
    dashboard().open_case("c1").shows("waits for approval", "waits until another call is decided")


def test_the_trace_shows_what_the_user_decided(dashboard, project, server):
    asked = {"type": "function_call", "call_id": "1", "name": "refund_order", "arguments": "{}"}
    refusal = {"type": "message", "role": "assistant", "content": "The refund was not made."}
    server.routes["/chat"] = in_turn({"items": [asked], "pending": ["refund_order"]}, {"items": [refusal]})
    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat")
    project.run(conversation(ASK, REJECT))
    dashboard().open_case("c1").press("2").shows("Approval", "User REJECTED refund_order", "Too much.")
