"""A stand-in agent to chat with, which looks orders up and pauses before a refund."""

import json

from tests.support.approvals import responses_target

PHONE = "13800138000"


def _call(name, result=None):
    items = [{"type": "function_call", "call_id": name, "name": name, "arguments": '{"order": "A100"}'}]
    if result:
        items.append({"type": "function_call_output", "call_id": name, "output": json.dumps(result)})
    return items


def _says(text):
    return [{"type": "message", "role": "assistant", "content": text}]


def serve_orders(project, server, *, sandbox):
    def reply(request):
        message = request.body.get("message", "")
        if request.body.get("approved"):
            return {"items": _call("refund_order", {"refund": "R-A100"}) + _says("Refund R-A100 was made.")}
        if "approved" in request.body:
            return {"items": _says("The refund was not made.")}
        if "Refund" in message:
            return {"items": _call("refund_order"), "pending": ["refund_order"]}
        if "Cancel" in message:
            return {"items": _call("cancel_order", {"done": True}) + _says("It is cancelled.")}
        if "Hang" in message:
            return server.stall()
        found = {"status": "shipped", "phone": PHONE, "parcel": "P-77"}
        return {"items": _call("lookup_order", found) + _says("It has shipped.")}

    server.routes["/chat"] = reply
    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat") | {"sandbox": sandbox}
    project.config["tools"] = {"lookup_order": {"effect": "read", "fields": {"phone": "SENSITIVE"}}}


def sent(server):
    """Each message, and each decision as true or false."""
    return [request.body.get("message", request.body.get("approved")) for request in server.to("/chat")]
