"""A rate limit slows a run and never fails it. The servers are stand-ins."""

import errno
import itertools
import socket
from types import SimpleNamespace

import pytest

from tests.support.server import PASSING, Raw
from tests.support.transcripts import reply
from tui_eval import rate_limit
from tui_eval.engine.claim import Claim
from tui_eval.engine.descriptors import affordable_concurrency
from tui_eval.lag import Stopwatch
from tui_eval.store import runners, runs

CASE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
SLOW_DOWN = Raw("slow down", 429)


def refuse_first(server, path, times):
    healthy = server.routes[path]
    asked = itertools.count()

    def respond(request):
        if next(asked) < times:
            return SLOW_DOWN
        return healthy(request) if callable(healthy) else healthy

    server.routes[path] = respond


@pytest.fixture
def clock(monkeypatch):
    """A minute passes at each refusal."""
    minutes = itertools.count(step=60)
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(monotonic=lambda: next(minutes)))
    monkeypatch.setattr(rate_limit, "LONGEST_BACKOFF", 0.001)


@pytest.mark.parametrize(
    "path",
    ["/unified/login", "/common/currentUserInfo", "/api/ai/conversations", "/ai/internal/store", "/a/"],
)
def test_every_request_is_waited_out(project, server, gateway, judges, clock, path):
    refuse_first(server, path, times=9)
    assert project.run(CASE | {"judge": {}}).code == 0
    assert len(server.to(path)) == 10


def test_a_wait_is_not_the_agents_latency(project, server, agent, monkeypatch):
    class SlowToRefuse(Stopwatch):
        """A stopwatch to which the first request seems to take an hour."""

        def __enter__(self):
            self.includes_refusal = not server.to("/chat")
            return super().__enter__()

        def __exit__(self, *raised):
            super().__exit__(*raised)
            self.seconds += 3600 * self.includes_refusal

    refuse_first(server, "/chat", times=1)
    monkeypatch.setattr("tui_eval.targets.http.Stopwatch", SlowToRefuse)
    assert project.run({"query": "q", "expects": {"budget": {"latency": 600}}}).code == 0


def test_a_quota_that_never_returns_is_waited_for_once(project, server, gateway, clock):
    server.routes["/api/ai/conversations"] = SLOW_DOWN
    result = project.run(*[CASE] * 5, flags=["--concurrency", 1])
    assert (result.code, set(result.outcomes.values())) == (3, {"ERROR"})
    assert len(gateway.asked) == 11 + 4


def test_an_empty_account_is_not_waited_for(project, server, agent):
    agent["q"] = Raw({"error": {"code": "insufficient_quota"}}, 429)
    assert project.run(CASE).finding == ("ERROR", "environment", "http_error")
    assert len(server.to("/chat")) == 1


def test_only_the_turn_that_writes_is_never_sent_again(project, server, agent):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["tools"] = {"order": {"effect": "write"}}
    agent["buy"] = SLOW_DOWN
    refuse_first(server, "/chat", times=1)
    turns = [{"user": "look"}, {"user": "buy", "expects": {"tools": ["order"]}}]
    result = project.run({"input": {"turns": turns}})
    assert [seen.body["message"] for seen in server.to("/chat")] == ["look", "look", "buy"]
    assert (result.case["outcome"], "not sent again" in result.case["reason"]) == ("ERROR", True)


@pytest.mark.parametrize(("path", "whose"), [("/chat", "the agent's"), ("/b/", "b's")])
def test_a_wait_is_shown_and_a_stop_ends_it(project, server, agent, judges, monkeypatch, path, whose):
    notes = []
    waiting = Claim.waiting

    def cancel_once_waiting(claim, note):
        notes.append(note)
        run = claim._context.run.key
        claim._writer.submit(lambda store: runners.tell(store, run, "cancel"))
        return waiting(claim, note)

    monkeypatch.setattr(Claim, "waiting", cancel_once_waiting)
    server.routes[path] = Raw("", 429, {"Retry-After": "30"})
    assert project.run(CASE | {"judge": {}}).code != 0
    assert (notes, len(server.to(path))) == ([f"waiting out {whose} rate limit"], 1)
    server.routes |= {"/chat": reply("Fine."), "/b/": PASSING}
    assert project.verdict("resume").code == 0


@pytest.mark.parametrize("in_python", [False, True])
def test_a_rate_spaces_the_requests_of_a_target_and_a_judge(project, agent, judges, monkeypatch, in_python):
    if in_python:
        project.write("paced.py", "def answer(message):\n    return 'Fine.'\n")
        project.config["targets"]["agent"] = {"type": "python", "function": "paced.py:answer"}
    turns = []

    async def sleep_until(turn):
        turns.append(turn)

    monkeypatch.setattr(rate_limit, "anyio", SimpleNamespace(current_time=lambda: 0, sleep_until=sleep_until))
    project.config["targets"]["agent"]["rate"] = 30
    project.config["judges"]["a"]["rate"] = 12
    assert project.run(*[CASE | {"judge": {}}] * 3).code == 0
    assert sorted(turns) == [2, 4, 5, 10]


def test_a_lack_of_file_descriptors_is_waited_out(project, server, agent, monkeypatch):
    import aiohappyeyeballs

    connect = aiohappyeyeballs.start_connection
    failures = [OSError(errno.EMFILE, "Too many open files")] * 3

    async def start_connection(*arguments, **options) -> socket.socket:
        if failures:
            raise failures.pop()
        return await connect(*arguments, **options)

    monkeypatch.setattr(aiohappyeyeballs, "start_connection", start_connection)
    assert (project.run(CASE).code, failures, len(server.to("/chat"))) == (0, [], 1)


def test_concurrency_fits_the_limit_on_open_files(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda kind: (256, 256))
    assert [affordable_concurrency(wanted) for wanted in (8, 300)] == [8, 64]


def test_a_runner_counts_what_the_runs_other_runners_spend(project, server, agent, judges):
    def spend_elsewhere(request):
        store = project.store()
        with store.writing():
            store.execute(
                "UPDATE spend SET cost = cost + 100 WHERE run = ?", runs.resolve(store, "latest").key
            )
        store.close()
        return reply("Fine.")

    agent["second"] = spend_elsewhere
    cases = [{"query": query, "judge": {}} for query in ("first", "second", "third", "fourth")]
    project.run(*cases, flags=["--concurrency", 1, "--max-cost", 30])
    assert [seen.body["message"] for seen in server.to("/chat")] == ["first", "second"]
