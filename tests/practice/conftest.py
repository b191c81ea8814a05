import time

import httpx
import pytest

from tui_eval.practice import serve


class Caller:
    """A logged-in user of the gateway, with one conversation."""

    def __init__(self, http, username="eval"):
        self.http = http
        login = http.post("/unified/login", json={"username": username, "password": "practice-password"})
        self.headers = {"Authorization": f"Bearer {login.json()['data']['token']}"}
        self.identity = http.get("/common/currentUserInfo", headers=self.headers).json()["data"]
        self.conversation = None

    def say(self, text):
        path = f"/{self.conversation}/chat" if self.conversation else ""
        reply = self.http.post(f"/api/ai/conversations{path}", json={"query": text}, headers=self.headers)
        self.conversation = reply.json()["data"]["conversationId"]
        return reply.json()["data"]["response"]

    def read_store(self, token="practice-store-token", **identity):
        return self.http.get(
            f"/ai/internal/store/v2/conversations/{self.conversation}/entries",
            params=self.identity | identity,
            headers={"X-AI-GW-TOKEN": token},
        )

    def entries(self):
        """Wait until the store holds the first answer."""
        for _ in range(500):
            entries = self.read_store().json()["data"]
            if entries and entries[-1].get("message", {}).get("stopReason") == "stop":
                return entries
            time.sleep(0.01)
        raise AssertionError("the store never caught up")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("practice")) as server, httpx.Client(trust_env=False) as http:
        http.base_url = server.url
        yield server, http


@pytest.fixture
def server(running):
    running[0].deploy("good")
    return running[0]


@pytest.fixture
def http(running, server):
    return running[1]


@pytest.fixture
def log_in(http):
    return lambda username="eval": Caller(http, username)
