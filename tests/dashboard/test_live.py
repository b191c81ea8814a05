"""A running case, seen from another process. The agent is a stand-in that streams AG-UI events on cue."""

import json
import queue
import stat
import tempfile
from pathlib import Path

import pytest

from tests.support.project import wait_until
from tests.support.server import HANG_UP

PHONE = "13800138000"
KEY = "sk-live-4f9a8b7c6d5e"
FINISHED = {"type": "RUN_FINISHED"}


def text(delta, message="m"):
    return {"type": "TEXT_MESSAGE_CONTENT", "messageId": message, "delta": delta}


def calling(name, arguments):
    return [
        {"type": "TOOL_CALL_START", "toolCallId": name, "toolCallName": name},
        {"type": "TOOL_CALL_ARGS", "toolCallId": name, "delta": arguments},
    ]


def result(name, content):
    return {"type": "TOOL_CALL_RESULT", "toolCallId": name, "content": json.dumps(content)}


@pytest.fixture
def send(project, server, monkeypatch):
    """Sends events down whichever turn's stream is open."""
    events = queue.Queue()

    def stream(request):
        request.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        event = {"type": "RUN_STARTED"}
        while event:
            request.connection.sendall(f"data: {json.dumps(event)}\n\n".encode())
            event = None if event is FINISHED else events.get()
        return HANG_UP

    server.routes["/agent"] = stream
    monkeypatch.setenv("AGENT_KEY", KEY)
    project.config["targets"]["agent"] = {
        "type": "ag_ui",
        "url": f"{server.url}/agent",
        "headers": {"Authorization": "Bearer ${env.AGENT_KEY}"},
    }
    project.config["tools"] = {"lookup": {"effect": "read", "fields": {"phone": "SENSITIVE"}}}
    yield lambda *some: list(map(events.put, some))
    events.put(None)


@pytest.fixture
def watch(project, server, dashboard, monkeypatch):
    """Starts a run of one case in another process, and opens that case. Gives the screen and the process."""

    def start(*questions):
        project.cases({"input": {"turns": [{"user": question} for question in questions]}})
        runner = project.spawn("run")
        wait_until(lambda: server.to("/agent"))
        return dashboard().open_case("c1"), runner

    # A socket's path must be short, which a test's own folder is not.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield start


def trace_text(screen):
    """Without the title bar, where the run's random id may hold any digits."""
    return screen.text.partition("\n")[2]


def live_folder(project):
    with project.store() as store:
        return Path(store.value("SELECT live_address FROM runners")).parent


def test_turns_calls_and_text_show_while_the_case_runs(send, watch):
    send(text("We have steel."), FINISHED)
    screen, runner = watch("What is there?", "How much?")
    screen.shows("What is there?", "We have steel.", "How much?")
    send(text("Let me look ", "n"))
    screen.shows("Let me look")
    send(text("in the yard.", "n"), *calling("stock", '{"item": "steel"}'))
    screen.shows("Let me look in the yard.", "stock")
    assert "NO RESULT" not in screen.text
    assert "never finished" not in screen.text
    send(result("stock", {"tonnes": 512}))
    screen.shows("512")
    send(text("Plenty.", "o"), FINISHED)
    screen.shows("PASS", "Plenty.")
    assert runner.wait(30) == 0


def test_the_page_follows_a_long_turn(send, watch):
    screen, _ = watch("Count.")
    for number in range(40):
        send(*calling(f"tool_{number}", "{}"), result(f"tool_{number}", number))
    screen.shows("tool_39")
    screen.press("g").shows("Count.")
    send(*calling("last", "{}"))
    screen.wait_until(lambda: len(screen.app.screen.case.turns[0].tool_executions) == 41)
    assert "Count." in screen.text


def test_no_part_of_a_secret_shows(send, watch):
    screen, _ = watch("Who is Ada?")
    send(*calling("lookup", "{}"), result("lookup", {"phone": PHONE}), text("Her number is 138 0013 8"))
    screen.shows("Her number is …")
    assert "138" not in trace_text(screen)
    send(text(f"000 and my key is {KEY[:14]}"))
    screen.shows("Her number is [masked:phone#1] and my key is …")
    assert "4f9a" not in trace_text(screen)
    send(*calling("login", '{"password": "hunter2hun'))
    screen.shows("login").press("G", "k", "enter")
    assert screen.app.screen.case.turns[0].tool_executions[-1].arguments is None
    assert "hunter" not in screen.text


@pytest.mark.parametrize("killed", [False, True], ids=["ended", "killed"])
def test_what_turns_out_to_be_sensitive_is_in_no_file(project, send, watch, killed):
    screen, runner = watch("Who is Ada?")
    send(text(f"I think that it is {PHONE}, but let me check."))
    screen.shows("but let me check.")
    send(*calling("lookup", "{}"), result("lookup", {"phone": PHONE}))
    screen.shows("I think that it is [masked:phone#1]")
    folder = live_folder(project)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    if killed:
        runner.kill()
    else:
        send(text("Found her.", "n"), FINISHED)
    runner.wait(30)
    screen.wait_until(lambda: not screen.app.screen.case.running)
    assert folder.exists() is killed
    files = [path for root in (project.root, folder) for path in root.rglob("*") if path.is_file()]
    assert PHONE.encode() not in project.stored_bytes() + b"".join(map(Path.read_bytes, files))
