from tests.support.approvals import conversation, responses_target


def test_the_trace_shows_the_calls_that_wait(dashboard, project, server):
    items = [
        {"type": "function_call", "call_id": name, "name": name, "arguments": "{}"}
        for name in ("lookup_order", "refund_order")
    ]
    server.routes["/chat"] = {"items": items, "pending": ["refund_order"]}
    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat")
    project.run(conversation({"user": "Refund A100.", "expects": {"pauses_before": "send_email"}}))
    dashboard().open_case("c1").shows("waits for approval", "waits until another call is decided")
