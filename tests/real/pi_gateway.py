"""A stand-in gateway that speaks the `pi_gateway` protocol, with one real Pi behind each conversation."""

import json
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from tests.real.pi_process import PiProcess

LOGIN = {"username": "eval", "password": "test-password"}
STORE_TOKEN = "test-store-token"
SESSION_TOKEN = "test-session-token"
# Above 2^53, and numbers at the login but text in Pi's entries.
TENANT, USER = 9007199254740993, 42
CALLER = {"tenantId": str(TENANT), "userId": str(USER)}


class PiGateway:
    def __init__(self, program, folder, model_url):
        self._start_pi = lambda name: PiProcess(program, folder / name, model_url, CALLER)
        self.conversations = {}

    def respond(self, request, body):
        data = self._route(request, body)
        code, message = (401, "Refused") if data is None else (200, "OK")
        return "application/json", json.dumps({"code": code, "msg": message, "data": data})

    def close(self):
        for pi in self.conversations.values():
            pi.close()

    def _route(self, request, body):
        url = urlsplit(request.path)
        logged_in = request.headers["Authorization"] == f"Bearer {SESSION_TOKEN}"
        owner = {"deptId": str(TENANT), "userId": str(USER)}
        may_read = request.headers["X-AI-GW-TOKEN"] == STORE_TOKEN and dict(parse_qsl(url.query)) == owner
        match request.command, *url.path.strip("/").split("/"):
            case "POST", "unified", "login" if body == LOGIN:
                return {"token": SESSION_TOKEN}
            case "GET", "common", "currentUserInfo" if logged_in:
                return {"userId": USER, "deptId": TENANT}
            case "POST", "api", "ai", "conversations" if logged_in:
                conversation = uuid4().hex
                self.conversations[conversation] = self._start_pi(conversation)
                return self._chat(conversation, body)
            case "POST", "api", "ai", "conversations", conversation, "chat" if logged_in:
                return self._chat(conversation, body)
            case "GET", "ai", "internal", "store", "v2", "conversations", conversation, "entries" if may_read:
                return self.conversations[conversation].entries()
        return None

    def _chat(self, conversation, body):
        answer = self.conversations[conversation].ask(body["query"])
        return {"conversationId": conversation, "response": answer}
