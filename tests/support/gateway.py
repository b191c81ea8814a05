"""A scripted stand-in for the Pi gateway."""

import itertools
import json

from tests.support.server import HANG_UP, Raw

TOKEN, PASSWORD, STORE_TOKEN = "bearer-51a7c0de", "pw-9d1f77aa", "store-0b5e44c1"


def message(role, content, **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def said(text, stop="stop", **more):
    return message("assistant", [{"type": "text", "text": text}], stopReason=stop, **more)


def used(name, arguments=None, result=None, error=False, call_id=None):
    call_id = call_id or f"call-{name}"
    block = {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments or {}}
    text = result if isinstance(result, str) else json.dumps(result or {})
    return [
        message("assistant", [block], stopReason="toolUse"),
        message("toolResult", [{"type": "text", "text": text}], toolCallId=call_id, isError=error),
    ]


def context(tenant="1001", user="42"):
    return {
        "type": "custom",
        "customType": "java_gateway_context",
        "data": {"tenantId": tenant, "userId": user},
    }


def ok(data):
    return {"code": 200, "msg": "ok", "data": data}


class Gateway:
    """`script` maps a question to the entries that follow it, or to a function that returns them."""

    def __init__(self, server):
        self.server, self.script, self.conversations = server, {}, {}
        self.opening = [context()]
        self._ids = itertools.count(1)
        server.routes |= {
            "/unified/login": ok({"token": TOKEN}),
            "/common/currentUserInfo": ok({"userId": 42, "deptId": 1001}),
            "/api/ai/conversations": self.chat,
            "/ai/internal/store": self.entries,
        }

    @property
    def asked(self):
        return [request.body["query"] for request in self.server.to("/api/ai/conversations")]

    def chat(self, request):
        question = request.body["query"]
        entries = self.script.get(question, [said("Fine.")])
        entries = entries(request) if callable(entries) else entries
        if entries is HANG_UP or isinstance(entries, Raw):
            return entries
        name = request.path.split("/")[4] if request.path.endswith("/chat") else f"c{next(self._ids)}"
        self.conversations.setdefault(name, list(self.opening)).extend([message("user", question), *entries])
        return ok({"conversationId": name, "response": "see the store"})

    def entries(self, request):
        return ok(list(self.conversations.get(request.path.split("/")[6], [])))

    @property
    def settings(self):
        return {
            "type": "pi_gateway",
            "base_url": self.server.url,
            "username": "eval",
            "password": PASSWORD,
            "store_token": STORE_TOKEN,
        }
