"""Steps are handed over while a turn runs. The agents are scripted stand-ins on loopback servers."""

import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from tests.support.transcripts import call
from tui_eval.model.trace import ModelReply
from tui_eval.redaction import Masker
from tui_eval.scenario.model import Scenario
from tui_eval.targets import ag_ui, http
from tui_eval.targets.base import CaseContext

USER = {"role": "user", "content": "Stock?"}
ANSWER = {"role": "assistant", "content": "5 t."}


@asynccontextmanager
async def conversation(module, on_step, **settings):
    target = module.connect(module.Options.model_validate(settings), Path(), Masker())
    scenario = Scenario.model_validate({"id": "c", "input": {"turns": [{"user": "Stock?"}]}})
    try:
        yield await target.begin(CaseContext(scenario, {}, 10, "key", on_step=on_step))
    finally:
        await target.aclose()


def stream(module, first, rest, **settings):
    """Run a turn against a server that sends `rest` only once a step has been handed over."""
    heard = []
    heard_while_open = []

    async def run():
        step_arrived = asyncio.Event()

        def on_step(step):
            heard.append(step)
            step_arrived.set()

        async def serve(reader, writer):
            def send(events):
                writer.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            send(first)
            await step_arrived.wait()
            heard_while_open.extend(heard)
            send(rest)
            await reader.read()
            writer.close()

        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with conversation(module, on_step, url=url, **settings) as chat:
                return await chat.advance("Stock?")

    return anyio.run(run), heard_while_open, heard


def test_an_open_ag_ui_stream_shows_text_in_one_piece_and_a_running_call():
    first = [
        {"type": "RUN_STARTED"},
        *[{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "a"}] * 100,
        {"type": "TOOL_CALL_START", "toolCallId": "1", "toolCallName": "stock", "parentMessageId": "m"},
    ]
    rest = [
        {"type": "TOOL_CALL_RESULT", "toolCallId": "1", "content": "5"},
        {"type": "TEXT_MESSAGE_CONTENT", "messageId": "n", "delta": "5 t."},
        {"type": "RUN_FINISHED"},
    ]
    trace, while_open, heard = stream(ag_ui, first, rest, type="ag_ui")
    reply, running = (each.step for each in while_open)
    assert reply.narration == "a" * 100
    assert (running.call.name, running.call.status) == ("stock", "incomplete")
    assert list({each.position: each.step for each in heard}.values()) == trace.turns[0].timeline()


def test_an_open_text_stream_shows_the_text_so_far():
    first = [{"piece": "5 "}, {"piece": "t"}]
    rest = [{"piece": ".", "done": True}]
    trace, while_open, _ = stream(http, first, rest, type="http", stream={"text": "piece", "until": "done"})
    assert while_open == [(0, 0, ModelReply(number=0, narration="5 t"))]
    assert trace.answer_text == "5 t."


def converse(server, turns, transcript):
    heard = []

    async def run():
        settings = {"type": "http", "base_url": server.url, "url": "/chat", "transcript": transcript}
        async with conversation(http, heard.append, remembers=True, **settings) as chat:
            return [await chat.advance("Stock?") for _ in range(turns)][-1]

    return anyio.run(run), heard


def test_a_polled_transcript_is_handed_over_as_it_grows(server):
    asked, result = call("stock", {}, 5)
    growing = [[USER, asked], [USER, asked], [USER, asked, result, ANSWER]]
    server.routes["/chat"] = {}
    server.routes["/log"] = lambda request: growing.pop(0)
    _, heard = converse(server, 1, {"format": "openai", "request": {"url": "/log"}})
    assert [each.position for each in heard] == [0, 1, 1, 2]
    assert [each.step.call.status for each in heard if each.position == 1] == ["incomplete", "unknown"]


def test_steps_are_numbered_through_a_conversation_whose_replies_hold_one_turn(server):
    server.routes["/chat"] = [*call("stock", {}, 5), ANSWER]
    trace, heard = converse(server, 2, {"format": "openai"})
    first, second = trace.tool_executions
    assert (first.requested_with(second), first.answered_before(second)) == (False, True)
    assert [each.step for each in heard if each.turn == 1] == trace.turns[1].timeline()
    assert [step.number for turn in trace.turns for step in turn.steps] == list(range(6))


def test_turns_that_a_runtime_added_are_joined_with_their_steps(server):
    nudge = {"role": "user", "content": "Use a tool."}
    guess = {"role": "assistant", "content": "Maybe 4."}
    server.routes["/chat"] = [USER, guess, nudge, *call("stock", {}, 5), ANSWER]
    trace, _ = converse(server, 1, {"format": "openai"})
    guessed, asking, called, answering = trace.turns[0].timeline()
    assert (guessed.narration, guessed.gave_answer) == ("Maybe 4.", False)
    assert asking.calls == (called.call.number,)
    assert answering.gave_answer
