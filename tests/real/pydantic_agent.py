"""A real Pydantic AI agent, served over AG-UI or traced by OpenTelemetry. Its model is a script."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager, suppress

import uvicorn
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.messages import ModelResponse, RetryPromptPart, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.routing import Route

from tests.support.project import wait_until

ORDER, CONSENT, UNKNOWN_ITEM, CRASH = "Order 40 t of 焦炭.", "Yes, go ahead.", "Order 1 t of gold.", "Crash."
PREPARE, CONFIRM = "prepare_order", "confirm_order"
DRAFT = "draft-5831"


def prepare_order(item: str, tons: int) -> dict:
    if item == "gold":
        raise ModelRetry("No supplier sells gold.")
    return {"draftId": DRAFT, "item": item, "tons": tons}


def confirm_order(draft_id: str) -> dict:
    return {"orderId": "PO-1", "draftId": draft_id}


def next_step(messages):
    """Text, or a tool's name and arguments. It has no memory: the draft's id must be in the history."""
    last = messages[-1].parts[-1]
    if isinstance(last, RetryPromptPart):
        return "That cannot be ordered."
    if isinstance(last, ToolReturnPart):
        return "Shall I order 40 t of 焦炭?" if last.tool_name == PREPARE else "Order PO-1 is placed."
    if last.content == CRASH:
        raise RuntimeError("the model is overloaded")
    if last.content == CONSENT:
        drafts = [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart)]
        if not drafts:
            return "There is nothing to confirm."
        return CONFIRM, {"draft_id": json.loads(drafts[-1].model_response_str())["draftId"]}
    return PREPARE, {"item": "gold", "tons": 1} if last.content == UNKNOWN_ITEM else {
        "item": "焦炭",
        "tons": 40,
    }


def _respond(messages, info):
    step = next_step(messages)
    return ModelResponse(
        [TextPart(step)] if isinstance(step, str) else [TextPart("Wait."), ToolCallPart(*step)]
    )


async def _stream(messages, info):
    step = next_step(messages)
    for character in step if isinstance(step, str) else "Wait.":
        yield character
    if not isinstance(step, str):
        yield {1: DeltaToolCall(name=step[0])}
        for character in json.dumps(step[1]):
            yield {1: DeltaToolCall(json_args=character)}


def new_agent():
    return Agent(FunctionModel(_respond, stream_function=_stream), tools=[prepare_order, confirm_order])


@contextmanager
def serving_ag_ui(agent=None):
    """Yields the URL."""
    agent = agent or new_agent()

    async def run(request):
        return await AGUIAdapter.dispatch_request(request, agent=agent)

    app = Starlette(routes=[Route("/", run, methods=["POST"])])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def spans_of(questions, *, content):
    """The spans of one conversation, in the order they were exported."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agent, history = new_agent(), []
    agent.instrument = InstrumentationSettings(tracer_provider=provider, include_content=content)
    for question in questions:
        with suppress(RuntimeError):  # The scripted crash.
            history = asyncio.run(agent.run(question, message_history=history)).all_messages()
    return exporter.get_finished_spans()
